"""A Bloom filter that spares most look-ups in the small segment of an update.

Such a segment holds few of a sample's keys, but to learn that a key is absent costs as much as to
find it. The sieve is small enough to stay in the CPU's cache.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import I64, U8
from taxobayes.core.intrinsics import equal_mask, trailing_zeros
from taxobayes.core.kernels import inline, kernel
from taxobayes.core.parallel import ordered_map

MOST_KEYS = 1 << 25
_FEW_KEYS = 1 << 22  # for more, a roomy sieve would cost more cache misses than it saves
_ROOMY, _TIGHT = 8, 16  # keys a word, at most; up to 5% or 18% of absent keys get through
_BLOCK = 1024


@inline
def _bits_of(key: int) -> int:
    return 1 << (key & 63) | 1 << (key >> 6 & 63) | 1 << (key >> 12 & 63)


@kernel
def _insert(keys: I64, shift: int, words: I64) -> None:
    for key in keys:
        words[np.uint64(key >> shift)] |= _bits_of(key)


@inline
def _test(keys: I64, shift: int, words: I64, seen: I64, flags: U8) -> None:
    """In two loops, so that the first overlaps many cache misses and the second is vectorised."""
    for i in range(keys.size):
        seen[i] = words[np.uint64((keys[i] >> (shift & 63)) & (words.size - 1))]
    for i in range(keys.size):
        flags[i] = _bits_of(keys[i]) & ~seen[i] == 0
    flags[keys.size :] = 0


@kernel
def _sift(keys: I64, shift: int, words: I64, flags: U8, passed: I64, places: I64) -> int:
    count = 0
    for first in range(0, keys.size, _BLOCK):
        _test(keys[first : first + _BLOCK], shift, words, passed[count:], flags)
        for at in range(0, _BLOCK, 64):
            bits = np.int64(equal_mask(flags, at, 1))
            while bits:
                place = np.uint64(first + at + trailing_zeros(bits))
                passed[np.uint64(count)], places[np.uint64(count)] = keys[place], place
                count, bits = count + 1, bits & (bits - 1)
    return count


class Sieve(NamedTuple):
    words: I64  # a key's leading bits choose one; empty for a segment without a sieve
    shift: int

    @classmethod
    def of(
        cls, keys_of: Callable[[int], I64], pages: int, keys: int, inner_bits: int, threads: int
    ) -> "Sieve":
        """`keys_of` gives a page's keys, without their page number."""
        crowding = _ROOMY if keys <= _FEW_KEYS else _TIGHT
        shift = max(inner_bits - (keys // pages // crowding).bit_length(), 0)
        words = np.zeros((pages, 1 << inner_bits - shift), np.int64)
        list(ordered_map(lambda it: _insert(keys_of(it), shift, words[it]), range(pages), threads))
        return cls(words.ravel(), shift)

    def sift(self, keys: I64) -> tuple[I64, I64]:
        """The keys that may be there, and their places among those given."""
        passed, places = np.empty((2, keys.size), np.int64)
        count = _sift(keys, self.shift, self.words, np.empty(_BLOCK, np.uint8), passed, places)
        return passed[:count], places[:count]


NO_SIEVE = Sieve(np.zeros(0, np.int64), 0)
