"""FASTA, FASTQ, SAM, BAM and CRAM files into batches."""
