"""What a leave-one-out check says of each reference, whatever the method."""

from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import F64, I32, Bools
from taxobayes.reports.counts import clade_sums
from taxobayes.taxonomy.tree import Tree

VERDICTS = ("mislabelled", "conflict", "outlier", "unconfirmed", "confirmed")  # the worst first
MISLABELLED, CONFLICT, OUTLIER, UNCONFIRMED, CONFIRMED = range(len(VERDICTS))


class Judgements(NamedTuple):
    """For each reference. Taxa are nodes, or -1."""

    verdicts: I32
    kin: I32  # the lowest clade of its label that has other references
    support: F64  # for that clade
    rivals: I32  # the best class outside it
    rival_support: F64


def kin_of(tree: Tree, nodes: I32, believed: Bools) -> I32:
    """For each reference, the lowest clade of its label with another that is believed; else 0."""
    sizes, kin = clade_sums(tree, np.bincount(nodes[believed], minlength=len(tree))), nodes.copy()
    while (alone := (sizes[kin] <= believed) & (kin > 0)).any():
        kin[alone] = tree.parents[kin[alone]]
    return kin
