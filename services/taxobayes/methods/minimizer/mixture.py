"""The organisms of a sample, and how many reads of each level they send to each species."""

import functools
from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import F32, F64, I32, I64, Bools
from taxobayes.core.kernels import kernel
from taxobayes.methods.minimizer.posterior import LEVELS, Prior
from taxobayes.taxonomy.ranks import canonical_rank
from taxobayes.taxonomy.tree import Tree

MIDDLES = (np.arange(LEVELS) + 0.5) / LEVELS
_RINGS = ("genus", "family", "order", "class", "phylum", "domain")

# Round figures that minimise the log loss of the confidences on held-out genomes.
_TAIL = 0.2  # of a species' reads have any level: islands, plasmids and conserved genes
_LEAK = 0.2  # of a strain's reads would match relatives, were it wholly unlike its references
_TILT = 3.0  # how strongly those reads lean to levels below the strain's own
_UNKNOWN = 0.1  # the same for an organism that is not in the database
_REACH = 0.25 * np.exp(-MIDDLES)  # what is left of a leak after each further rank
_STEEPNESS = 2.0  # for a strain that is the same as its references
_CHANCE = 2e-4  # for each read that matches nothing
_POOLING, _MOST_POOLED = 0.2, 64  # the power by which genomes win reads by luck, up to so many
_MOST_FOREIGN = 0.5  # strangers for each read of its own that a present species gets
_RELATIVE = 2.0  # the weight of a relative's heap, which must outdo the species' own flat tail
VAGUE = (0.5, 0.06)  # the mean and variance of levels, worth two reads, before any is seen


def heaps(mean: F64, size: F64 | float) -> F64:
    """For each mean, the share of reads at each level under a beta law."""
    high, low = (mean * size)[:, None], ((1 - mean) * size)[:, None]
    beta: F64 = MIDDLES ** (high - 1) * (1 - MIDDLES) ** (low - 1)
    beta /= beta.sum(axis=1, keepdims=True)
    return beta


def moments(counts: F64) -> tuple[F64, F64]:
    """The mean and variance of the levels, for each row of reads by level."""
    size = counts.sum(axis=1) + 2
    mean = ((counts * MIDDLES).sum(axis=1) + 2 * VAGUE[0]) / size
    squares = (counts * (MIDDLES - mean[:, None]) ** 2).sum(axis=1)
    return mean, (squares + 2 * VAGUE[1]) / size + 1 / LEVELS**2


class Mixture(NamedTuple):
    """For each species that reads match, the organism behind them."""

    species: I32
    genomes: I64  # in the references
    present: Bools  # whether that is the species itself, or else an unknown relative
    reads: F64
    mean: F64  # of their levels, from 0 to 1
    variance: F64
    relatives: F64  # by level: further reads of a present species that are an unknown relative's
    ceiling: float  # the fraction of keys that sequencing error leaves
    unmatched: float  # reads with no candidate

    @classmethod
    def even(
        cls, species: I32, genomes: I64, mean: float, ceiling: float, unmatched: float
    ) -> "Mixture":
        """One read of each species, of no very certain level. `genomes` is for each node."""
        ones = np.ones(species.size)
        variance = ones * mean * (1 - mean) / 4
        return cls(
            species,
            genomes[species],
            ones > 0,
            ones,
            ones * mean,
            variance,
            np.zeros((species.size, LEVELS)),
            ceiling,
            float(unmatched),
        )

    def profiles(self) -> F64:
        """For each species, the share of its reads at each level: a beta with a flat tail."""
        size = np.maximum(self.mean * (1 - self.mean) / self.variance - 1, 1)
        return (1 - _TAIL) * heaps(self.mean, size) + _TAIL / LEVELS


def unseen_sample(genomes: I64) -> Mixture:
    """What to assume of a read on its own: any species is as likely as another, its strain is
    about 2% from the references, and a long read may have 4% of errors."""
    species = np.flatnonzero(genomes).astype(np.int32)
    return Mixture.even(species, genomes, mean=0.65, ceiling=0.4, unmatched=species.size)


@functools.lru_cache(maxsize=2)
def _reaches(tree: Tree) -> F32:
    """For each node and level, the part of the leaks in its clade that gets to any one species of
    the clade by way of that node. More species take more in all, but less each."""
    ring_of = {rank: ring for ring, rank in enumerate(_RINGS)}
    rings = np.array([ring_of.get(canonical_rank(taxon), np.inf) for taxon in tree.taxa])
    rings[0] = len(_RINGS)
    leaves = np.append(0, np.cumsum(tree.ends == np.arange(1, len(tree) + 1)))
    reaches: F64 = _REACH ** rings[:, None] / np.sqrt(leaves[tree.ends] - leaves[:-1])[:, None]
    return reaches.astype(np.float32)


@kernel
def _spread(parents: I32, reaches: F32, leaks: F32, beyond: F32) -> None:
    """Fills `beyond`, and turns `leaks` from each species' to each clade's."""
    for node in range(parents.size - 1, 0, -1):
        for level in range(LEVELS):
            leaks[parents[node], level] += leaks[node, level]
    for node in range(1, parents.size):
        above = parents[node]
        for level in range(LEVELS):
            beyond[node, level] = beyond[above, level] + reaches[above, level] * leaks[above, level]


def prior_of(mixture: Mixture, tree: Tree, *, strangers: bool = True) -> Prior:
    species, present, mean = mixture.species, mixture.present[:, None], mixture.mean[:, None]
    reads = mixture.reads[:, None] * mixture.profiles()
    own, leaks, beyond = np.zeros((3, len(tree), LEVELS), np.float32)
    # Many genomes hold many variants, which match a relative's reads and their errors by luck.
    handicap = np.minimum(mixture.genomes, _MOST_POOLED) ** -_POOLING
    own[species] = reads * present * handicap[:, None]
    if strangers:
        leaky = _LEAK * (1 - mean) ** 1.5 * np.exp(_TILT * (mean - MIDDLES))
        leaks[species] = reads * np.where(present, leaky, _UNKNOWN)
        _spread(tree.parents, _reaches(tree), leaks, beyond)
    # Leaks vary a hundredfold between pairs, and a rare species shows that it got no large one.
    foreign = mixture.present * beyond[species].sum(axis=1) / mixture.reads
    strangeness, steepness = np.ones((2, len(tree)))
    strangeness[species] = handicap / (1 + foreign / _MOST_FOREIGN)
    beyond[species] += _RELATIVE * mixture.relatives * (handicap / strangeness[species])[:, None]
    steepness[species] = _STEEPNESS * mixture.mean**2
    return Prior(own, beyond, strangeness, steepness, mixture.ceiling, _CHANCE * mixture.unmatched)
