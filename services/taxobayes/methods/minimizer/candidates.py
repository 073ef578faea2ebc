"""Names the genomes behind each call."""

from collections.abc import Sequence

import numpy as np

from taxobayes.core.arrays import I32, I64, owners_of, starts_of
from taxobayes.core.scores import Calls, Runs
from taxobayes.methods.minimizer.voting import Ballots, Voters


def _hits(scores: Sequence[Runs]) -> tuple[I64, I32, I32]:
    """The read, genome and shared count of every hit, by read and then genome."""
    reads = np.concatenate([owners_of(runs.genome_starts) for runs in scores])
    genomes = np.concatenate([runs.genomes for runs in scores])
    order = np.argsort(reads << 32 | genomes)
    return reads[order], genomes[order], np.concatenate([r.genome_shared for r in scores])[order]


def _with(calls: Calls, reads: I64, genomes: I32) -> Calls:
    starts = starts_of(np.bincount(reads, minlength=calls.nodes.size))
    return calls._replace(genome_starts=starts, genomes=genomes)


def chained_genomes(
    calls: Calls, ballots: Ballots, scores: Sequence[Runs], voters: Voters, phi: float
) -> Calls:
    """Where genomes vote: those of the winning species that are in the chain."""
    reads, genomes, shared = _hits(scores)
    score = shared * voters.log_hit[genomes] + (calls.totals[reads] - shared) * phi
    chosen = (voters.species[genomes] == calls.nodes[reads]) & (score >= ballots.lowest[reads])
    return _with(calls, reads[chosen], genomes[chosen])


def closest_genomes(
    calls: Calls, ballots: Ballots, scores: Sequence[Runs], voters: Voters
) -> Calls:
    """Where species vote: in each species of the chain, the genomes that share most."""
    reads, genomes, shared = _hits(scores)
    pairs, pair_of = np.unique(reads << 32 | voters.species[genomes], return_inverse=True)
    most = np.zeros(pairs.size, shared.dtype)
    np.maximum.at(most, pair_of, shared)
    cast = slice(ballots.starts[-1])
    chained = (owners_of(ballots.starts) << 32 | ballots.species[cast])[ballots.votes[cast] > 0]
    chosen = np.isin(pairs, chained)[pair_of] & (shared == most[pair_of])
    return _with(calls, reads[chosen], genomes[chosen])
