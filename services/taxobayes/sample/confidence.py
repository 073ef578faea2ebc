"""The confidence threshold, for any method that gives confidences."""

import numpy as np

from taxobayes.core.arrays import F32, I32, I64
from taxobayes.core.kernels import kernel
from taxobayes.core.scores import Calls
from taxobayes.taxonomy.tree import UNCLASSIFIED


@kernel
def _climb(
    nodes: I32, starts: I64, ladder: F32, parents: I32, least: float, new_starts: I64, rungs: F32
) -> None:
    """Raises `nodes` in place, and keeps the rungs that are left."""
    count = new_starts[0] = 0
    for read in range(nodes.size):
        rung, end = starts[read], starts[read + 1]
        while rung < end and ladder[rung] < least:
            rung += 1
            nodes[read] = parents[nodes[read]] if rung < end else UNCLASSIFIED
        for kept in range(rung, end):
            rungs[count] = ladder[kept]
            count += 1
        new_starts[read + 1] = count


def confident(calls: Calls, parents: I32, least: float) -> Calls:
    """Each call traced back to the lowest taxon whose confidence is `least` or more, if any."""
    if not least or not calls.ladder_starts.size:
        return calls
    nodes, starts = calls.nodes.copy(), np.empty_like(calls.ladder_starts)
    rungs, bar = np.empty_like(calls.ladder), float(np.float32(least))
    _climb(nodes, calls.ladder_starts, calls.ladder, parents, bar, starts, rungs)
    calls = calls._replace(nodes=nodes, ladder_starts=starts, ladder=rungs[: starts[-1]])
    return calls._replace(likeliest=calls.likeliest[:0])
