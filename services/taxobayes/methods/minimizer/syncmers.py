"""The minimizers of the default method: open syncmers.

A k-mer is chosen if the 7-mer at its centre hashes lower than the three 7-mers on either side.
That is one k-mer in seven. The choice depends on the k-mer alone, so an error-free read shares all
its minimizers with its genome, and an error spoils only those that cover it.

The passes over whole tiles are written so that LLVM turns each into vector instructions.
"""

from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import I64, U8, U16
from taxobayes.core.batch import ReadBatch
from taxobayes.core.intrinsics import (
    copy_bytes,
    count_ones,
    equal_mask,
    load64,
    store64,
    swap_bytes,
    trailing_zeros,
)
from taxobayes.core.kernels import inline, kernel
from taxobayes.core.scores import Features
from taxobayes.methods.minimizer.keys import key_of

LEAST_K, MOST_K = 13, 27
_TILE = 2048  # bases; its arrays fit the first-level cache
_SPAN = _TILE + 64  # a tile, and the bases that its last k-mers reach
_STEP = 56  # the bits that one unaligned load is sure to hold
_BURST = 10  # few steps have more minimizers than this


class _Tile(NamedTuple):
    letters: U8
    codes: U8  # two bits for each base
    flags: U8
    forward: U8  # the four bases from each position on, the first in the high bits
    reverse: U8  # their complements, the first in the low bits
    hashes: U16


class _Packed(NamedTuple):
    """A whole batch, with no regard to where its sequences end."""

    chosen: U8  # a bit for each position: does a minimizer start here?
    forward: U8  # every fourth byte of the tiles'
    reverse: U8


@inline
def _encode(tile: _Tile) -> None:
    letters, codes, flags = tile.letters, tile.codes, tile.flags
    for i in range(_SPAN + 32):
        upper = np.uint8(letters[i] & 0xDF)
        codes[i] = ((upper >> 1) ^ (upper >> 2)) & 3
        flags[i] = (upper == 65) | (upper == 67) | (upper == 71) | (upper == 84) | (upper == 85)
    forward, reverse = tile.forward, tile.reverse
    for i in range(_SPAN):
        forward[i] = codes[i] << 6 | codes[i + 1] << 4 | codes[i + 2] << 2 | codes[i + 3]
    for i in range(_SPAN):
        reverse[i] = ~(codes[i] | codes[i + 1] << 2 | codes[i + 2] << 4 | codes[i + 3] << 6)


