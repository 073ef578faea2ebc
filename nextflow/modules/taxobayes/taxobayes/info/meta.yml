name: taxobayes_info
description: Gives a database's version id, method, shards and their sizes
keywords:
  - metagenomics
  - classification
  - info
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
    - db:
        type: directory
        description: The database's folder
    - version:
        type: string
        description: A version id or, for a folder, a number or tag; empty for the latest
output:
  json:
    - - meta:
          type: map
          description: As given
      - '*.json':
          type: file
          description: What `taxobayes db info --json` prints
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
