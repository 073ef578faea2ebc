"""The evidence for each species that the abundance table shows."""

from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import F64, I32, I64, Bools
from taxobayes.methods.minimizer.mixture import Mixture
from taxobayes.sample.survey import Census
from taxobayes.taxonomy.tree import Tree

_SPECIES_IDENTITY = 0.95  # the usual boundary between prokaryotic species
_LEAST_MATCH = 2.7  # the mean keys shared by a read that barely matches: neighbours come together
_NOTABLE_READS, _NOTABLE_SHARE = 10, 0.2  # in all, and of its genus


class Support(NamedTuple):
    """For each species that some read matched best, the evidence of those reads."""

    species: I32  # rising
    distinct: I64  # minimizers of the species seen
    expected: I64  # had the reads come from all over its genome
    identity: F64  # of the reads to its references
    relative: Bools  # whether the reads are likely from a species that the database lacks
    notable: Bools  # whether it deserves a row even if it is absent


def surviving(census: Census, weights: F64) -> F64:
    """For each species, the fraction of its keys that divergence and error leave in a read.

    Reads that share next to nothing are never seen, so the mean of the rest is too high. With
    matches in Poisson clumps, it is the true mean over the chance of any clump.
    """
    shared, totals, reads = (
        np.bincount(census.owners, weights * each, census.species.size) + 1e-30
        for each in (census.drawn["shared"][:, 0], census.drawn["total"], 1)
    )
    mean = seen = shared / reads
    # A read that is short and matches whole was not seen by luck.
    clump = _LEAST_MATCH * (1 - shared / totals) ** 0.5 + 1e-9
    for _ in range(30):
        mean = seen * -np.expm1(-mean / clump)
    fractions: F64 = np.maximum(mean, 0.1) * reads / totals
    return fractions


def expected_distinct(census: Census, keys: F64) -> F64:
    """How many of `keys` keys each species' hits would reach if they fell at random."""
    return keys * -np.expm1(-census.hits / keys)


def support_of(
    census: Census, mixture: Mixture, fractions: F64, expected: F64, tree: Tree, k: int
) -> Support:
    rows, parents = np.searchsorted(mixture.species, census.species), tree.parents[census.species]
    reads = mixture.reads[rows]
    siblings = np.bincount(parents, reads, len(tree))[parents]
    notable = (reads >= _NOTABLE_READS) & (reads >= _NOTABLE_SHARE * siblings)
    distant = fractions / mixture.ceiling < _SPECIES_IDENTITY**k
    relative = distant & (mixture.present[rows] | notable)
    distinct, expected_keys = np.rint([census.distinct, expected]).astype(np.int64)
    return Support(census.species, distinct, expected_keys, fractions ** (1 / k), relative, notable)
