"""Millions of short strings without a Python object for each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import I64, U8, end_to_end, starts_of
from taxobayes.core.intrinsics import copy_bytes
from taxobayes.core.kernels import kernel


class Strings(NamedTuple):
    """String i is the UTF-8 in data[starts[i]:starts[i + 1]]."""

    data: U8
    starts: I64

    @classmethod
    def of(cls, strings: Sequence[str]) -> "Strings":
        return cls(*end_to_end([string.encode() for string in strings]))

    @classmethod
    def cut(cls, data: U8, starts: I64, ends: I64) -> "Strings":
        """The pieces data[starts[i]:ends[i]]."""
        places = starts_of(ends - starts)
        pieces = cls(np.empty(places[-1], np.uint8), places)
        source = data.view()
        source.flags.writeable = False  # one compiled signature for mapped and fresh arrays
        _gather(source, starts, pieces.data, places)
        return pieces

    @classmethod
    def joined(cls, parts: Sequence["Strings"]) -> "Strings":
        lengths = np.concatenate([np.diff(part.starts) for part in parts])
        return cls(np.concatenate([part.data for part in parts]), starts_of(lengths))

    def take(self, rows: I64) -> "Strings":
        return Strings.cut(self.data, self.starts[rows], self.starts[rows + 1])

    def get(self, row: int) -> str:
        return self.data[self.starts[row] : self.starts[row + 1]].tobytes().decode(errors="replace")

    def find(self, string: str) -> I64:
        """The rows that equal `string`, whatever the case of their ASCII letters."""
        lower, upper = string.encode().lower(), string.encode().upper()
        rows = np.flatnonzero(np.diff(self.starts) == len(lower))
        for offset, (small, capital) in enumerate(zip(lower, upper, strict=True)):
            letters = self.data[self.starts[rows] + offset]
            rows = rows[(letters == small) | (letters == capital)]
        return rows


@kernel
def _gather(source: U8, starts: I64, target: U8, places: I64) -> None:
    for row in range(starts.size):
        copy_bytes(target, places[row], source, starts[row], places[row + 1] - places[row])
