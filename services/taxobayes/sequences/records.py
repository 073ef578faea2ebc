"""Some of a block's records, as the text of another file of reads."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from xopen import xopen

from taxobayes.core.arrays import I64, U8
from taxobayes.core.intrinsics import copy_bytes
from taxobayes.core.kernels import kernel

Records = tuple[U8, I64]  # read i's record is text[starts[i]:starts[i + 1]]

_COMPRESSIONS: dict[str, Literal["gz", "bz2", "xz", "zst"]] = {
    ".gz": "gz",
    ".bz2": "bz2",
    ".xz": "xz",
    ".zst": "zst",
}


@kernel
def _gather(mates: tuple[Records, Records], count: int, reads: I64, out: U8) -> int:
    at = 0
    for read in reads:
        for mate in range(count):
            text, starts = mates[mate]
            size = starts[read + 1] - starts[read]
            copy_bytes(out, at, text, starts[read], size)
            at += size
    return at


def chosen_records(mates: Sequence[Records], reads: I64) -> memoryview:
    """The records of some reads. With two mates, they alternate."""
    out = np.empty(sum(text.size for text, _ in mates), np.uint8)
    return out[: _gather((mates[0], mates[-1]), len(mates), reads, out)].data


def compressed(text: bytes | memoryview, path: Path) -> bytes | memoryview:
    """Text compressed as the path's suffix says. Such pieces, end to end, are a valid file."""
    if (compression := _COMPRESSIONS.get(path.suffix.lower())) is None:
        return text
    piece = io.BytesIO()
    with xopen(piece, "wb", format=compression, threads=0) as file:
        file.write(text)
    return piece.getvalue()
