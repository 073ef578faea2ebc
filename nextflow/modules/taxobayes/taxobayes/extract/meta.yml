name: taxobayes_extract
description: Keeps or drops the reads of some clades, such as the host's
keywords:
  - metagenomics
  - classification
  - extract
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
    - reads:
        type: file
        description: The files of reads, run after run, with second mates after their first
    - layouts:
        type: list
        description: For each run, single, paired or interleaved
  - keep:
      type: list
      description: The taxids or names of the clades to keep
  - drop:
      type: list
      description: The taxids or names of the clades to drop
output:
  reads:
    - - meta:
          type: map
          description: As given
      - '*.extracted*.gz':
          type: file
          description: The chosen reads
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
