"""Lineages at the seven ranks that profiling formats share."""

from taxobayes.taxonomy.ranks import RANKS, canonical_rank
from taxobayes.taxonomy.tree import Taxon, Tree

# Kingdoms are left out: only recent taxonomies give them to prokaryotes.
SEVEN_RANKS = tuple(rank for rank in RANKS if rank != "kingdom")
PREFIXES = tuple(f"{letter}__" for letter in "kpcofgs")


def ranked_lineage(
    tree: Tree, node: int, ranks: tuple[str, ...] = SEVEN_RANKS
) -> list[Taxon | None]:
    """The taxon at or above a node for each rank, or None."""
    ranked = {canonical_rank(tree.taxa[it]): tree.taxa[it] for it in tree.path(node)}
    return [ranked.get(rank) for rank in ranks]
