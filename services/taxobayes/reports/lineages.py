"""Lineages at the seven ranks that profiling formats share."""

from taxobayes.taxonomy.ranks import SEVEN_RANKS, canonical_rank
from taxobayes.taxonomy.tree import Taxon, Tree

PREFIXES = tuple(f"{letter}__" for letter in "kpcofgs")


def ranked_lineage(tree: Tree, node: int) -> list[Taxon | None]:
    """The taxon at or above a node for each rank, or None. A kingdom stands in for no domain."""
    ranked = {canonical_rank(tree.taxa[it]): tree.taxa[it] for it in tree.path(node)}
    if "kingdom" in ranked:
        ranked.setdefault("domain", ranked["kingdom"])
    return [ranked.get(rank) for rank in SEVEN_RANKS]
