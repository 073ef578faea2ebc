name: taxobayes_add
description: Writes a new database with more genomes, and leaves the given one untouched
keywords:
  - metagenomics
  - classification
  - add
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
    - genomes:
        type: file
        description: A table, folder, Datasets zip or FASTA file of genomes
    - files:
        type: file
        description: A table's genome files, the Nth of which it names as ../files/N/NAME; otherwise []
    - taxonomy:
        type: file
        description: A taxdump, as a folder or an archive, or []
    - labels:
        type: file
        description: A table of labels, or []
  - - meta2:
        type: map
        description: Facts about the database, for the config to use
    - db:
        type: directory
        description: The database's folder
output:
  db:
    - - meta:
          type: map
          description: As given
      - ${prefix}:
          type: directory
          description: The new database
  impact:
    - - meta:
          type: map
          description: As given
      - '*.{changes,probes}.tsv':
          type: file
          description: With --impact-out, the calls that the update changes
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
