"""Calls against the truth, rank by rank."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import I32, I64
from taxobayes.taxonomy.ranks import ancestors_at
from taxobayes.taxonomy.tree import UNCLASSIFIED, Tree

SIX_RANKS = ("phylum", "class", "order", "family", "genus", "species")


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


class Tally(NamedTuple):
    """Counts of reads at one rank. A positive counts only if its lineage has that rank."""

    positives: int
    called: int  # positives with a call at the rank or below
    right: int
    known: int  # positives whose taxon of that rank is in the database
    negatives: int
    negatives_called: int

    @classmethod
    def total(cls, tallies: Sequence["Tally"]) -> "Tally":
        return cls(*map(sum, zip(*tallies, strict=True)))

    @property
    def precision(self) -> float | None:
        return ratio(self.right, self.called)

    @property
    def recall(self) -> float | None:
        return ratio(self.right, self.positives)

    @property
    def known_recall(self) -> float | None:
        return ratio(self.right, self.known)

    @property
    def f1(self) -> float | None:
        return ratio(2 * self.right, self.called + self.positives)


def _lineages(tree: Tree) -> list[tuple[tuple[str, str], ...]]:
    lineages: list[tuple[tuple[str, str], ...]] = [()]
    for taxon, parent in zip(tree.taxa[1:], tree.parents[1:].tolist(), strict=True):
        lineages.append((*lineages[parent], (taxon.rank, taxon.name)))
    return lineages


def nodes_within(part: Tree, whole: Tree) -> I64:
    """Each node's counterpart. Taxids would not do: those of lineage strings can be renumbered."""
    nodes = {lineage: node for node, lineage in enumerate(_lineages(whole))}
    return np.array([nodes[lineage] for lineage in _lineages(part)], np.int64)


def tallies(truth: I64, tree: Tree, calls: I32, trained: Tree) -> dict[str, Tally]:
    """For each rank that a positive has. `truth` has nodes of `tree`, and `calls` of `trained`."""
    present = nodes_within(trained, tree)
    named, negative = np.append(present, UNCLASSIFIED)[calls], truth == UNCLASSIFIED
    found = {}
    for rank in SIX_RANKS:
        above = np.append(ancestors_at(tree, rank), UNCLASSIFIED)
        true, called = above[truth], above[named]
        positive, has_call = true >= 0, called >= 0
        masks = (
            positive,
            positive & has_call,
            positive & (called == true),
            np.isin(true, present),
            negative,
            negative & has_call,
        )
        if positive.any():
            found[rank] = Tally(*(int(mask.sum()) for mask in masks))
    return found
