"""Saved calls, matched again with the reads that they were made for."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import Bools
from taxobayes.core.batch import Heads
from taxobayes.core.errors import InputError
from taxobayes.core.kernels import kernel
from taxobayes.sequences.parsing import same_text

_ADVICE = "Give the files that were classified, in the same order"


@kernel
def _first_difference(one: Heads, start: int, other: Heads, other_start: int, count: int) -> int:
    """Of `count` reads from each, the first whose id or length differs, or -1."""
    for i in range(count):
        a, b = start + i, other_start + i
        same = same_text(
            one.ids,
            one.id_starts[a],
            one.id_starts[a + 1],
            other.ids,
            other.id_starts[b],
            other.id_starts[b + 1],
        )
        for mate in range(one.mates):
            same &= one.lengths[a * one.mates + mate] == other.lengths[b * one.mates + mate]
        if not same:
            return i
    return -1


def _described(heads: Heads, read: int) -> str:
    name = heads.ids[heads.id_starts[read] : heads.id_starts[read + 1]][:200].tobytes()
    lengths = "|".join(map(str, heads.lengths[read * heads.mates : (read + 1) * heads.mates]))
    return f"{name.decode(errors='replace')!r} of {lengths} bases"


class _Pending(NamedTuple):
    heads: Heads
    wanted: Bools
    start: int  # the first read that has not been asked for


class SavedCalls:
    """Hands out saved calls in step with the reads, and checks that they are the same reads."""

    def __init__(self, batches: Iterable[tuple[Heads, Bools]]) -> None:
        self._batches: Iterator[_Pending] = (_Pending(*it, 0) for it in batches if it[1].size)
        self._pending = next(self._batches, None)
        self.taken = 0

    def take(self, file: str, heads: Heads) -> Bools:
        """Whether each of the next reads is wanted."""
        wanted, done = np.empty(heads.id_starts.size - 1, np.bool_), 0
        while done < wanted.size:
            if self._pending is None:
                raise InputError(
                    f"{file}: has more reads than the {self.taken:,} classified. {_ADVICE}"
                )
            saved, calls, start = self._pending
            if saved.mates > heads.mates:
                raise InputError(f"{file}: pairs were classified. Give --mates or --interleaved")
            if saved.mates < heads.mates:
                raise InputError(f"{file}: single reads were classified, not pairs. {_ADVICE}")
            count = min(wanted.size - done, calls.size - start)
            if (i := _first_difference(heads, done, saved, start, count)) >= 0:
                raise InputError(
                    f"{file}: read {self.taken + i + 1:,} is {_described(heads, done + i)}, but "
                    f"the one classified was {_described(saved, start + i)}. {_ADVICE}"
                )
            wanted[done : done + count] = calls[start : start + count]
            done, start, self.taken = done + count, start + count, self.taken + count
            more = start < calls.size
            self._pending = _Pending(saved, calls, start) if more else next(self._batches, None)
        return wanted

    def finish(self, file: str) -> None:
        if self._pending is not None:
            raise InputError(
                f"{file}: ended after {self.taken:,} reads, but more were classified. {_ADVICE}"
            )
