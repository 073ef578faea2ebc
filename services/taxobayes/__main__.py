"""`python -m taxobayes`."""

from taxobayes.cli import main

main()
