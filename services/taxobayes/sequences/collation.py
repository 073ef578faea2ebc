"""Brings together the mates of a BAM whose records lie in another order, such as by position.

Most mates lie near each other, and are joined as they pass. The others are dealt by the hash of
their name into temporary files, each of which is then joined in memory, or dealt again.
"""

import contextlib
import tempfile
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import IO

import numpy as np

from taxobayes.core.arrays import I64, U8, U64
from taxobayes.core.errors import InputError
from taxobayes.core.files import writing
from taxobayes.sequences.bam import BamCutter, awaiting_mates, bare_records, name_keys
from taxobayes.sequences.chunks import Chunk, cut_stream
from taxobayes.sequences.streams import Stream

WINDOW_BYTES = 4 << 20  # decides the order of the calls, so it must not follow any setting
PILE_BYTES = 32 << 20  # a larger pile is dealt again
_PILE_BITS = 6
_MOST_DEALS = 4


def _by_name(chunk: Chunk) -> tuple[I64, U64]:
    keys = name_keys(chunk)
    order = np.argsort(keys, kind="stable")
    return chunk.frames.take(order, axis=0), keys[order]


def _deal(text: U8, frames: I64, numbers: U64, piles: Sequence[IO[bytes]]) -> None:
    """`numbers` rise, and say which pile takes each record."""
    records, starts = bare_records(text, frames)
    edges = starts[np.searchsorted(numbers, np.arange(len(piles) + 1, dtype=np.uint64))].tolist()
    with writing(Path("TMPDIR")):
        for pile, start, end in zip(piles, edges, edges[1:], strict=False):
            pile.write(records[start:end].data)
            pile.flush()


def _chunks(stream: Stream, block_bytes: int) -> Iterator[Chunk]:
    return cut_stream(stream, BamCutter(stream.label, None), block_bytes)


def collated(stream: Stream, deals: int = 1) -> Generator[memoryview, None, None]:
    """The primary records that follow a header, without their tags, with mates side by side."""
    shift, mask = np.uint64(64 - _PILE_BITS * deals), np.uint64((1 << _PILE_BITS) - 1)
    with contextlib.ExitStack() as stack:
        piles = [
            stack.enter_context(tempfile.SpooledTemporaryFile(PILE_BYTES >> _PILE_BITS))
            for _ in range(1 << _PILE_BITS)
        ]
        for chunk in _chunks(stream, WINDOW_BYTES):
            frames, keys = _by_name(chunk)
            if not keys[0]:
                raise InputError(f"{stream.label}: its mates lie apart, and have no names to match")
            waits = awaiting_mates(chunk.text, frames)
            _deal(chunk.text, frames[waits], keys[waits] >> shift & mask, piles)
            yield bare_records(chunk.text, frames.compress(~waits, axis=0))[0].data
        for pile in piles:
            size = pile.tell()
            pile.seek(0)
            with Stream(stream.label, pile) as dealt:
                if size > PILE_BYTES and deals < _MOST_DEALS:
                    yield from collated(dealt, deals + 1)
                    continue
                for chunk in _chunks(dealt, size + 1):
                    yield bare_records(chunk.text, _by_name(chunk)[0])[0].data
