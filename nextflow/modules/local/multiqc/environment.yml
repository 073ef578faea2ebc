channels:
  - conda-forge
dependencies:
  - conda-forge::python=3.12
  - pip=25.2
  - pip:
      - multiqc==1.35
