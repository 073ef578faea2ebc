"""Colours: the sets of genomes, or of species, that hold a key.

A set is a list of 32-bit words in rising order. A word's high half numbers a block of 16 members,
and its low half has a bit for each. Strains sit side by side, so a word often stands for many.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import I64, U16, U32, grown, starts_of
from taxobayes.core.errors import DatabaseError
from taxobayes.core.intrinsics import trailing_zeros
from taxobayes.core.kernels import inline, kernel
from taxobayes.database.snapshot import Source

BLOCK = 16
MOST_MEMBERS = BLOCK << 16
_MIXED = -2


class Colours(NamedTuple):
    """Colour c is words[starts[c]:starts[c + 1]]."""

    starts: I64
    words: U32

    @property
    def count_of_sets(self) -> int:
        return self.starts.size - 1


def singletons(members: I64) -> Colours:
    words = (members // BLOCK << 16 | 1 << members % BLOCK).astype(np.uint32)
    return Colours(np.arange(members.size + 1), words)


def whole_blocks(slots: I64) -> I64:
    return np.append(slots, np.full(-slots.size % BLOCK, -1))


def joined(sources: Sequence[Source], threads: int) -> tuple[Colours, I64, I64]:
    """The colours of several segments as one list, over their slots laid end to end.

    Also gives what each of those slots stands for, and each segment's first colour.
    """
    slots = [whole_blocks(source.slots) for source in sources]
    first_slots = starts_of([each.size for each in slots])
    if first_slots[-1] > MOST_MEMBERS:
        most = f"{MOST_MEMBERS:,} genomes or, for nbc, bit planes of their counts"
        raise DatabaseError(f"a shard holds at most {most}. Use more shards.")
    lengths = [source.segment.read("lengths", threads) for source in sources]
    first_words = starts_of([each.sum() for each in lengths])
    words = np.empty(first_words[-1], np.uint32)
    for (segment, _), slot, at in zip(sources, first_slots, first_words, strict=False):
        for index in range(len(segment.chunk_sizes("words"))):
            chunk = segment.chunk("words", index)
            words[at : at + chunk.size] = chunk + np.uint32(slot // BLOCK << 16)
            at += chunk.size
    colours = Colours(starts_of(np.concatenate([[0], *lengths])), words)
    firsts = 1 + starts_of([each.size for each in lengths])
    return colours, np.concatenate([np.zeros(0, np.int64), *slots]), firsts


class Renaming(NamedTuple):
    """New numbers for members."""

    members: I64  # -1 leaves a member out
    blocks: I64  # the one new number of all a block's members, or _MIXED

    @classmethod
    def of(cls, members: I64) -> "Renaming":
        blocks = whole_blocks(members).reshape(-1, BLOCK)
        alike = (blocks == blocks[:, :1]).all(axis=1)
        return cls(blocks.ravel(), np.where(alike, blocks[:, 0], _MIXED))


class _Union(NamedTuple):
    masks: U16  # for each block
    used: I64  # a bit for each block


@inline
def _add(union: _Union, member: int) -> None:
    if member >= 0:
        union.masks[np.uint64(member >> 4)] |= 1 << (member & 15)
        union.used[np.uint64(member >> 10)] |= 1 << (member >> 4 & 63)


@inline
def _add_renamed(union: _Union, words: U32, renaming: Renaming) -> None:
    previous = -1  # the strains of one species may fill a hundred words in a row
    for word in words:
        block, bits = np.int64(word >> 16), np.int64(word & 0xFFFF)
        whole = renaming.blocks[np.uint64(block)]
        if whole == _MIXED:
            while bits:
                _add(union, renaming.members[np.uint64(BLOCK * block + trailing_zeros(bits))])
                bits &= bits - 1
        elif whole != previous:
            _add(union, whole)
            previous = whole


@inline
def _drain(union: _Union, words: U32, count: int) -> int:
    for i in range(union.used.size):
        used, union.used[i] = union.used[i], 0
        while used:
            block = 64 * i + trailing_zeros(used)
            used &= used - 1
            words[count] = block << 16 | union.masks[block]
            union.masks[block] = 0
            count += 1
    return count


@kernel
def _unite(
    colours: Colours, renaming: Renaming, groups: I64, parts: I64, union: _Union, out: Colours
) -> bool:
    """Returns whether there was room."""
    for group in range(groups.size - 1):
        if out.starts[group] + union.masks.size > out.words.size:
            return False
        for colour in parts[groups[group] : groups[group + 1]]:
            words = colours.words[colours.starts[colour] : colours.starts[colour + 1]]
            _add_renamed(union, words, renaming)
        out.starts[group + 1] = _drain(union, out.words, out.starts[group])
    return True


def unions(colours: Colours, renaming: Renaming, groups: I64, parts: I64) -> Colours:
    """For each g, the renamed members of the colours parts[groups[g]:groups[g + 1]]."""
    blocks = int(renaming.members.max(initial=0)) // BLOCK + 1
    union = _Union(np.zeros(blocks, np.uint16), np.zeros(blocks // 64 + 1, np.int64))
    room = 2 * parts.size + blocks
    while True:
        out = Colours(np.zeros_like(groups), np.empty(room, np.uint32))
        if _unite(colours, renaming, groups, parts, union, out):
            return Colours(out.starts, out.words[: out.starts[-1]])
        room *= 4


@inline
def _slot_of(words: U32, known: Colours, table: I64) -> int:
    """Where in the table a set is, or would go."""
    hashed = 0
    for word in words:
        hashed = (hashed + word) * 0x2545F4914F6CDD1D
        hashed ^= hashed >> 32
    slot = hashed & (table.size - 1)
    while table[slot] >= 0:
        other = known.words[known.starts[table[slot]] : known.starts[table[slot] + 1]]
        same = 0
        while same < min(words.size, other.size) and words[same] == other[same]:
            same += 1
        if same == words.size == other.size:
            break
        slot = (slot + 1) & (table.size - 1)
    return slot


@kernel
def _intern(
    sets: Colours, first: int, known: Colours, count: int, table: I64, ids: I64
) -> tuple[int, int]:
    """Returns the first set that there was no room for, and how many are now known."""
    for i in range(first, ids.size):
        words = sets.words[sets.starts[i] : sets.starts[i + 1]]
        slot = _slot_of(words, known, table)
        if table[slot] < 0:
            start = known.starts[count]
            if count + 1 == known.starts.size or start + words.size > known.words.size:
                return i, count
            for j in range(words.size):
                known.words[start + j] = words[j]
            known.starts[count + 1] = start + words.size
            table[slot] = count
            count += 1
        ids[i] = table[slot]
    return ids.size, count


class Palette:
    """Numbers distinct sets in the order in which they come. The empty set is 0."""

    def __init__(self) -> None:
        self._known = Colours(np.zeros(1024, np.int64), np.empty(4096, np.uint32))
        self._count = 1
        self._index()

    def __len__(self) -> int:
        return self._count

    @property
    def nbytes(self) -> int:
        return self._known.starts.nbytes + self._known.words.nbytes + self._table.nbytes

    def colours(self, first: int = 0) -> Colours:
        starts = self._known.starts[first : self._count + 1]
        return Colours(starts - starts[0], self._known.words[starts[0] : starts[-1]])

    def number(self, sets: Colours) -> I64:
        ids, done = np.empty(sets.count_of_sets, np.int64), 0
        while True:
            done, self._count = _intern(sets, done, self._known, self._count, self._table, ids)
            if done == ids.size:
                return ids
            starts, words = self._known
            if self._count + 1 < starts.size:
                self._known = Colours(starts, grown(words, 2 * words.size))
            else:
                self._known = Colours(grown(starts, 2 * starts.size), words)
                self._index()

    def _index(self) -> None:
        self._table = np.full(2 * self._known.starts.size, -1, np.int64)
        _intern(self._known, 0, self._known, 0, self._table, np.empty(self._count, np.int64))
