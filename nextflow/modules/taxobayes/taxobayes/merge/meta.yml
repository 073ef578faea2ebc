name: taxobayes_merge
description: Puts samples into one table, with their distances and a report
keywords:
  - metagenomics
  - classification
  - merge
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
  tables:
    - - meta:
          type: map
          description: As given
      - '*.tsv':
          type: file
          description: Reads and shares by taxon and sample, the samples, and their distances
  biom:
    - - meta:
          type: map
          description: As given
      - '*.biom':
          type: file
          description: The table in BIOM format
  html:
    - - meta:
          type: map
          description: As given
      - '*.html':
          type: file
          description: A report on all the samples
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
