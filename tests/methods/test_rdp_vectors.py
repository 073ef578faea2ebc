"""Each row intrinsic against its plain twin."""

import numpy as np
import pytest

from taxobayes.core.kernels import kernel
from taxobayes.methods.rdp.vectors import (
    GAP_SHIFT,
    LANES,
    WIDE_LANES,
    add_rows,
    add_wide_rows,
    at_most,
    expand_cells,
    sharing_bits,
    small_sums,
)


def mask_of(truths):
    return sum(1 << lane for lane, truth in enumerate(truths) if truth)


@kernel
def add_every_way(table, rows, value, narrow, wide):
    add_rows(narrow, 0, table, rows)
    add_wide_rows(wide, 0, table, rows)
    return small_sums(table, rows, value), at_most(wide, 3, value), sharing_bits(wide, 3, value)


@pytest.mark.parametrize("count", [0, 1, 7, 256, 257, 900])
@pytest.mark.parametrize("bytes_", [range(40), range(256), [255]])
def test_sums_of_rows(count, bytes_):
    rng = np.random.default_rng(count)
    table, rows = rng.choice(bytes_, 500).astype(np.uint8), rng.integers(400, size=count)
    sums = table[rows[:, None] + np.arange(WIDE_LANES)].sum(axis=0, dtype=np.int64)
    narrow, wide = np.empty(LANES, np.uint32), np.empty(WIDE_LANES, np.uint32)
    for value in (0, min(int(sums[5]), 254), 254):
        assert add_every_way(table, rows, value, narrow, wide) == (
            mask_of(sums[:LANES] <= value),
            mask_of(sums[3:][:LANES] <= value),
            mask_of(sums[3:][:LANES] & value),
        )
    assert (narrow.tolist(), wide.tolist()) == (sums[:LANES].tolist(), sums.tolist())


@kernel
def expand(out, cells, rows, more):
    expand_cells(out, cells, rows, 8, more)


def test_cells_become_rows():
    rng = np.random.default_rng(1)
    cells, rows = rng.integers(2**64, size=9, dtype="<u8"), rng.integers(9, size=20)
    more, out = rng.integers(256, size=LANES, dtype=np.uint8), np.empty(20 * LANES, np.uint8)
    expand(out, cells.view(np.uint8), rows, more)
    assert out.tolist() == [
        0 if cell >> lane & 1 else min((cell >> GAP_SHIFT) + added, 255)
        for cell in cells[rows].tolist()
        for lane, added in enumerate(more.tolist())
    ]
