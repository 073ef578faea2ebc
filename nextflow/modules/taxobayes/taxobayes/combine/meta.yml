name: taxobayes_combine
description: Merges the partial scores of all of a sample's runs and shards into its results
keywords:
  - metagenomics
  - classification
  - combine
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
    - scores:
        type: file
        description: Partial scores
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
  calls:
    - - meta:
          type: map
          description: As given
      - '*.calls.tsv':
          type: file
          description: Each read's call, in Kraken's five columns
  kreport:
    - - meta:
          type: map
          description: As given
      - '*.kreport.txt':
          type: file
          description: A Kraken report
  abundance:
    - - meta:
          type: map
          description: As given
      - '*.abundance.tsv':
          type: file
          description: The species found, and their shares
  evidence:
    - - meta:
          type: map
          description: As given
      - '*.evidence':
          type: file
          description: What report, merge and extract read
  record:
    - - meta:
          type: map
          description: As given
      - '*.run.json':
          type: file
          description: The run record
  details:
    - - meta:
          type: map
          description: As given
      - '*.{details,scores,allrank,fixrank,qiime2}.tsv':
          type: file
          description: With --details or --all-scores, or from the method rdp, more about each read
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
