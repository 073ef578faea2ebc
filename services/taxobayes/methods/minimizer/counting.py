"""Counts the keys that each read shares with each genome or species of a shard."""

import functools
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import I32, I64, U32, Array, grown, starts_of
from taxobayes.core.intrinsics import count_ones, equal_mask32, prefetch, trailing_zeros
from taxobayes.core.kernels import inline, kernel
from taxobayes.core.parallel import ordered_map
from taxobayes.core.scores import LANES, Features, first_word
from taxobayes.database.snapshot import Source
from taxobayes.methods.minimizer.colours import BLOCK, Colours, Palette, Renaming, joined, unions
from taxobayes.methods.minimizer.lookup import Pages, look_up


class Bar(NamedTuple):
    """What a genome or species must share with a read of r keys."""

    least: int  # this many keys,
    numerator: int  # this fraction of r, exactly,
    denominator: int
    within: int  # and the best count divided by this, unless this is 0

    @classmethod
    @functools.lru_cache
    def of(cls, least: int, mu: float, within: int) -> "Bar":
        return cls(least, *Fraction(mu).limit_denominator(10**9).as_integer_ratio(), within)


@inline
def clears(bar: Bar, shared: int, total: int, best: int) -> bool:
    near = (bar.within == 0) | (shared * bar.within >= best)
    return near & (shared >= bar.least) & (shared * bar.denominator >= total * bar.numerator)


class Hits(NamedTuple):
    """For each read, the members that clear the bar."""

    starts: I64
    members: I32
    shared: I32
    held: U32  # the keys of the member that shares most, or of the first of those


class Membership(NamedTuple):
    """Who holds each colour of a shard's segments."""

    sets: Colours
    member_of: I64  # for each element of the sets; `size` for one that does not count
    size: int
    set_of: list[Array | int]  # for each segment: each colour's set, or a number to add

    @classmethod
    def of_genomes(cls, sources: Sequence[Source], size: int, threads: int) -> "Membership":
        """The members are what the sources' slots stand for."""
        colours, slots, firsts = joined(sources, threads)
        return cls(colours, np.where(slots < 0, size, slots), size, (firsts[:-1] - 1).tolist())

    @classmethod
    def of_species(cls, sources: Sequence[Source], size: int, threads: int) -> "Membership":
        """The same where many slots stand for one member: a look-up then costs the members that
        it hits, and the sets of slots are not kept."""
        palette = Palette()
        set_of: list[Array | int] = [_renumbered(source, palette, threads) for source in sources]
        return cls(palette.colours(), np.arange(size), size, set_of)


def _renumbered(source: Source, palette: Palette, threads: int) -> Array:
    segment, renaming = source.segment, Renaming.of(source.slots)

    def renamed(chunk: int) -> tuple[Colours, I64]:
        """Its own palette keeps most of the work off the one thread that numbers them all."""
        stored = Colours(starts_of(segment.chunk("lengths", chunk)), segment.chunk("words", chunk))
        each, own = np.arange(stored.starts.size), Palette()
        numbers = own.number(unions(stored, renaming, each, each[:-1]))
        return own.colours(), numbers

    chunks = ordered_map(renamed, range(len(segment.chunk_sizes("words"))), threads)
    set_of = np.concatenate([[0], *(palette.number(sets)[numbers] for sets, numbers in chunks)])
    return set_of.astype(np.int32) if len(palette) < 1 << 31 else set_of  # fewer cache misses


class _Tally(NamedTuple):
    """For each member, and all zeros between reads."""

    masks: I64  # which of the keys in hand it holds; a key may be in several segments
    counts: I64
    in_hand: I64  # the members whose mask is set
    in_read: I64  # the members whose count is set
    log: I64  # for the read so far: a word's number, then a member with its mask


@inline
def _mark(sets: Colours, member_of: I64, which: int, keys: int, tally: _Tally, hand: int) -> int:
    for at in range(np.uint64(sets.starts[which]), np.uint64(sets.starts[which + 1])):
        block, bits = np.int64(sets.words[at] >> 16), np.int64(sets.words[at] & 0xFFFF)
        while bits:
            member = np.uint64(member_of[np.uint64(BLOCK * block + trailing_zeros(bits))])
            bits &= bits - 1
            tally.in_hand[np.uint64(hand)] = member
            hand += tally.masks[member] == 0
            tally.masks[member] |= keys
    return hand


@inline
def _settle(tally: _Tally, hand: int, seen: int, word: int, logged: int) -> int:
    for i in range(hand):
        member = np.uint64(tally.in_hand[i])
        tally.log[np.uint64(logged + 2 * i)] = word
        tally.log[np.uint64(logged + 2 * i + 1)] = tally.in_hand[i] << LANES | tally.masks[member]
        tally.in_read[np.uint64(seen)] = member
        seen += tally.counts[member] == 0
        tally.counts[member] += count_ones(tally.masks[member])
        tally.masks[member] = 0
    return seen


