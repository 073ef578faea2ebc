"""Where a read came from, given its candidates and what the sample is known to hold.

A read's *level* is the fraction of its keys that its best candidate shares, out of what sequencing
error leaves. Each candidate offers two explanations: the read is from that species, or from a
*stranger*, some other organism in the candidate's genus, family or beyond. Both are weighed by how
many reads of that level the sample is expected to get so, and by how far the candidate trails.
"""

import math
from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import F32, F64, I32
from taxobayes.core.kernels import inline, kernel
from taxobayes.core.scores import Calls
from taxobayes.taxonomy.tree import UNCLASSIFIED, Tree

LEVELS = 16
SHORT = 24  # keys; a read with no more than this often escapes error altogether
SURE = 0.65  # the least confidence of a call
_CHANCE_DECAY = math.log(10)  # each further key makes a chance match ten times rarer
_CHANCE_KEYS = 10  # beyond which it is not worth computing
_LIKELY = 0.25  # the least posterior of a species that the abundance table gives a read to


class Prior(NamedTuple):
    """Expected numbers of reads. A table has a row for each node and a column for each level."""

    own: F32  # from the species itself
    beyond: F32  # from outside the node's clade, yet matching a species in it
    strangeness: F64  # for each species, a factor on `beyond`
    steepness: F64  # for each species, how fast its odds fall as it trails
    ceiling: float  # the fraction of keys that sequencing error leaves
    chance: float  # from nothing related, for a match of no keys at all


@inline
def level_of(shared: int, total: int, ceiling: float) -> int:
    return min(int(LEVELS * shared / max(total * ceiling, min(total, SHORT))), LEVELS - 1)


@inline
def spread_of(keys: float) -> float:
    """How evidence grows with keys. Far slower than if they were independent, as neighbours are
    lost to one difference and whole genes have one history."""
    return math.sqrt(math.sqrt(keys))


@inline
def closeness(prior: Prior, species: int, shared: int, best: int) -> float:
    """How likely a read of this species is to trail another by so much, against not trailing."""
    if shared == best:
        return 1.0
    return math.exp(prior.steepness[np.uint64(species)] * (shared - best) / spread_of(best))


@inline
def _chance(prior: Prior, shared: int, total: int) -> float:
    length = max(total / SHORT, 1.0)
    keys = shared / spread_of(length) if length > 1 else shared
    return prior.chance * length * math.exp(-_CHANCE_DECAY * keys) if keys < _CHANCE_KEYS else 0.0


class _Read(NamedTuple):
    first: int  # entry in the calls
    end: int
    level: int


@inline
def _weigh(calls: Calls, read: _Read, prior: Prior, near: F64) -> tuple[int, int, float, float]:
    """Fills `near` with each candidate's closeness. Gives the candidate that explains most, the
    likeliest species, the weight of that, and the weight of all explanations."""
    lead = source = calls.species[read.first]
    most = most_own = whole = 0.0
    for i in range(np.uint64(read.first), np.uint64(read.end)):
        species, row, level = calls.species[i], np.uint64(calls.species[i]), np.uint64(read.level)
        close = near[row] = closeness(prior, species, calls.shared[i], calls.shared[read.first])
        own = close * prior.own[row, level]
        weight = own + close * prior.strangeness[row] * prior.beyond[row, level]
        whole += weight
        if weight > most:
            lead, most = species, weight
        if own > most_own:
            source, most_own = species, own
    return lead, source, most_own, whole


@inline
def _within(calls: Calls, read: _Read, prior: Prior, near: F64, node: int, end: int) -> float:
    """The weight of the explanations that lie in a clade."""
    weight, level = 0.0, np.uint64(read.level)
    for species in calls.species[read.first : read.end]:
        if node <= species < end:
            row = np.uint64(species)
            strangers = prior.beyond[row, level] - prior.beyond[np.uint64(node), level]
            weight += near[row] * (prior.own[row, level] + prior.strangeness[row] * strangers)
    return weight


class _Search(NamedTuple):
    parents: I32
    ends: I32
    voted: bool  # whether the vote's call stands
    rungs: int  # of each ladder, at most


@kernel
def _resolve(calls: Calls, prior: Prior, search: _Search, near: F64, out: Calls) -> None:
    count = 0
    for i, total in enumerate(calls.totals):
        call = likeliest = UNCLASSIFIED
        first, end = calls.starts[i], calls.starts[i + 1]
        if first < end:
            read = _Read(first, end, level_of(calls.shared[first], total, prior.ceiling))
            lead, source, own, whole = _weigh(calls, read, prior, near)
            whole += _chance(prior, calls.shared[first], total) + 1e-30
            node, last = calls.nodes[i] if search.voted else lead, count + search.rungs
            while node != UNCLASSIFIED and count < last:
                confidence = _within(calls, read, prior, near, node, search.ends[node]) / whole
                if confidence >= SURE or search.voted:
                    call, out.ladder[count] = max(call, node), confidence
                    count += 1
                node = search.parents[node] if node else UNCLASSIFIED
            below = UNCLASSIFIED < call < source < search.ends[call]
            likeliest = source if below and own > _LIKELY * whole else call
        out.nodes[i], out.likeliest[i], out.ladder_starts[i + 1] = call, likeliest, count


def resolve(calls: Calls, tree: Tree, prior: Prior, *, ladder: bool, voted: bool = False) -> Calls:
    """Each read called as the lowest taxon that it is likely enough to be from.

    Without `ladder`, gives the confidence of the call alone. If `voted`, the calls stand, and only
    get their confidences.
    """
    search = _Search(tree.parents, tree.ends, voted, tree.height if ladder else 1)
    nodes, likeliest = np.empty((2, calls.nodes.size), np.int32)
    rungs, starts = np.empty(nodes.size * search.rungs, np.float32), np.zeros_like(calls.starts)
    out = calls._replace(nodes=nodes, likeliest=likeliest, ladder_starts=starts, ladder=rungs)
    _resolve(calls, prior, search, np.empty(len(tree)), out)
    return out._replace(ladder=rungs[: starts[-1]], likeliest=likeliest[: 0 if voted else None])
