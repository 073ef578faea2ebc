"""The batch of reads that every role takes."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import I64, U8, Bools, end_to_end, starts_of
from taxobayes.core.errors import UsageError


class Heads(NamedTuple):
    """What the outputs need of a batch once its bases are gone."""

    ids: U8
    id_starts: I64
    lengths: I64  # for each mate of each read
    mates: int


class ReadBatch(NamedTuple):
    """Reads laid end to end, as the letters that the file held.

    Sequence j is bases[starts[j]:starts[j + 1]]. Read i is made of the `mates` sequences from
    i * mates on, and its id is ids[id_starts[i]:id_starts[i + 1]]. Both offset arrays begin at 0
    and end at their array's size.
    """

    bases: U8
    starts: I64
    ids: U8
    id_starts: I64
    mates: int

    @classmethod
    def of(cls, ids: Sequence[bytes], sequences: Sequence[bytes], mates: int = 1) -> "ReadBatch":
        return cls(*end_to_end(sequences), *end_to_end(ids), mates)

    @classmethod
    def unnamed(
        cls, sequences: Sequence[str | bytes], mates: Sequence[str | bytes] | None = None
    ) -> "ReadBatch":
        """Reads as a Python program gives them."""
        if isinstance(sequences, str | bytes) or (
            mates is not None and len(mates) != len(sequences)
        ):
            raise UsageError("give a list of sequences and, for pairs, as long a list of mates")
        columns = [sequences] if mates is None else [sequences, mates]
        reads = (it for read in zip(*columns, strict=True) for it in read)
        letters = [read.encode() if isinstance(read, str) else read for read in reads]
        return cls.of([b""] * len(sequences), letters, len(columns))

    @property
    def reads(self) -> int:
        return self.id_starts.size - 1

    def heads(self) -> Heads:
        return Heads(self.ids, self.id_starts, np.diff(self.starts), self.mates)

    def parts(self, size: int) -> Iterator["ReadBatch"]:
        """The reads in batches that stand for about `size` bytes of text, or one longer read."""
        overhead = 4  # bytes; no record is smaller
        if self.bases.size + self.ids.size + overhead * self.reads <= size:
            yield from [self] if self.reads else []
            return
        before = self.starts[:: self.mates] + self.id_starts + overhead * np.arange(self.reads + 1)
        cuts = np.searchsorted(before, range(size, before[-1], size), "right") - 1
        for first, end in pairwise(sorted({0, *cuts.tolist(), self.reads})):
            yield self.part(first, end)

    def part(self, first: int, end: int) -> "ReadBatch":
        starts = self.starts[first * self.mates : end * self.mates + 1]
        id_starts = self.id_starts[first : end + 1]
        bases, ids = self.bases[starts[0] : starts[-1]], self.ids[id_starts[0] : id_starts[-1]]
        return ReadBatch(bases, starts - starts[0], ids, id_starts - id_starts[0], self.mates)

    def id_of(self, read: int) -> str:
        """For messages."""
        id = self.ids[self.id_starts[read] : self.id_starts[read + 1]]
        return id[:100].tobytes().decode(errors="replace")

    def select(self, kept: Bools) -> "ReadBatch":
        """The reads for which `kept` is true."""
        lengths, id_lengths = np.diff(self.starts), np.diff(self.id_starts)
        sequences = np.repeat(kept, self.mates)
        bases, ids = (
            self.bases[np.repeat(sequences, lengths)],
            self.ids[np.repeat(kept, id_lengths)],
        )
        starts, id_starts = starts_of(lengths[sequences]), starts_of(id_lengths[kept])
        return ReadBatch(bases, starts, ids, id_starts, self.mates)