@inline
def _lead(tally: _Tally, seen: int, logged: int, held: U32) -> int:
    """Sets the leading member's words, and returns its count."""
    best = tally.counts[-1] = 0  # the last member is the one that does not count
    for i in range(seen):
        best = max(
            best, tally.counts[np.uint64(tally.in_read[i])] << 32 | 0xFFFFFFFF - tally.in_read[i]
        )
    leader = 0xFFFFFFFF - (best & 0xFFFFFFFF)
    for i in range(0, logged, 2):
        entry = tally.log[np.uint64(i + 1)]
        held[np.uint64(tally.log[np.uint64(i)])] |= entry * (entry >> LANES == leader)
    return best >> 32


@inline
def _emit(tally: _Tally, seen: int, total: int, best: int, bar: Bar, out: Hits, count: int) -> int:
    for i in range(seen):
        member = np.uint64(tally.in_read[i])
        out.members[np.uint64(count)], out.shared[np.uint64(count)] = member, tally.counts[member]
        count += clears(bar, tally.counts[member], total, best)
        tally.counts[member] = 0
    return count


@kernel
def _count(
    starts: I64,
    first: int,
    found: I64,
    sets: Colours,
    member_of: I64,
    bar: Bar,
    tally: _Tally,
    out: Hits,
) -> int:
    """found[s, i] is the set of key i in segment s. Returns the first read with no room."""
    for read in range(first, starts.size - 1):
        if out.starts[read] + tally.counts.size > out.members.size:
            return read
        end, word, seen, logged = starts[read + 1], first_word(starts, read), 0, 0
        for at in range(starts[read], end, LANES):
            hand = 0
            for segment in range(found.shape[0]):
                row = found[segment]
                left = ~equal_mask32(row, at, 0) & ((1 << min(LANES, end - at)) - 1)
                while left:
                    i = np.uint64(at + trailing_zeros(left))
                    same = equal_mask32(row, at, row[i]) & left
                    left ^= same
                    prefetch(sets.starts, row[i + np.uint64(2 * LANES)])
                    prefetch(sets.words, sets.starts[np.uint64(row[i + np.uint64(LANES)])])
                    hand = _mark(sets, member_of, row[i], same, tally, hand)
            if logged + 2 * hand > tally.log.size:
                return read
            seen = _settle(tally, hand, seen, word, logged)
            word, logged = word + 1, logged + 2 * hand
        total, best = end - starts[read], _lead(tally, seen, logged, out.held)
        out.starts[read + 1] = _emit(tally, seen, total, best, bar, out, out.starts[read])
    return starts.size - 1


def count_shared(features: Features, tables: Sequence[Pages], who: Membership, bar: Bar) -> Hits:
    starts, keys = features.starts, features.keys
    found = np.empty((len(tables), keys.size + 2 * LANES), np.int64)
    found[:, keys.size :] = 0
    for row, pages, set_of in zip(found, tables, who.set_of, strict=True):
        look_up(pages, keys, row, None if isinstance(set_of, int) else set_of)
        if isinstance(set_of, int) and set_of:
            row += set_of * (row > 0)
    ends, held, done = (
        np.zeros_like(starts),
        np.zeros(keys.size // LANES + starts.size, np.uint32),
        0,
    )
    members, shared = np.empty((2, 2 * starts.size + who.size), np.int32)
    while True:
        by_member = (np.zeros(who.size + extra, np.int64) for extra in (1, 1, 2, 2))
        tally = _Tally._make([*by_member, np.empty(members.size + (1 << 16), np.int64)])
        out = Hits(ends, members, shared, held)
        done = _count(starts, done, found, who.sets, who.member_of, bar, tally, out)
        if done == starts.size - 1:
            return Hits(ends, members[: ends[-1]], shared[: ends[-1]], held)
        members, shared = grown(members, 3 * members.size), grown(shared, 3 * shared.size)


@kernel
def held_fits(key_starts: I64, held: U32) -> bool:
    """Whether `held` has the words of these reads, and no bit beyond a read's keys."""
    reads = key_starts.size - 1
    if held.size <= first_word(key_starts, reads):
        return False
    stray = 0
    for read in range(reads):
        keys = key_starts[read + 1] - key_starts[read]
        word = first_word(key_starts, read) + keys // LANES
        stray |= np.int64(held[word]) >> keys % LANES
        for unused in held[word + 1 : first_word(key_starts, read + 1)]:
            stray |= unused
    return stray == 0 and held.size == first_word(key_starts, reads) + 1
