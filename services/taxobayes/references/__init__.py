"""Reference genomes as people have them: tables, NCBI and GTDB layouts, downloads."""
