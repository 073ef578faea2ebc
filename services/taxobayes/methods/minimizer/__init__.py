"""The engine of the `minimizer` and `mnbc` methods: an index from minimizers to genomes."""
