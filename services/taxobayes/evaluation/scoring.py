"""Calls against the truth, rank by rank."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import I32, I64
from taxobayes.database.catalogue import Catalogue
from taxobayes.evaluation.collection import Collection
from taxobayes.taxonomy.ranks import ancestors_at
from taxobayes.taxonomy.tree import UNCLASSIFIED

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


def tallies(truth: I64, whole: Collection, calls: I32, trained: Catalogue) -> dict[str, Tally]:
    """For each rank that a positive has. `truth` has nodes of `whole`, and `calls` of `trained`.

    The two trees are matched through their genomes, as a lineage's taxids can differ between them.
    """
    nodes = whole.nodes_of(genome.id for genome in trained.genomes)
    negative, found = truth == UNCLASSIFIED, {}
    for rank in SIX_RANKS:
        above, theirs = (np.append(ancestors_at(it.tree, rank), -1) for it in (whole, trained))
        counterparts = np.full(theirs.size, UNCLASSIFIED)
        counterparts[theirs[trained.nodes]] = above[nodes]
        counterparts[UNCLASSIFIED] = UNCLASSIFIED
        true, called = above[truth], counterparts[theirs[calls]]
        positive, has_call = true >= 0, called >= 0
        masks = (
            positive,
            positive & has_call,
            positive & (called == true),
            positive & np.isin(true, above[nodes]),
            negative,
            negative & has_call,
        )
        if positive.any():
            found[rank] = Tally(*(int(mask.sum()) for mask in masks))
    return found
