"""Training sequences in segments.

A segment has each slot's `lengths`; their `codes` in chunks of whole slots, of which `firsts` gives
the first slots; and the `holders` of each word among all its slots. With those, any shard can work
out the priors of the whole version without reading other shards' sequences.
"""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from taxobayes.core.arrays import I32, I64, U8, Bools, starts_of
from taxobayes.core.batch import ReadBatch
from taxobayes.database.segment import Segment, SegmentWriter
from taxobayes.database.snapshot import Snapshot, Source
from taxobayes.methods.rdp.words import LETTERS, WORDS, Coded, count_holders

CHUNK_BYTES = 1 << 20


def write_sequences(sequences: Sequence[U8], out: SegmentWriter) -> None:
    """The codes of each slot in turn."""
    lengths = np.array([codes.size for codes in sequences], np.int64)
    firsts = np.flatnonzero(np.diff(starts_of(lengths)[:-1] // CHUNK_BYTES, prepend=-1))
    firsts, holders = np.append(firsts, lengths.size), np.zeros(WORDS, np.int32)
    for first, end in itertools.pairwise(firsts.tolist()):
        chunk = Coded(np.concatenate(sequences[first:end]), starts_of(lengths[first:end]))
        holders += count_holders(chunk, np.arange(end - first))
        out.append("codes", chunk.codes)
    for name, array in (("lengths", lengths), ("firsts", firsts), ("holders", holders)):
        out.append(name, array)
    out.facts["keys"] = int(np.count_nonzero(holders))


def _chunks(segment: Segment, wanted: Bools) -> Iterator[tuple[int, Coded, I64]]:
    """For each chunk with a wanted slot: its first slot, its sequences, and which are wanted."""
    lengths, firsts = segment.read("lengths"), segment.read("firsts").tolist()
    for index, (first, end) in enumerate(itertools.pairwise(firsts)):
        if (chosen := np.flatnonzero(wanted[first:end])).size:
            yield first, Coded(segment.chunk("codes", index), starts_of(lengths[first:end])), chosen


def sequences_in(sources: Sequence[Source]) -> dict[int, U8]:
    """The codes of each slot that is not left out, under the number that it stands for."""
    found = {}
    for segment, numbers in sources:
        for first, (codes, starts), chosen in _chunks(segment, numbers >= 0):
            columns = numbers[first + chosen], starts[chosen], starts[chosen + 1]
            for number, start, end in zip(*(it.tolist() for it in columns), strict=True):
                found[number] = codes[start:end]
    return found


def holders_in(snapshot: Snapshot) -> I32:
    """For each word, how many of a version's sequences hold it, on all its shards."""
    holders = np.zeros(WORDS, np.int32)
    for segment, rows in snapshot.sources:
        holders += segment.read("holders")
        for _, chunk, gone in _chunks(segment, rows < 0):
            holders -= count_holders(chunk, gone)
    return holders


def letters_of(codes: U8) -> bytes:
    """A stored sequence, which has no gaps, and N for each unknown base."""
    return codes[:-1].tobytes().translate(LETTERS.ljust(256))


def training_sequences(snapshot: Snapshot, rows: Sequence[int] | None = None) -> ReadBatch:
    """Some rows of the catalogue, or all, as reads under their ids."""
    genomes = snapshot.catalogue.genomes
    rows = range(len(genomes)) if rows is None else rows
    wanted = [Source(it, np.where(np.isin(own, rows), own, -1)) for it, own in snapshot.sources]
    found = sequences_in(wanted)
    return ReadBatch.of(
        [genomes[row].id.encode() for row in rows],
        [letters_of(found[row]) for row in rows],
    )
