"""A naive Bayes metagenomic read classifier. The Python interface is `taxobayes.api`."""

__version__ = "0.1.0"
