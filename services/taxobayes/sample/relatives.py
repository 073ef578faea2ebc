"""An unknown organism whose nearest reference is a species that is itself present.

The species then gets two heaps of reads: its own strain's at a high level, and the relative's at a
low one. Taken for one wide heap, they would all be named as the species.
"""

import numpy as np

from taxobayes.core.arrays import F64
from taxobayes.methods.minimizer.mixture import MIDDLES, Mixture, heaps, moments
from taxobayes.methods.minimizer.posterior import LEVELS, SHORT

_ROUNDS = 20
_FLAT = 0.1  # of a strain's reads lie outside its heap
_APART = 0.5  # a strain's mean level is above this, and a relative's below this share of that
_STRAYS = 2  # low reads that are no sign of a relative


def with_relatives(mixture: Mixture, counts: F64, keys: float) -> Mixture:
    """`counts` are each species' reads by level, and `keys` those of a typical read."""
    rows = np.flatnonzero(mixture.present)
    counts = counts[rows]
    reads = counts.sum(axis=1)
    size = 2 + 2 * max(keys / SHORT, 1) ** 0.25  # longer reads make narrower heaps
    mean, share = mixture.mean[rows], np.full(rows.size, 0.2)
    low = mean / 4
    for _ in range(_ROUNDS):
        theirs = share[:, None] * heaps(low, size)
        ours = (1 - share[:, None]) * ((1 - _FLAT) * heaps(mean, size) + _FLAT / LEVELS)
        foreign = counts * theirs / (theirs + ours)
        mean, variance = moments(counts - foreign)
        found = foreign.sum(axis=1)
        share = np.maximum(found - _STRAYS, 1e-6) / (reads + _STRAYS)
        low = np.minimum(((foreign * MIDDLES).sum(axis=1) + 0.1) / (found + 1), _APART * mean)

    # A distant strain makes one low heap, which could be cut in two anywhere.
    clear = mean > _APART
    rows, share = rows[clear], share[clear]
    relatives = np.zeros_like(mixture.relatives)
    relatives[rows] = (reads[clear] * share)[:, None] * heaps(low[clear], size)
    own, means, variances = mixture.reads.copy(), mixture.mean.copy(), mixture.variance.copy()
    own[rows] *= 1 - share
    means[rows], variances[rows] = mean[clear], variance[clear]
    return mixture._replace(reads=own, mean=means, variance=variances, relatives=relatives)