@inline
def _choose(tile: _Tile, k: int) -> None:
    """Leaves in `codes` whether each k-mer's centre is the least."""
    forward, reverse, hashes = tile.forward, tile.reverse, tile.hashes
    for i in range(_TILE + 32):
        ahead = np.uint16(forward[i] << 6 | forward[i + 4] >> 2)
        back = np.uint16((reverse[i] | reverse[i + 4] << 8) & 0x3FFF)
        hashes[i] = (min(ahead, back) ^ 0x1B2D) * 0x9E3B
    near, least = hashes[(k - LEAST_K) // 2 :], tile.codes
    for i in range(_TILE):
        left = min(near[i], near[i + 1], near[i + 2])
        least[i] = near[i + 3] < min(left, near[i + 4], near[i + 5], near[i + 6])


@inline
def _valid_kmers(flags: U8, start: int, k: int) -> int:
    """A bit for each of the 64 k-mers from `start` on: are all its letters bases?"""
    here, after = equal_mask(flags, start, 0), equal_mask(flags, start + 64, 0)
    spoilt = here
    if here | after:
        for shift in range(1, k):
            spoilt |= here >> np.uint64(shift) | after << np.uint64(64 - shift)
    return ~spoilt  # type: ignore[no-any-return]


@kernel
def _pack(bases: U8, k: int, tile: _Tile, packed: _Packed) -> int:
    """Returns how many positions were chosen."""
    count = 0
    for start in range(0, bases.size, _TILE):
        size = min(_SPAN, bases.size - start)
        copy_bytes(tile.letters, 0, bases, start, size)
        tile.letters[size:_SPAN] = 0
        _encode(tile)
        _choose(tile, k)
        for i in range(0, _TILE, 64):
            chosen = equal_mask(tile.codes, i, 1) & _valid_kmers(tile.flags, i, k)
            store64(packed.chosen, (start + i) >> 3, chosen)
            count += count_ones(chosen)
        for stream, quads in ((packed.forward, tile.forward), (packed.reverse, tile.reverse)):
            target, fourth = stream[start >> 2 :], quads.view(np.uint32)
            for i in range(_TILE // 4):
                target[i] = fourth[i]
    return count


@inline
def _canonical(packed: _Packed, position: int, k: int) -> int:
    shift, mask = 2 * (position & 3), (1 << 2 * k) - 1
    forward = np.int64(swap_bytes(load64(packed.forward, position >> 2))) >> (64 - 2 * k - shift)
    reverse = np.int64(load64(packed.reverse, position >> 2)) >> shift
    return min(forward & mask, reverse & mask)  # type: ignore[return-value]


@inline
def _is_simple(code: int, k: int) -> bool:
    """DUST's score for one k-mer: do its triplets form more than k - 3 equal pairs?"""
    pairs = 0
    for lag in range(1, k - 2):
        differ = code ^ (code >> 2 * lag)
        same = ~(differ | differ >> 1) & 0x5555555555555555 & ((1 << 2 * (k - lag)) - 1)
        pairs += count_ones(same & same >> 2 & same >> 4)
    return pairs > k - 3


@inline
def _positions(chosen: U8, start: int, end: int, out: I64, count: int) -> int:
    """Appends the chosen positions from `start` up to `end`, and may scribble on _BURST more.

    A loop that ended at the last of them would be mispredicted several times in each read.
    """
    for first in range(start, end, _STEP):
        bits = np.int64(load64(chosen, first >> 3)) >> (first & 7)
        bits &= (1 << min(_STEP, end - first)) - 1
        at, count = count, count + count_ones(bits)
        while bits:
            for i in range(_BURST):
                out[np.uint64(at + i)] = first + trailing_zeros(bits)
                bits &= bits - 1
            at += _BURST
    return count


@inline
def _to_keys(packed: _Packed, k: int, positions: I64) -> None:
    for i in range(positions.size):
        positions[i] = _canonical(packed, positions[i], k)
    for i in range(positions.size):
        positions[i] = key_of(positions[i], k)


@kernel
def _collect(packed: _Packed, starts: I64, k: int, out: Features) -> None:
    count = done = out.starts[0] = 0
    for sequence in range(starts.size - 1):
        end = starts[sequence + 1] - k + 1
        count = _positions(packed.chosen, starts[sequence], end, out.keys, count)
        out.starts[sequence + 1] = count
        if count - done > _TILE or sequence == starts.size - 2:  # while they are in the cache
            _to_keys(packed, k & 31, out.keys[done:count])
            done = count


@kernel
def _mask_simple(packed: _Packed, size: int, k: int) -> None:
    for first in range(0, size, 64):
        kept = left = np.int64(load64(packed.chosen, first >> 3))
        while left:
            bit = trailing_zeros(left)
            kept ^= _is_simple(_canonical(packed, first + bit, k), k) << bit
            left &= left - 1
        store64(packed.chosen, first >> 3, kept)


def syncmers(batch: ReadBatch, k: int, *, masked: bool) -> Features:
    """The keys of each sequence, in order; if `masked`, without those of low complexity."""
    size = batch.bases.size + _TILE + 64
    packed = _Packed(*(np.empty(size >> bits, np.uint8) for bits in (3, 2, 2)))
    letters, codes, flags, forward, reverse = np.zeros((5, _SPAN + 64), np.uint8)
    tile = _Tile(letters, codes, flags, forward, reverse, np.empty(_SPAN, np.uint16))
    count = _pack(batch.bases, k, tile, packed)
    if masked:
        _mask_simple(packed, batch.bases.size, k)
    out = Features(np.empty_like(batch.starts), np.empty(count + _BURST, np.int64))
    _collect(packed, batch.starts, k, out)
    return Features(out.starts, out.keys[: out.starts[-1]])
