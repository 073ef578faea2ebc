"""Training sequences in segments.

A segment has each slot's `lengths`, and their `bases` in chunks of whole slots, of which `firsts`
gives the first slots. A byte holds four bases, from its low bits up; `unknowns` lists each chunk's
places that are no base. `holders` counts the slots that hold each word. With those, any shard can
work out the priors of the whole version without reading other shards' sequences.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import I32, I64, U8, Bools, starts_of
from taxobayes.core.parallel import ordered_map
from taxobayes.database.segment import Segment, SegmentWriter
from taxobayes.database.snapshot import Snapshot, Source
from taxobayes.methods.rdp.words import UNKNOWN, WORDS, Coded, count_holders

CHUNK_BYTES = 1 << 20  # of codes, before they are packed

_UNPACKED = (np.arange(256)[:, None] >> [0, 2, 4, 6] & 3).astype(np.uint8).view(np.uint32).ravel()


def _packed(codes: U8) -> U8:
    fours = np.append(codes & 3, np.zeros(-codes.size % 4, np.uint8)).view("<u4")
    return np.asarray(fours | fours >> 6 | fours >> 12 | fours >> 18, np.uint8)


def write_sequences(sequences: Sequence[U8], out: SegmentWriter) -> None:
    """The codes of each slot in turn."""
    lengths = np.array([codes.size for codes in sequences], np.int64)
    firsts = np.flatnonzero(np.diff(starts_of(lengths)[:-1] // CHUNK_BYTES, prepend=-1))
    firsts, holders = np.append(firsts, lengths.size), np.zeros(WORDS, np.int32)
    for first, end in itertools.pairwise(firsts.tolist()):
        codes = np.concatenate(sequences[first:end])
        holders += count_holders(Coded.of(codes, lengths[first:end]), np.arange(end - first))
        out.append("bases", _packed(codes))
        out.append("unknowns", np.flatnonzero(codes == UNKNOWN).astype(np.uint32))
    for name, array in (("lengths", lengths), ("firsts", firsts), ("holders", holders)):
        out.append(name, array)
    out.facts["keys"] = int(np.count_nonzero(holders))


def letters_in(segment: Segment) -> int:
    return 4 * sum(segment.chunk_sizes("bases"))


class _Chunk(NamedTuple):
    segment: Segment
    number: int
    slots: I64  # what each of its slots stands for
    lengths: I64

    @property
    def room(self) -> int:
        return int(self.lengths.sum() + 3) // 4 * 4

    def unpack(self, codes: U8) -> Coded:
        packed = self.segment.chunk("bases", self.number)
        np.take(_UNPACKED, packed, out=codes.view(np.uint32), mode="wrap")  # which needs no copy
        codes[self.segment.chunk("unknowns", self.number)] = UNKNOWN
        return Coded.of(codes, self.lengths)


def _chunks(source: Source, wanted: Bools) -> Iterator[_Chunk]:
    """Those with a wanted slot."""
    lengths, firsts = source.segment.read("lengths"), source.segment.read("firsts").tolist()
    for number, (first, end) in enumerate(itertools.pairwise(firsts)):
        if wanted[first:end].any():
            yield _Chunk(source.segment, number, source.slots[first:end], lengths[first:end])


def sequences_in(sources: Sequence[Source], threads: int) -> Coded:
    """Each slot that is not left out, under the number that it stands for."""
    chunks = [chunk for source in sources for chunk in _chunks(source, source.slots >= 0)]
    edges = starts_of([chunk.room for chunk in chunks])
    count = max((chunk.slots.max() + 1 for chunk in chunks), default=0)
    found = Coded(np.empty(edges[-1], np.uint8), *np.zeros((2, count), np.int64))

    def unpack(i: int) -> Coded:
        return chunks[i].unpack(found.codes[edges[i] : edges[i + 1]])

    for i, own in enumerate(ordered_map(unpack, range(len(chunks)), threads)):
        kept = chunks[i].slots >= 0
        found.starts[chunks[i].slots[kept]] = edges[i] + own.starts[kept]
        found.ends[chunks[i].slots[kept]] = edges[i] + own.ends[kept]
    return found


def holders_in(snapshot: Snapshot) -> I32:
    """For each word, how many of a version's sequences hold it, on all its shards."""
    holders = np.zeros(WORDS, np.int32)
    for source in snapshot.sources:
        holders += source.segment.read("holders")
        for chunk in _chunks(source, source.slots < 0):
            own = chunk.unpack(np.empty(chunk.room, np.uint8))
            holders -= count_holders(own, np.flatnonzero(chunk.slots < 0))
    return holders
