"""The main ranks, under NCBI's old names and those of 2025."""

import numpy as np

from taxobayes.core.arrays import I32
from taxobayes.taxonomy.tree import Taxon, Tree

RANKS = ("domain", "kingdom", "phylum", "class", "order", "family", "genus", "species")
# Those of most formats. Only recent taxonomies give prokaryotes a kingdom.
SEVEN_RANKS = tuple(rank for rank in RANKS if rank != "kingdom")
NO_RANK = "no rank"
VIRUSES = 10239


def canonical_rank(taxon: Taxon) -> str:
    """The taxon's rank, with superkingdoms and the viruses' "acellular root" as domains."""
    if taxon.rank == "superkingdom" or (taxon.taxid == VIRUSES and taxon.rank not in RANKS):
        return "domain"
    return taxon.rank


def ancestors_at(tree: Tree, rank: str) -> I32:
    """For each node, the nearest node of that rank at or above it, or -1."""
    ancestors = np.full(len(tree), -1, np.int32)
    for node, taxon in enumerate(tree.taxa):
        if canonical_rank(taxon) == rank:
            ancestors[node : tree.ends[node]] = node
    return ancestors
