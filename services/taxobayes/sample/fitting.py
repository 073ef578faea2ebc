"""From the census of a sample to its findings, by expectation maximisation."""

import functools
from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import F64, I32
from taxobayes.core.kernels import kernel
from taxobayes.database.catalogue import Catalogue
from taxobayes.database.snapshot import Legend
from taxobayes.methods.minimizer.mixture import VAGUE, Mixture, moments, prior_of
from taxobayes.methods.minimizer.posterior import Prior, closeness, level_of
from taxobayes.sample.findings import Findings
from taxobayes.sample.presence import claims_of, present_species
from taxobayes.sample.relatives import with_relatives
from taxobayes.sample.support import expected_distinct, support_of, surviving
from taxobayes.sample.survey import CANDIDATES, TICKETS, Census

_ROUNDS = 5  # before the judgement of presence, and again after it
_FITTED = 512  # reads of a species that the rounds look at
_WORST_ACCURACY = 0.9  # of a sequencer


class _Reads(NamedTuple):
    species: I32  # a row for each read
    shared: I32
    totals: I32
    weights: F64  # how many reads of the sample it stands for


@kernel
def _expect(reads: _Reads, prior: Prior, odds: F64, counts: F64) -> None:
    """Shares out the reads among their candidates, by node and level. A species that is
    present gets its own alone, and one that is absent gets its strangers'."""
    for read in range(reads.totals.size):
        best, size, whole = reads.shared[read, 0], 0, 1e-30
        level = level_of(best, reads.totals[read], prior.ceiling)
        while size < CANDIDATES and reads.shared[read, size]:
            species = reads.species[read, size]
            close = closeness(prior, species, reads.shared[read, size], best)
            own = prior.own[species, level]
            strangers = prior.strangeness[species] * prior.beyond[species, level]
            odds[size] = close * (own or strangers)
            whole += close * (own + strangers)
            size += 1
        for i in range(size):
            counts[reads.species[read, i], level] += reads.weights[read] * odds[i] / whole


def _fitted_reads(census: Census) -> _Reads:
    limits = TICKETS * _FITTED // census.reads
    kept = np.flatnonzero(census.drawn["ticket"] < limits[census.owners])
    drawn, owners = census.drawn[kept], census.owners[kept]
    weights = census.reads[owners] / np.bincount(owners)[owners]
    species, shared, totals = (drawn[name].copy() for name in ("species", "shared", "total"))
    return _Reads(species, shared, totals, weights)


def _ceiling(reads: _Reads, k: int) -> float:
    """What sequencing error leaves of a read's keys, going by the reads that match best."""
    fractions = np.sort(reads.shared[:, 0] / reads.totals)
    return float(fractions[fractions.size * 49 // 50 :][:1].max(initial=_WORST_ACCURACY**k))


def _improved(mixture: Mixture, reads: _Reads, prior: Prior) -> tuple[Mixture, F64]:
    """Also gives each species' reads by level."""
    counts = np.zeros(prior.own.shape)
    _expect(reads, prior, np.empty(CANDIDATES), counts)
    counts = counts[mixture.species]
    mean, variance = moments(counts)
    return mixture._replace(reads=counts.sum(axis=1) + 1e-3, mean=mean, variance=variance), counts


@functools.lru_cache(maxsize=2)
def _mean_keys(catalogue: Catalogue) -> F64:
    return catalogue.species_means(genome.total for genome in catalogue.genomes)


def fit(census: Census, legend: Legend) -> Findings:
    catalogue, k = legend.catalogue, legend.parameters["k"]
    tree, reads = catalogue.tree, _fitted_reads(census)
    species = np.unique(np.append(census.species, reads.species))
    mixture = Mixture.even(
        species, np.bincount(catalogue.nodes), VAGUE[0], _ceiling(reads, k), census.unmatched
    )
    for _ in range(_ROUNDS):
        mixture, _ = _improved(mixture, reads, prior_of(mixture, tree, strangers=False))

    claims = claims_of(census, prior_of(mixture, tree, strangers=False))
    fractions = surviving(census, claims.strong + claims.weak + 1e-6)
    keys = _mean_keys(catalogue)[census.species]
    # A strain keeps only some of its references' keys: as its identity says, or as have been seen.
    keys *= np.minimum(np.maximum(fractions / mixture.ceiling, census.distinct / keys), 1)
    expected = expected_distinct(census, keys)
    present = present_species(census, claims, keys, expected)
    mixture = mixture._replace(present=np.isin(species, census.species[present]))

    for _ in range(_ROUNDS):
        mixture, counts = _improved(mixture, reads, prior_of(mixture, tree))
    support = support_of(census, mixture, fractions, expected, tree, k)
    typical = float(np.median(reads.totals)) if reads.totals.size else 0.0
    return Findings(tree, with_relatives(mixture, counts, typical), support)
