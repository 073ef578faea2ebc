"""From shared counts to calls: scores, the θ chain, the plurality vote and the trace-back.

The chain links each score to the one before it, so a reference on one shard can bridge a gap on
another. A shard therefore cuts nothing at a gap; it only joins what is linked whatever else comes.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import F64, I32, I64, U32, starts_of
from taxobayes.core.kernels import inline, kernel
from taxobayes.core.scores import Calls, Rule, Runs, first_word
from taxobayes.core.sorting import sort_falling
from taxobayes.methods.minimizer.counting import Bar, Hits, clears
from taxobayes.taxonomy.tree import UNCLASSIFIED, common_ancestor

LISTED = 8  # candidate species for each read, and any more that tie with the last


class Voters(NamedTuple):
    """The genomes, or whole species, that reads are scored against."""

    species: I32
    log_hit: F64  # ln(1/T)

    @classmethod
    def of(cls, species: I32, totals: F64) -> "Voters":
        return cls(species, -np.log(np.maximum(totals, 1)))


class _Work(NamedTuple):
    values: F64  # room for one read's entries, to sort
    items: I64
    by_node: I64  # -1, or a node's entry; only those from the read's first on count

    @classmethod
    def of(cls, counts: I64, nodes: int) -> "_Work":
        room = int(counts.max(initial=0))
        return cls(np.empty(room), np.empty(room, np.int64), np.full(nodes, -1, np.int64))


@kernel
def _link(
    hits: Hits, keys: I64, voters: Voters, phi: float, theta: float, work: _Work, out: Runs
) -> None:
    count = 0
    for read in range(keys.size - 1):
        first, size = count, hits.starts[read + 1] - hits.starts[read]
        for i in range(size):
            hit = work.items[i] = hits.starts[read] + i
            missed = keys[read + 1] - keys[read] - hits.shared[hit]
            work.values[i] = hits.shared[hit] * voters.log_hit[hits.members[hit]] + missed * phi
        sort_falling(work.values, work.items, size)
        for i in range(size):
            score, hit = work.values[i], work.items[i]
            species = voters.species[hits.members[hit]]
            run = work.by_node[species]
            if run < first or out.low[run] - score > theta:
                run = work.by_node[species] = count
                out.species[run], out.high[run] = species, score
                out.votes[run] = out.shared[run] = 0
                count += 1
            out.low[run] = score
            out.votes[run] += 1
            out.shared[run] = max(out.shared[run], hits.shared[hit])
        out.starts[read + 1] = count


def link(hits: Hits, keys: I64, voters: Voters, nodes: int, rule: Rule) -> Runs:
    """One shard's runs. `keys` are the starts of the reads' keys."""
    species, votes, shared = np.empty((3, hits.members.size), np.int32)
    high, low = np.empty((2, hits.members.size))
    out = Runs(np.zeros_like(keys), species, votes, shared, high, low)
    work = _Work.of(np.diff(hits.starts), nodes)
    _link(hits, keys, voters, float(rule.phi), float(rule.theta), work, out)
    kept = slice(out.starts[-1])
    return Runs(out.starts, species[kept], votes[kept], shared[kept], high[kept], low[kept])


class Election(NamedTuple):
    """How votes become a call."""

    bar: Bar
    theta: float
    trace_back: bool  # a tie goes to the common ancestor, not to the first species
    parents: I32


class Ballots(NamedTuple):
    """For each species with a run that clears the bar, as ragged as `starts` says."""

    starts: I64
    species: I32
    shared: I32
    votes: I32  # from the runs in the chain
    high: F64
    lowest: F64  # for each read, the lowest score in its chain


@inline
def _gather(runs: Runs, read: int, total: int, bar: Bar, work: _Work) -> int:
    """Puts the read's runs that clear the bar into `work`, highest first."""
    best = size = 0
    for shard in range(runs.starts.shape[0]):
        for run in range(runs.starts[shard, read], runs.starts[shard, read + 1]):
            best = max(best, runs.shared[run])
    for shard in range(runs.starts.shape[0]):
        for run in range(runs.starts[shard, read], runs.starts[shard, read + 1]):
            work.values[size], work.items[size] = runs.high[run], run
            size += clears(bar, runs.shared[run], total, best)
    sort_falling(work.values, work.items, size)
    return size


