"""The key of every valid k-mer of some sequences, repeats included."""

import numpy as np

from taxobayes.core.arrays import I32, I64, U8
from taxobayes.core.batch import ReadBatch
from taxobayes.core.kernels import kernel
from taxobayes.core.scores import Features
from taxobayes.methods.minimizer.keys import key_of
from taxobayes.methods.minimizer.lexicographic import INVALID, canonical_codes

_TILE = 2048  # k-mers


@kernel
def _collect(bases: U8, starts: I64, k: int, codes: I32, out: Features) -> None:
    count = 0
    for sequence in range(starts.size - 1):
        end = starts[sequence + 1]
        for first in range(starts[sequence], end - k + 1, _TILE):
            span = bases[first : min(first + _TILE + k - 1, end)]
            canonical_codes(span, k, codes)
            for code in codes[k - 1 : span.size]:
                out.keys[np.uint64(count)] = key_of(code, k)
                count += code != INVALID
        out.starts[sequence + 1] = count


def all_kmers(batch: ReadBatch, k: int, dtype: type = np.int64) -> Features:
    """The keys of each read, mate after mate. No k-mer spans two sequences."""
    out = Features(np.zeros_like(batch.starts), np.empty(batch.bases.size, dtype))
    _collect(batch.bases, batch.starts, k, np.empty(_TILE + k, np.int32), out)
    return Features(np.ascontiguousarray(out.starts[:: batch.mates]), out.keys[: out.starts[-1]])


def canonical_kmers(k: int) -> int:
    """How many there are. Only at an even k can a k-mer be its own reverse complement."""
    palindromes = 0 if k % 2 else 1 << k
    return ((1 << 2 * k) + palindromes) // 2
