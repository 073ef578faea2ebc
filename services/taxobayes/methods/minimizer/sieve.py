"""A Bloom filter that spares most look-ups in the small segment of an update.

Such a segment holds few of a sample's keys, but to learn that a key is absent costs as much as to
find it. The sieve is small enough to stay in the CPU's cache.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import I64
from taxobayes.core.intrinsics import prefetch
from taxobayes.core.kernels import inline, kernel
from taxobayes.core.parallel import ordered_map

MOST_KEYS = 1 << 25
_KEYS_A_WORD = 16  # at most; of absent keys, 3 to 15% get through
_AHEAD = 32


@inline
def _bits_of(key: int) -> int:
    return 1 << (key & 63) | 1 << (key >> 6 & 63) | 1 << (key >> 12 & 63)


@kernel
def _insert(keys: I64, shift: int, words: I64) -> None:
    for key in keys:
        words[key >> shift] |= _bits_of(key)


@kernel
def _sift(keys: I64, shift: int, words: I64, passed: I64, places: I64) -> int:
    count = 0
    for i in range(keys.size):
        prefetch(words, keys[min(i + _AHEAD, keys.size - 1)] >> shift)
        key, bits = keys[i], _bits_of(keys[i])
        passed[np.uint64(count)], places[np.uint64(count)] = key, i
        count += words[np.uint64((key >> shift) & (words.size - 1))] & bits == bits
    return count


class Sieve(NamedTuple):
    words: I64  # a key's leading bits choose one; empty for a segment without a sieve
    shift: int

    @classmethod
    def of(
        cls, keys_of: Callable[[int], I64], pages: int, keys: int, inner_bits: int, threads: int
    ) -> "Sieve":
        """`keys_of` gives a page's keys, without their page number."""
        shift = max(inner_bits - (keys // pages // _KEYS_A_WORD).bit_length(), 0)
        words = np.zeros((pages, 1 << inner_bits - shift), np.int64)
        list(ordered_map(lambda it: _insert(keys_of(it), shift, words[it]), range(pages), threads))
        return cls(words.ravel(), shift)

    def sift(self, keys: I64) -> tuple[I64, I64]:
        """The keys that may be there, and their places among those given."""
        passed, places = np.empty((2, keys.size), np.int64)
        count = _sift(keys, self.shift, self.words, passed, places)
        return passed[:count], places[:count]


NO_SIEVE = Sieve(np.zeros(0, np.int64), 0)
