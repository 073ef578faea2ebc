"""SAM, BAM and CRAM, all brought to one form: BAM records with mates side by side."""

import contextlib
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from taxobayes.core.errors import InputError
from taxobayes.core.files import writing
from taxobayes.sequences.bam import BamCutter, header_size, lone_keys, survey
from taxobayes.sequences.chunks import RECORD_LIMIT, Chunk, cut_stream
from taxobayes.sequences.samtools import through_samtools
from taxobayes.sequences.streams import Stream

SURVEY_BYTES = 4 << 20  # how much of a file says whether it is paired, and how it is ordered
_LONE_BYTES = 8 << 20  # of lone reads' hashes in memory; more go to a temporary file
_TO_BAM = ("view", "--no-PG", "-u", "-")
_COLLATE = ("collate", "--no-PG", "-u", "-O", "-n", "128", "-")


class _Layout(NamedTuple):
    paired: bool
    scattered: bool  # whether mates lie apart


def _peek_header(stream: Stream) -> bytes:
    size = 1 << 16
    while True:
        head = stream.peek(size)
        if (end := header_size(np.frombuffer(bytearray(head), np.uint8))) >= 0:
            return head[:end]
        if len(head) < size or size >= RECORD_LIMIT:
            raise InputError(f"{stream.label}: the BAM header is damaged or cut short")
        size *= 2


def _layout(stream: Stream) -> _Layout:
    """Headers often leave the order out, so the first records have a say too."""
    header = _peek_header(stream)
    records = bytearray(stream.peek(len(header) + SURVEY_BYTES)[len(header) :])
    pairs, lone = survey(np.frombuffer(records, np.uint8))
    paired = bool(pairs or lone)
    by_position = re.match(rb"@HD[^\n]*\tSO:coordinate", header[8:]) is not None
    mostly_lone = len(lone) > pairs and len(records) == SURVEY_BYTES
    return _Layout(paired, paired and (by_position or mostly_lone or len(set(lone)) < len(lone)))


def _check_lone(label: str, file: IO[bytes]) -> None:
    """Refuses a file in which two reads that were taken as lone are each other's mates."""
    size = file.tell()
    file.seek(0)
    if size > _LONE_BYTES:
        keys = np.asarray(np.memmap(file, np.uint64, "r+"))
    else:
        keys = np.frombuffer(bytearray(file.read()), np.uint64)
    keys.sort()
    step = _LONE_BYTES // keys.itemsize
    parts = (keys[at : at + step + 1] for at in range(0, keys.size, step))
    if apart := sum(np.count_nonzero(part[1:] ^ part[:-1] == 1) for part in parts):
        raise InputError(
            f"{label}: the mates of {apart:,} of its pairs lie apart, and would count twice. "
            "Bring them together with `samtools sort -n`"
        )


def alignment_chunks(
    stream: Stream, interleaved: bool, block_bytes: int
) -> Iterator[tuple[Chunk, int]]:
    """Chunks of BAM records, each with the number of frames that make a read."""
    with contextlib.ExitStack() as stack:
        if stream.peek(4) == b"BAM\1":
            stream.require_bgzf_end()
        else:
            stream = stack.enter_context(through_samtools(stream, *_TO_BAM))
        layout = _layout(stream)
        if layout.scattered:
            stream = stack.enter_context(through_samtools(stream, *_COLLATE))
        stream.read(len(_peek_header(stream)))
        mates = 2 if layout.paired or interleaved else 1
        lone = stack.enter_context(tempfile.SpooledTemporaryFile(_LONE_BYTES))
        for chunk in cut_stream(stream, BamCutter(stream.label, mates), block_bytes):
            if mates == 2:
                with writing(Path("TMPDIR")):
                    lone.write(lone_keys(chunk).tobytes())
                    lone.flush()
            yield chunk, mates
        _check_lone(stream.label, lone)
