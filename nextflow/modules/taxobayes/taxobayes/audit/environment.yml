channels:
  - conda-forge
dependencies:
  - conda-forge::python=3.12
  - pip=25.2
  - pip:
      - "../../../../.. # taxobayes==0.1.0, from this checkout"
