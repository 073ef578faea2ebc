"""SAM, BAM and CRAM, all brought to one form: BAM records with mates side by side."""

import contextlib
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from taxobayes.core.arrays import U64
from taxobayes.core.errors import InputError
from taxobayes.core.files import writing
from taxobayes.sequences.bam import BamCutter, count_joined, header_size, lone_keys
from taxobayes.sequences.chunks import RECORD_LIMIT, Chunk, cut_stream
from taxobayes.sequences.collation import collated
from taxobayes.sequences.samtools import as_bam
from taxobayes.sequences.streams import Pieces, Stream

SURVEY_BYTES = 4 << 20  # how much of a file says whether it is paired, and how it is ordered
_LONE_BYTES = 8 << 20  # of lone reads' hashes in memory; more go to a temporary file


class _Layout(NamedTuple):
    paired: bool
    scattered: bool  # whether mates lie apart


def _peek_header(stream: Stream) -> bytes:
    size = 1 << 16
    while True:
        head = stream.peek(size)
        if (end := header_size(np.frombuffer(bytearray(head), np.uint8))) >= 0:
            return head[:end]
        if len(head) < size or max(size, int.from_bytes(head[4:8], "little")) >= RECORD_LIMIT:
            raise InputError(f"{stream.label}: the BAM header is damaged or cut short")
        size *= 2


def _count_apart(keys: U64) -> int:
    """How many of some reads that were taken as lone are each other's mates. Sorts their keys."""
    keys.sort()
    step = _LONE_BYTES // keys.itemsize
    parts = (keys[at : at + step + 1] for at in range(0, keys.size, step))
    return sum(int(np.count_nonzero(part[1:] ^ part[:-1] == 1)) for part in parts)


def _layout(header: bytes, stream: Stream) -> _Layout:
    """Headers often leave the order out, so the first records have a say too."""
    text = np.frombuffer(bytearray(stream.peek(SURVEY_BYTES)), np.uint8)
    pairs = BamCutter("", 2)(text, text.size < SURVEY_BYTES).frames
    joined, lone = count_joined(text, pairs), lone_keys(text, pairs)
    paired = joined + lone.size > 0
    by_position = re.match(rb"@HD[^\n]*\tSO:coordinate", header[8:]) is not None
    mostly_lone = lone.size > joined and text.size == SURVEY_BYTES
    return _Layout(paired, paired and (by_position or mostly_lone or _count_apart(lone) > 0))


def _check_lone(label: str, file: IO[bytes]) -> None:
    """Refuses a file in which two reads that were taken as lone are each other's mates."""
    size = file.tell()
    file.seek(0)
    if size > _LONE_BYTES:
        keys = np.asarray(np.memmap(file, np.uint64, "r+"))
    else:
        keys = np.frombuffer(bytearray(file.read()), np.uint64)
    if apart := _count_apart(keys):
        raise InputError(
            f"{label}: the mates of {apart:,} of its pairs lie apart, and would count twice. "
            "Bring them together with `samtools sort -n`"
        )


def alignment_chunks(
    stream: Stream, interleaved: bool, block_bytes: int
) -> Iterator[tuple[Chunk, int]]:
    """Chunks of BAM records, each with the number of frames that make a read."""
    with contextlib.ExitStack() as stack:
        if stream.peek(4) != b"BAM\1":
            stream = stack.enter_context(as_bam(stream))
        layout = _layout(stream.read(len(_peek_header(stream))) or b"", stream)
        if layout.scattered:
            stream = stack.enter_context(Stream(stream.label, Pieces(collated(stream)), stream))
        mates = 2 if layout.paired or interleaved else 1
        lone = stack.enter_context(tempfile.SpooledTemporaryFile(_LONE_BYTES))
        for chunk in cut_stream(stream, BamCutter(stream.label, mates), block_bytes):
            if mates == 2:
                with writing(Path("TMPDIR")):
                    lone.write(lone_keys(chunk.text, chunk.frames).tobytes())
                    lone.flush()
            yield chunk, mates
        _check_lone(stream.label, lone)
