name: taxobayes_audit
description: Looks for doubtful labels, or shows which calls a database's last update changed
keywords:
  - metagenomics
  - classification
  - audit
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
    - check:
        type: string
        description: labels or impact
    - probes:
        type: file
        description: For impact, the reads to compare the versions on; otherwise []
output:
  tables:
    - - meta:
          type: map
          description: As given
      - '*.tsv':
          type: file
          description: The findings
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
