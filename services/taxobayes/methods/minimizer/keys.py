"""Keys: canonical k-mers, scrambled one to one so that their leading bits are uniform."""

import numpy as np

from taxobayes.core.arrays import I64
from taxobayes.core.kernels import inline, kernel
from taxobayes.core.scores import Features

_SPARSE = 1024  # table slots for the shortest read, so that probes hardly ever collide


@inline
def key_of(code: int, k: int) -> int:
    """Odd multipliers and a shifted XOR are each invertible on 2k bits."""
    mask = (1 << 2 * k) - 1
    key = (code * 0x2545F4914F6CDD1D) & mask
    return ((key ^ (key >> k)) * 0x1B03738712FAD5C9) & mask


@kernel
def _drop_repeats(starts: I64, keys: I64, table: I64) -> None:
    """`table` holds positions in `keys`; those before the read's first are as good as empty."""
    kept = end = 0
    for read in range(starts.size - 1):
        first, start, end = kept, end, starts[read + 1]
        mask = _SPARSE - 1
        while mask < 2 * (end - start):
            mask = 2 * mask + 1
        for key in keys[start:end]:
            slot = key & mask
            while table[slot] >= first and keys[table[slot]] != key:
                slot = (slot + 1) & mask
            if table[slot] < first:
                table[slot] = kept
                keys[np.uint64(kept)] = key
                kept += 1
        starts[read + 1] = kept


def distinct(features: Features, mates: int) -> Features:
    """The set of keys of each read, from those of its mates. Overwrites its input."""
    starts = np.ascontiguousarray(features.starts[::mates])
    slots = max(_SPARSE, 1 << int(2 * np.diff(starts).max(initial=0)).bit_length())
    _drop_repeats(starts, features.keys, np.full(slots, -1, np.int64))
    return Features(starts, features.keys[: starts[-1]])


def sorted_set(keys: I64) -> I64:
    """Like `np.unique`, which is several times slower. Overwrites its input."""
    keys.sort()
    return keys[np.append(True, keys[1:] != keys[:-1])] if keys.size else keys
