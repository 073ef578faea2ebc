name: taxobayes_report
description: Writes other formats, ranks or thresholds from a saved result
keywords:
  - metagenomics
  - classification
  - report
tools:
  - taxobayes:
      description: A naive Bayes read classifier with an updatable database
      licence:
        - MIT
      doi: no DOI available
input:
  - - meta:
        type: map
        description: '`id` is any text. In file names, all but letters, digits and - become _'
    - evidence:
        type: file
        description: The .evidence file of each sample
output:
  reports:
    - - meta:
          type: map
          description: As given
      - ${prefix}.*:
          type: file
          description: A file for each format
  versions_taxobayes:
    - - ${task.process}:
          type: string
          description: The process
      - taxobayes:
          type: string
          description: The tool
      - taxobayes --version | cut -d " " -f 2:
          type: eval
          description: Its version
topics:
  versions:
    - - ${task.process}:
          type: string
          description: The process
      - taxobayes:
          type: string
          description: The tool
      - taxobayes --version | cut -d " " -f 2:
          type: eval
          description: Its version
authors:
  - taxobayes
