"""One shard's log-likelihoods: Σ ln(f + 1) over a read's k-mers, less M ln D.

A species' count f is pooled from its genomes at look-up, across segments. The logarithms are added
as whole numbers, so a score does not depend on the order in which the parts of f turn up.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import F64, I32, I64
from taxobayes.core.intrinsics import count_ones, prefetch, trailing_zeros
from taxobayes.core.kernels import inline, kernel
from taxobayes.core.scores import Features, Rule, Runs
from taxobayes.database.snapshot import Source
from taxobayes.methods.minimizer.colours import BLOCK, Colours, joined, whole_blocks
from taxobayes.methods.minimizer.lookup import load_shard, look_up
from taxobayes.methods.nbc.planes import planes_of
from taxobayes.methods.nbc.ranking import (
    BINS,
    LISTED,
    LISTED_NATS,
    Listing,
    bin_of,
    mass_of,
    offer,
)

_NAT = float(1 << 28)  # leaves room for a read of a billion k-mers
_LOGS = np.array([int(math.log(count + 1) * _NAT + 0.5) for count in range(1024)])
_TILE = 1 << 15  # keys looked up before they are added up, so that they stay in the cache
_AHEAD = 16  # keys between the stages of fetching a colour
_KEY, _COUNT, _SUM, _SHARED = range(4)  # the columns of a tally


class Classes(NamedTuple):
    """Species in the order of their nodes."""

    species: I32
    log_totals: F64  # ln D


class _Model(NamedTuple):
    colours: Colours
    firsts: I64  # for each segment, what to add to its colours
    members: I64  # class << 24 | bit << 16 | the members of its block with the same two
    classes: Classes


def _members(sources: Sequence[Source], classes: I64, dropped: int) -> tuple[list[Source], I64]:
    """The sources with a slot for each member, and `_Model.members`.

    `classes` has the class of each genome. A genome that is left out gets the class `dropped`.
    """
    by_member = []
    for segment, rows in sources:
        bits, slots = planes_of(segment)
        by_member.append(Source(segment, np.append(classes, dropped)[rows[slots]] << 8 | bits))
    kinds = np.concatenate([np.zeros(0, np.int64), *(whole_blocks(it.slots) for it in by_member)])
    blocks = kinds.reshape(-1, BLOCK)
    alike = sum((blocks == blocks[:, [i]]).astype(np.int64) << i for i in range(BLOCK))
    return by_member, (blocks << 16 | alike).ravel()


@inline
def _log_of(count: int) -> int:
    if count < _LOGS.size:
        return int(_LOGS[np.uint64(count)])
    return int(math.log(count + 1) * _NAT + 0.5)


@inline
def _add_colour(model: _Model, colour: int, key: int, tally: I64) -> None:
    """Raises the classes' counts of one key, and their sums by what that adds to the logarithm."""
    starts, words = model.colours
    for at in range(np.uint64(starts[np.uint64(colour)]), np.uint64(starts[np.uint64(colour + 1)])):
        block, bits = np.int64(words[at] >> 16), np.int64(words[at] & 0xFFFF)
        while bits:
            member = model.members[np.uint64(BLOCK * block + trailing_zeros(bits))]
            row = tally[np.uint64(member >> 24)]
            again = row[_KEY] == key
            before = row[_COUNT] * again
            count = before + (count_ones(bits & member) << (member >> 16 & 63))
            row[_KEY], row[_COUNT] = key, count
            row[_SUM] += _log_of(count) - _log_of(before)
            row[_SHARED] += 1 - again
            bits &= ~member


@inline
def _settle(tally: I64, kmers: int, classes: Classes, out: Listing) -> float:
    """Turns a read's tally into every class's score, clears it, and returns the best."""
    best = -math.inf
    for i in range(classes.species.size):
        score = out.scores[i] = tally[i, _SUM] / _NAT - kmers * classes.log_totals[i]
        out.shared[i] = tally[i, _SHARED]
        tally[i, _SUM] = tally[i, _SHARED] = 0
        best = max(best, score)
    return best


class _Out(NamedTuple):
    starts: I64
    listing: Listing
    masses: I64  # for each read, one for each bin from the best down
    everything: bool  # whether to list all classes, and not the best few


@inline
def _emit(scored: Listing, best: float, read: int, out: _Out) -> int:
    first = end = out.starts[read]
    top = bin_of(best)
    for i, score in enumerate(scored.scores):
        below = top - bin_of(score)
        if 0 <= below < BINS:
            out.masses[read, below] += mass_of(score)
        if out.everything:
            end = offer(scored, i, out.listing, end, end)
        elif score >= best - LISTED_NATS:
            end = offer(scored, i, out.listing, first, end)
    return end  # type: ignore[no-any-return]


@kernel
def _score(starts: I64, found: I64, model: _Model, tally: I64, scored: Listing, out: _Out) -> None:
    """found[s, i] is the colour of key starts[0] + i in segment s."""
    for read in range(starts.size - 1):
        for key in range(starts[read], starts[read + 1]):
            at = np.uint64(key - starts[0])
            for segment, first in enumerate(model.firsts):
                row = found[segment]
                prefetch(model.colours.starts, row[at + np.uint64(2 * _AHEAD)] + first)
                soon = np.uint64(row[at + np.uint64(_AHEAD)] + first)
                prefetch(model.colours.words, model.colours.starts[soon])
                if row[at]:
                    _add_colour(model, row[at] + first, key, tally)
        out.starts[read + 1] = out.starts[read]
        kmers = starts[read + 1] - starts[read]
        if kmers and scored.scores.size:
            best = _settle(tally, kmers, model.classes, scored)
            out.starts[read + 1] = _emit(scored, best, read, out)


class CountScorer:
    def __init__(
        self, sources: Sequence[Source], classes: Classes, nodes: I32, threads: int
    ) -> None:
        """`classes` are the shard's own, and `nodes` has the species of every genome."""
        self._tables = load_shard([each for each, _ in sources], threads)
        numbers = np.searchsorted(classes.species, nodes)
        by_member, members = _members(sources, numbers, classes.species.size)
        colours, _, firsts = joined(by_member, threads)
        self._model = _Model(colours, firsts[:-1] - 1, members, classes)

    def score(self, features: Features, rule: Rule) -> Runs:
        starts, species = features.starts, self._model.classes.species
        reads, each = starts.size - 1, species.size if rule.all_scores else LISTED
        ends, masses = np.zeros_like(starts), np.zeros((reads, BINS), np.int64)
        listing = Listing.of(reads * each + 1)
        tally = np.zeros((species.size + 1, 4), np.int64)
        tally[:, _KEY] = -1
        scored = Listing.of(species.size)._replace(species=species)
        cuts = np.searchsorted(starts, range(_TILE, starts[-1], _TILE)).tolist()
        for first, last in itertools.pairwise(sorted({0, *cuts, reads})):
            found = self._colours(features.keys[starts[first] : starts[last]])
            out = _Out(ends[first:], listing, masses[first:], bool(rule.all_scores))
            _score(starts[first : last + 1], found, self._model, tally, scored, out)
        listed, shared, scores = listing.first(ends[-1])
        votes = np.ones_like(listed)
        return Runs(ends, listed, votes, shared, scores, scores, masses=masses.ravel())

    def _colours(self, keys: I64) -> I64:
        found = np.empty((len(self._tables), keys.size + 2 * _AHEAD), np.int64)
        found[:, keys.size :] = 0
        for row, pages in zip(found, self._tables, strict=True):
            look_up(pages, keys, row)
        return found
