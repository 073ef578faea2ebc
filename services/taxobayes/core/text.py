"""Text written by kernels. Each step takes a position and returns the next.

A step may scribble on up to SLACK bytes beyond what it writes.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import I64, U8, end_to_end
from taxobayes.core.intrinsics import copy_bytes, load64, store64
from taxobayes.core.kernels import inline

SLACK = 16
TAB, NEWLINE, SPACE = b"\t\n "


class Texts(NamedTuple):
    """Strings to choose from."""

    data: U8
    starts: I64

    @classmethod
    def of(cls, strings: Iterable[str]) -> "Texts":
        data, starts = end_to_end([*(string.encode() for string in strings), bytes(SLACK)])
        return cls(data, starts[:-1])

    @property
    def lengths(self) -> I64:
        return np.diff(self.starts)


@inline
def put_byte(out: U8, at: int, byte: int) -> int:
    out[np.uint64(at)] = byte
    return at + 1


@inline
def put_slice(out: U8, at: int, data: U8, start: int, end: int) -> int:
    copy_bytes(out, at, data, start, end - start)
    return at + end - start


@inline
def put_text(out: U8, at: int, texts: Texts, which: int) -> int:
    start, end = texts.starts[np.uint64(which)], texts.starts[np.uint64(which + 1)]
    if end - start > SLACK:
        return put_slice(out, at, texts.data, start, end)
    store64(out, at, load64(texts.data, start))
    store64(out, at + 8, load64(texts.data, start + 8))
    return at + end - start  # type: ignore[no-any-return]


@inline
def put_number(out: U8, at: int, number: int) -> int:
    """A whole number that is not negative."""
    if number < 1000:  # without a branch on the number of digits
        digits = number // 100 | (number // 10 % 10) << 8 | (number % 10) << 16
        zeros = (number < 100) + (number < 10)
        store64(out, at, (digits | 0x303030) >> 8 * zeros)
        return at + 3 - zeros
    end, rest = at, number
    while rest:
        end, rest = end + 1, rest // 10
    for i in range(end - 1, at - 1, -1):
        out[i], number = 48 + number % 10, number // 10
    return end


@inline
def put_decimal(out: U8, at: int, value: float, places: int) -> int:
    scale = 10**places
    whole = int(abs(value))
    part = int((abs(value) - whole) * scale + 0.5)
    if value < 0:
        at = put_byte(out, at, 45)
    point = put_number(out, at, whole + part // scale)
    at = put_number(out, point, scale + part % scale)  # its leading 1 makes room for the point
    out[point] = 46
    return at
