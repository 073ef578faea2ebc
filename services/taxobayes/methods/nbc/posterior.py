"""From all shards' scores to each read's species and its posterior, under a uniform prior."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import F32, F64, I32, I64, owners_of, starts_of
from taxobayes.core.kernels import inline, kernel
from taxobayes.core.scores import Calls, Runs
from taxobayes.methods.nbc.ranking import (
    BIN_NATS,
    BINS,
    LISTED,
    LISTED_NATS,
    Listing,
    bin_of,
    mass_of,
    offer,
)
from taxobayes.taxonomy.tree import UNCLASSIFIED, Tree


class _Given(NamedTuple):
    """The shards' runs, end to end."""

    starts: I64  # by shard and read
    listing: Listing
    masses: I64  # by shard, read and bin


class _Verdicts(NamedTuple):
    nodes: I32
    scores: F64
    starts: I64
    listing: Listing
    ladder_starts: I64
    ladder: F32


class Clades(NamedTuple):
    parents: I32
    ends: I32
    levels: int  # the most nodes on a path from the root

    @classmethod
    def of(cls, tree: Tree) -> "Clades":
        return cls(tree.parents, tree.ends, tree.height)


@inline
def _best_of(given: _Given, shard: int, read: int) -> float:
    best = -math.inf
    for score in given.listing.scores[given.starts[shard, read] : given.starts[shard, read + 1]]:
        best = max(best, score)
    return best


@inline
def _posterior(given: _Given, read: int, best: float) -> float:
    whole = 0.0
    for below in range(BINS):
        mass = 0
        for shard in range(given.starts.shape[0]):
            own = _best_of(given, shard, read)
            if own > -math.inf:
                own_below = bin_of(own) - (bin_of(best) - below)
                mass += given.masses[shard, read, own_below] if 0 <= own_below < BINS else 0
        whole += mass * math.exp(-BIN_NATS * below)
    return mass_of(best) / whole


@inline
def _climb(clades: Clades, first: int, end: int, posterior: float, out: _Verdicts, at: int) -> int:
    """The candidates' posterior within the call's clade, and each above it until one holds all."""
    species, _, scores = out.listing
    node, inside = species[first], 0
    while inside < end - first:
        inside, odds = 0, 0.0
        for i in range(first, end):
            if node <= species[i] < clades.ends[node]:
                inside, odds = inside + 1, odds + math.exp(scores[i] - scores[first])
        out.ladder[at] = min(posterior * odds, 1.0)
        at += 1
        node = clades.parents[node]
    return at


@kernel
def _decide(given: _Given, least: F64, clades: Clades, out: _Verdicts) -> None:
    """`least` is the score that each read's best species must reach."""
    for read in range(least.size):
        first = end = out.starts[read]
        rungs, best = out.ladder_starts[read], -math.inf
        for shard in range(given.starts.shape[0]):
            best = max(best, _best_of(given, shard, read))
        if best > -math.inf and best >= least[read]:
            for shard in range(given.starts.shape[0]):
                for run in range(given.starts[shard, read], given.starts[shard, read + 1]):
                    if given.listing.scores[run] >= best - LISTED_NATS:
                        end = offer(given.listing, run, out.listing, first, end)
            out.nodes[read], out.scores[read] = out.listing.species[first], best
            rungs = _climb(clades, first, end, _posterior(given, read, best), out, rungs)
        out.starts[read + 1], out.ladder_starts[read + 1] = end, rungs


def most_probable(totals: I32, scores: Sequence[Runs], least: F64, clades: Clades) -> Calls:
    """The calls for reads that have `totals` k-mers and must score `least`."""
    reads, firsts = totals.size, starts_of([runs.species.size for runs in scores])[:-1, None]
    columns = zip(*((runs.species, runs.shared, runs.high) for runs in scores), strict=True)
    given = _Given(
        np.stack([runs.starts for runs in scores]) + firsts,
        Listing(*map(np.concatenate, columns)),
        np.stack([runs.masses.reshape(reads, BINS) for runs in scores]),
    )
    nodes, starts = np.full(reads, UNCLASSIFIED, np.int32), np.zeros(reads + 1, np.int64)
    listing, ladder = Listing.of(reads * LISTED + 1), np.empty(reads * clades.levels, np.float32)
    out = _Verdicts(nodes, np.zeros(reads), starts, listing, np.zeros_like(starts), ladder)
    _decide(given, least, clades, out)
    species, shared, _ = out.listing.first(starts[-1])
    calls = Calls(nodes, totals, out.scores, starts, species, shared)
    return calls._replace(ladder_starts=out.ladder_starts, ladder=ladder[: out.ladder_starts[-1]])


def score_table(scores: Sequence[Runs], species: I32) -> F64:
    """A row for each read and a column for each of `species`. A read with no k-mer scores 0."""
    table = np.zeros((scores[0].starts.size - 1, species.size))
    for runs in scores:
        table[owners_of(runs.starts), np.searchsorted(species, runs.species)] = runs.high
    return table
