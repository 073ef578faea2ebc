"""From the winners of each round to a lineage with confidences."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import I32, I64, starts_of
from taxobayes.core.kernels import kernel
from taxobayes.core.scores import Calls, Features
from taxobayes.methods.rdp.search import TRIALS, Winners
from taxobayes.methods.rdp.ties import Ties, wins_tie
from taxobayes.taxonomy.tree import Tree


class Clades(NamedTuple):
    """By node."""

    parents: I32
    ends: I32
    depths: I64  # the length of the lineage, with the root

    @classmethod
    def of(cls, tree: Tree) -> "Clades":
        opened = np.arange(1, len(tree) + 1)
        closed = np.bincount(tree.ends, minlength=len(tree)).cumsum()[: len(tree)]
        return cls(tree.parents, tree.ends, opened - closed)


@kernel
def _challenge(held: Winners, other: Winners, ties: Ties) -> None:
    for i, node in enumerate(other.nodes):
        tied = node >= 0 and other.scores[i] == held.scores[i]
        if other.scores[i] > held.scores[i] or (
            tied and wins_tie(ties, i % (TRIALS + 1), node, held.nodes[i])
        ):
            held.nodes[i], held.scores[i] = node, other.scores[i]


def best_of(shards: Sequence[Winners], ties: Ties) -> Winners:
    starts, nodes, scores = shards[0]
    held = Winners(starts, nodes.copy(), scores.copy())
    for other in shards[1:]:
        _challenge(held, other, ties)
    return held


@kernel
def _tally(winners: Winners, clades: Clades, calls: Calls) -> None:
    for read in range(calls.nodes.size):
        if calls.starts[read] == calls.starts[read + 1]:
            continue
        rounds = winners.nodes[winners.starts[read] : winners.starts[read + 1]]
        node, calls.scores[read] = rounds[0], winners.scores[winners.starts[read]]
        rung = calls.ladder_starts[read]
        for at in range(calls.starts[read + 1] - 1, calls.starts[read] - 1, -1):
            won, end = 0, clades.ends[node]
            for winner in rounds[1:]:
                won += (node <= winner) & (winner < end)
            calls.species[at], calls.shared[at] = node, won
            if node:
                calls.ladder[rung] = won / TRIALS
            node, rung = clades.parents[node], rung + 1


def calls_of(features: Features, winners: Winners, clades: Clades) -> Calls:
    """A read's candidates are the lineage of its best class, with the trials won in each clade.

    Its ladder stops below the root, so a read whose domain is in doubt ends up unclassified.
    """
    best = winners.firsts
    depths = np.append(clades.depths, 0)[best]
    starts, ladder_starts = starts_of(depths), starts_of(np.maximum(depths - 1, 0))
    calls = Calls(
        best,
        np.diff(features.starts).astype(np.int32),
        np.zeros(best.size),
        starts,
        np.empty(starts[-1], np.int32),
        np.empty(starts[-1], np.int32),
        genome_starts=np.zeros_like(starts),
        strands=features.strands,
        ladder_starts=ladder_starts,
        ladder=np.empty(ladder_starts[-1], np.float32),
    )
    _tally(winners, clades, calls)
    return calls
