"""The batch of reads that every role takes."""

from collections.abc import Sequence
from typing import NamedTuple

from taxobayes.core.arrays import I64, U8, end_to_end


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

    @property
    def reads(self) -> int:
        return self.id_starts.size - 1
