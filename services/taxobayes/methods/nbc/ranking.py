"""What shards and the coordinator both do with a read's scores, so that they agree to the bit.

The posterior's denominator is a sum over all shards, and a sum of floats would depend on their
layout. So scores fall into bins on a fixed grid, a likelihood is a whole number on its bin's scale,
and only the best score's bin and the two below it count. That is 32 nats or more.
"""

import math
from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import F64, I32
from taxobayes.core.kernels import inline

BINS = 3
BIN_NATS = 16.0
_MASS_UNIT = float(1 << 18)  # a mass is under 2^42, so a million of them can be added up

LISTED = 8  # candidate species for each read,
LISTED_NATS = math.log(1000)  # each no further than this below the best


@inline
def bin_of(score: float) -> int:
    return math.floor(score / BIN_NATS)


@inline
def mass_of(score: float) -> int:
    return int(math.exp(score - BIN_NATS * bin_of(score)) * _MASS_UNIT + 0.5)


class Listing(NamedTuple):
    """Species with their scores, and how many of a read's k-mers each has seen."""

    species: I32
    shared: I32
    scores: F64

    @classmethod
    def of(cls, size: int) -> "Listing":
        return cls(np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size))

    def first(self, size: int) -> "Listing":
        return Listing(self.species[:size], self.shared[:size], self.scores[:size])


@inline
def offer(given: Listing, which: int, out: Listing, first: int, end: int) -> int:
    """Enters a species among the best, out[first:end], by falling score and then by lineage.

    Returns their new end. It may overwrite out[end].
    """
    species, score, at = given.species[which], given.scores[which], end
    while at > first and (-score, species) < (-out.scores[at - 1], out.species[at - 1]):
        out.species[at], out.shared[at] = out.species[at - 1], out.shared[at - 1]
        out.scores[at] = out.scores[at - 1]
        at -= 1
    out.species[at], out.shared[at], out.scores[at] = species, given.shared[which], score
    return min(end + 1, first + LISTED)
