"""How many reads were called as each taxon."""

from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import I32, I64
from taxobayes.core.batch import Heads
from taxobayes.core.kernels import kernel
from taxobayes.core.scores import Calls
from taxobayes.taxonomy.tree import UNCLASSIFIED, Tree


@kernel
def _tally(nodes: I32, likeliest: I32, lengths: I64, mates: int, counts: "Counts") -> None:
    for read, node in enumerate(nodes):
        bases = 0
        for mate in range(mates):
            bases += lengths[read * mates + mate]
        counts.reads[node] += 1
        counts.bases[node] += bases
        if likeliest[read] != node:
            for taxon, sign in ((node, -1), (likeliest[read], 1)):
                counts.added_reads[taxon] += sign
                counts.added_bases[taxon] += sign * bases


class Counts(NamedTuple):
    """For each node, and then for the unclassified, so that UNCLASSIFIED is an index."""

    reads: I64
    bases: I64
    # What the abundance table moves from the calls down to the likeliest species; each sums to 0.
    added_reads: I64
    added_bases: I64

    @classmethod
    def empty(cls, tree: Tree) -> "Counts":
        return cls(*np.zeros((4, len(tree) + 1), np.int64))

    @classmethod
    def of(cls, tree: Tree, heads: Heads, calls: Calls) -> "Counts":
        counts = cls.empty(tree)
        likeliest = calls.likeliest if calls.likeliest.size else calls.nodes
        _tally(calls.nodes, likeliest, heads.lengths, heads.mates, counts)
        return counts

    def add(self, other: "Counts") -> None:
        for own, more in zip(self, other, strict=True):
            own += more

    @property
    def total(self) -> int:
        return int(self.reads.sum())

    @property
    def classified(self) -> int:
        return self.total - int(self.reads[UNCLASSIFIED])

    def totals(self) -> dict[str, int]:
        return {
            "reads": self.total,
            "classified": self.classified,
            "unclassified": self.total - self.classified,
            "bases": int(self.bases.sum()),
        }


def clade_sums(tree: Tree, direct: I64) -> I64:
    """For each node, the sum over its clade."""
    before: I64 = np.append(0, np.cumsum(direct[: len(tree)]))
    return before[tree.ends] - before[:-1]
