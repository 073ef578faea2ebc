"""MNBC's minimizers: the least canonical k-mer of each window of k, and of each shorter end."""

from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import I32, I64, U8, grown
from taxobayes.core.batch import ReadBatch
from taxobayes.core.intrinsics import copy_bytes
from taxobayes.core.kernels import inline, kernel
from taxobayes.core.scores import Features
from taxobayes.methods.minimizer.keys import key_of

MOST_K = 15
INVALID = np.iinfo(np.int32).max
_TILE = 2048  # windows

_CODES = np.full(256, 4, np.uint8)
_CODES[list(b"ACGTacgt")] = [0, 1, 2, 3] * 2


class _Tile(NamedTuple):
    codes: I32
    spare: I32
    valid: I64  # one number: the valid k-mers seen


@inline
def canonical_codes(bases: U8, k: int, codes: I32) -> None:
    """Sets codes[i] for the k-mer that ends at bases[i]."""
    mask = (1 << 2 * k) - 1
    forward = reverse = run = 0
    for i in range(bases.size):
        base = int(_CODES[bases[i]])
        run = run + 1 if base < 4 else 0
        forward = (forward << 2 | base & 3) & mask
        reverse = reverse >> 2 | (~base & 3) << (2 * k - 2)
        codes[i] = min(forward, reverse) if run >= k else INVALID


@inline
def _window_minima(codes: I32, spare: I32, size: int, k: int) -> None:
    """Makes each code the least of the k from it on, by doubling the width."""
    width = 1
    while width < k:
        step = min(width, k - width)
        size -= step
        copy_bytes(spare, 0, codes, step, 4 * size)
        for i in range(size):
            codes[i] = min(codes[i], spare[i])
        width += step


@inline
def _scan(bases: U8, k: int, tile: _Tile, keys: I64, count: int) -> int:
    """Appends one sequence's minimizers. Window w holds the k-mers that end at w to w + k - 1."""
    # A read too short for a full window has its prefixes only.
    windows = bases.size if bases.size >= 2 * k - 1 else bases.size - k + 1
    previous = INVALID
    for first in range(0, windows, _TILE):
        size = min(_TILE, windows - first)
        lead = min(first, k - 1)
        span = bases[first - lead : first + size + k - 1]
        canonical_codes(span, k, tile.codes)
        tile.codes[span.size : lead + size + k - 1] = INVALID
        for code in tile.codes[lead : lead + size]:
            tile.valid[0] += code != INVALID
        _window_minima(tile.codes[lead:], tile.spare, size + k - 1, k)
        for code in tile.codes[lead : lead + size]:
            keys[np.uint64(count)] = code
            count += (code != previous) & (code != INVALID)
            previous = code
    return count


@kernel
def _collect(bases: U8, starts: I64, k: int, tile: _Tile, out: Features, first: int) -> int:
    """Returns the first sequence that there was no room for."""
    for sequence in range(first, starts.size - 1):
        start, letters = out.starts[sequence], bases[starts[sequence] : starts[sequence + 1]]
        if start + letters.size > out.keys.size:
            return sequence
        end = out.starts[sequence + 1] = _scan(letters, k, tile, out.keys, start)
        for i in range(start, end):
            out.keys[i] = key_of(out.keys[i], k)
    return starts.size - 1


def minimizers(batch: ReadBatch, k: int) -> tuple[Features, int]:
    """The keys of each sequence, and how many valid k-mers the sequences of 2k - 1 or more have."""
    codes, spare = np.empty((2, _TILE + 2 * MOST_K), np.int32)
    tile = _Tile(codes, spare, np.zeros(1, np.int64))
    longest = int(np.diff(batch.starts).max(initial=0))
    out = Features(np.zeros_like(batch.starts), np.empty(batch.bases.size // 4 + longest, np.int64))
    done = 0
    while (done := _collect(batch.bases, batch.starts, k, tile, out, done)) < out.starts.size - 1:
        out = Features(out.starts, grown(out.keys, 2 * out.keys.size))
    return Features(out.starts, out.keys[: out.starts[-1]]), int(tile.valid[0])
