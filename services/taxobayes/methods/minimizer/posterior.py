"""Where a read came from, given its candidates and what the sample is known to hold."""

from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import F64, I32
from taxobayes.core.kernels import kernel
from taxobayes.core.scores import Calls
from taxobayes.taxonomy.tree import UNCLASSIFIED, Tree


class Prior(NamedTuple):
    weights: F64  # for each node

    @classmethod
    def flat(cls, tree: Tree) -> "Prior":
        return cls(np.ones(len(tree)))


@kernel
def _resolve(calls: Calls, parents: I32, ends: I32, weights: F64, out: Calls) -> None:
    count = 0
    for read in range(calls.nodes.size):
        entries = range(calls.starts[read], calls.starts[read + 1])
        node, most, whole = UNCLASSIFIED, 0.0, 0.0
        for i in entries:
            odds = weights[calls.species[i]] * 0.3 ** (
                calls.shared[entries.start] - calls.shared[i]
            )
            whole += odds
            if odds > most:
                node, most = calls.species[i], odds
        out.likeliest[read], out.nodes[read] = node, UNCLASSIFIED
        while node >= 0:
            within = 0.0
            for i in entries:
                if node <= calls.species[i] < ends[node]:
                    deficit = calls.shared[entries.start] - calls.shared[i]
                    within += weights[calls.species[i]] * 0.3**deficit
            if within > whole / 2:
                out.nodes[read] = max(out.nodes[read], node)
                out.ladder[count] = within / whole
                count += 1
            node = parents[node] if within < whole else UNCLASSIFIED
        out.ladder_starts[read + 1] = count


def resolve(calls: Calls, tree: Tree, prior: Prior, *, ladder: bool) -> Calls:
    out = calls._replace(
        nodes=np.empty_like(calls.nodes),
        likeliest=np.empty_like(calls.nodes),
        ladder_starts=np.zeros_like(calls.starts),
        ladder=np.empty(calls.nodes.size * 40, np.float32),
    )
    _resolve(calls, tree.parents, tree.ends, prior.weights, out)
    return out._replace(ladder=out.ladder[: out.ladder_starts[-1]])
