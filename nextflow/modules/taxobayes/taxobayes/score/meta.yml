name: taxobayes_score
description: Scores one run's reads against one shard
keywords:
  - metagenomics
  - classification
  - score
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
    - reads:
        type: file
        description: The files of reads, run after run, with second mates after their first
    - layout:
        type: string
        description: single, paired or interleaved
    - run:
        type: string
        description: J/M, for run J of the sample's M
    - shard:
        type: integer
        description: The shard, from 1
  - - meta2:
        type: map
        description: Facts about the database, for the config to use
    - db:
        type: directory
        description: The database's folder
    - version:
        type: string
        description: A version id or, for a folder, a number or tag; empty for the latest
output:
  scores:
    - - meta:
          type: map
          description: As given
      - '*.scores':
          type: file
          description: Partial scores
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
