"""How a label under one version relates to a label under another."""

from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import I32, Bools
from taxobayes.core.kernels import inline, kernel
from taxobayes.database.diff import Diff
from taxobayes.taxonomy.ranks import RANKS, canonical_rank
from taxobayes.taxonomy.tree import UNCLASSIFIED, Tree, common_ancestor

KINDS = ("relabelled", "lost", "coarsened", "refined", "gained")  # the harmful ones first
RELABELLED, LOST, COARSENED, REFINED, GAINED = range(len(KINDS))


class JointTree(NamedTuple):
    """The taxa of two versions in one tree. Where they disagree, the later one holds."""

    tree: Tree
    of_before: I32  # for each node of the earlier tree, and last for UNCLASSIFIED
    of_after: I32

    @classmethod
    def of(cls, before: Tree, after: Tree, diff: Diff) -> "JointTree":
        taxids = {it.taxid: it.taxid for it in before.taxa}
        taxids |= {old.taxid: new.taxid for old, new in diff.renumbered}
        gone = [it for it in before.taxa if taxids[it.taxid] not in after.nodes]
        tree = Tree([*after.taxa, *(it._replace(parent=taxids[it.parent]) for it in gone)])
        of_before = [tree.nodes[taxids[it.taxid]] for it in before.taxa]
        of_after = [tree.nodes[it.taxid] for it in after.taxa]
        return cls(tree, *(np.array([*it, UNCLASSIFIED], np.int32) for it in (of_before, of_after)))


@inline
def within(ends: I32, node: int, clade: int) -> bool:
    """Nothing is within UNCLASSIFIED."""
    return 0 <= clade <= node < ends[max(clade, 0)]


@kernel
def _ancestors(parents: I32, first: I32, second: I32, out: I32) -> None:
    for i in range(out.size):
        both = min(first[i], second[i]) >= 0
        out[i] = common_ancestor(parents, first[i], second[i]) if both else UNCLASSIFIED


def common_ancestors(tree: Tree, first: I32, second: I32) -> I32:
    """Of each pair of nodes; UNCLASSIFIED if either is."""
    out = np.empty(first.size, np.int32)
    _ancestors(tree.parents, first.astype(np.int32), second.astype(np.int32), out)
    return out


def kinds_of(tree: Tree, before: I32, after: I32) -> I32:
    """For labels that differ, how. The root says nothing, so to leave it is a gain."""
    ancestors = common_ancestors(tree, before, after)
    cases = [before <= 0, after < 0, ancestors == after, ancestors == before]
    return np.select(cases, [GAINED, LOST, COARSENED, REFINED], RELABELLED).astype(np.int32)


def is_harm(kinds: I32) -> Bools:
    return kinds < REFINED


def main_rank(tree: Tree, node: int) -> str:
    """The lowest main rank at or above a node."""
    ranks = (canonical_rank(tree.taxa[it]) for it in reversed(tree.path(node)))
    return next((rank for rank in ranks if rank in RANKS), "root")