@inline
def _chain(runs: Runs, size: int, theta: float, work: _Work, out: Ballots, read: int) -> None:
    first = count = out.starts[read]
    lowest = work.values[0] if size else 0.0
    for run in work.items[:size]:
        entry = work.by_node[runs.species[run]]
        if entry < first:
            entry = work.by_node[runs.species[run]] = count
            out.species[entry], out.high[entry] = runs.species[run], runs.high[run]
            out.votes[entry] = out.shared[entry] = 0
            count += 1
        out.shared[entry] = max(out.shared[entry], runs.shared[run])
        if lowest - runs.high[run] <= theta:
            lowest = min(lowest, runs.low[run])
            out.votes[entry] += runs.votes[run]
    out.starts[read + 1], out.lowest[read] = count, lowest


@inline
def _elect(ballots: Ballots, read: int, election: Election, out: Calls) -> None:
    node, most, score = UNCLASSIFIED, 0, 0.0
    for entry in range(ballots.starts[read], ballots.starts[read + 1]):
        species, votes = ballots.species[entry], ballots.votes[entry]
        if votes > most or (votes == most and not election.trace_back and species < node):
            node, most, score = species, votes, ballots.high[entry]
        elif votes == most and election.trace_back:
            node = common_ancestor(election.parents, node, species)
    out.nodes[read], out.scores[read] = node, score


@inline
def _list(ballots: Ballots, read: int, work: _Work, out: Calls) -> None:
    """The best few species, and the one that was called."""
    first, size = ballots.starts[read], ballots.starts[read + 1] - ballots.starts[read]
    for i in range(size):
        work.values[i] = ballots.shared[first + i] - ballots.species[first + i] / work.by_node.size
        work.items[i] = first + i
    sort_falling(work.values, work.items, size)
    count = out.starts[read]
    for entry in work.items[:size]:
        out.species[count], out.shared[count] = ballots.species[entry], ballots.shared[entry]
        listed = ballots.shared[entry] >= ballots.shared[work.items[min(size, LISTED) - 1]]
        count += listed | (ballots.species[entry] == out.nodes[read])
    out.starts[read + 1] = count


@kernel
def _vote(runs: Runs, election: Election, work: _Work, ballots: Ballots, out: Calls) -> None:
    """runs.starts has a row for each shard."""
    for read in range(out.nodes.size):
        size = _gather(runs, read, out.totals[read], election.bar, work)
        _chain(runs, size, election.theta, work, ballots, read)
        _elect(ballots, read, election, out)
        _list(ballots, read, work, out)


def vote(keys: I64, scores: Sequence[Runs], election: Election) -> tuple[Calls, Ballots]:
    """The calls from all shards' runs. `keys` are the starts of the reads' keys."""
    if len(scores) == 1:
        runs = Runs(scores[0].starts[None], *scores[0][1:6])
    else:
        firsts = starts_of([each.species.size for each in scores])[:-1, None]
        starts = np.stack([each.starts for each in scores]) + firsts
        runs = Runs(starts, *map(np.concatenate, zip(*(each[1:6] for each in scores), strict=True)))
    reads, room = keys.size - 1, runs.species.size
    species, shared, votes = np.empty((3, room), np.int32)
    ballots = Ballots(np.zeros_like(keys), species, shared, votes, np.empty(room), np.empty(reads))
    species, shared = np.empty((2, room), np.int32)
    nodes, totals = np.empty(reads, np.int32), np.diff(keys).astype(np.int32)
    calls = Calls(nodes, totals, np.empty(reads), np.zeros_like(keys), species, shared)
    work = _Work.of(np.diff(runs.starts).sum(axis=0), election.parents.size)
    _vote(runs, election, work, ballots, calls)
    listed = calls.starts[-1]
    return calls._replace(species=species[:listed], shared=shared[:listed]), ballots


@kernel
def _take_held(runs: Runs, keys: I64, calls: Calls, held: U32) -> None:
    for read in range(keys.size - 1):
        best = calls.starts[read]
        for run in range(runs.starts[read], runs.starts[read + 1]):
            if best < calls.starts[read + 1] and runs.species[run] == calls.species[best]:
                for word in range(first_word(keys, read), first_word(keys, read + 1)):
                    held[word] = runs.held[word]


def held_by_best(keys: I64, scores: Sequence[Runs], calls: Calls) -> U32:
    """Each read's words from the shard of its first candidate."""
    if len(scores) == 1:
        return scores[0].held
    held = np.zeros_like(scores[0].held)
    for runs in scores:
        _take_held(runs, keys, calls, held)
    return held
