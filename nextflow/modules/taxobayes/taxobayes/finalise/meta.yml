name: taxobayes_finalise
description: Joins the separately built shards into one database
keywords:
  - metagenomics
  - classification
  - finalise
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
    - pieces:
        type: directory
        description: The folder that each piece was built in
output:
  db:
    - - meta:
          type: map
          description: As given
      - ${prefix}:
          type: directory
          description: The new database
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
