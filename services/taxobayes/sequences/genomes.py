"""Reference sequences from FASTA files."""

import re
from collections.abc import Generator, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from taxobayes.core.arrays import end_to_end
from taxobayes.core.batch import ReadBatch
from taxobayes.core.errors import InputError
from taxobayes.core.reading import reading
from taxobayes.sequences.chunks import PADDING, START, Chunk, cut_stream
from taxobayes.sequences.compression import decompressed, quick_content
from taxobayes.sequences.fastx import TextCutter, first_letter
from taxobayes.sequences.parsing import parse
from taxobayes.sequences.streams import Pieces, Stream

Spans = Sequence[tuple[int, int]]

_TIDY_START = re.compile(rb">[^\r\n]*\r?\n")
_SMALL_LIMIT = 1 << 18  # bytes of text


def _spans_of(path: Path, spans: Spans) -> Generator[bytes, None, None]:
    """Byte ranges of a file, each as whole lines."""
    with path.open("rb") as file:
        for start, end in spans:
            piece = b"\n"
            file.seek(start)
            while left := end - file.tell():
                if not (piece := file.read(min(left, 1 << 20))):
                    raise InputError(f"{path}: the file became shorter while it was in use")
                yield piece
            if not piece.endswith(b"\n"):
                yield b"\n"


def read_genome(path: Path, spans: Spans = (), block_bytes: int = 4 << 20) -> Iterator[ReadBatch]:
    """The records of a FASTA file, with whole header lines for ids.

    `spans` are (start, end) byte ranges of a plain file, to read in place of all of it.
    """
    stream = Stream(str(path), Pieces(_spans_of(path, spans))) if spans else decompressed(path)
    with stream:
        if first_letter(stream, "FASTA") == b"@":
            raise InputError(f"{path}: not FASTA: it begins with '@', as files of reads do")
        for chunk in cut_stream(stream, TextCutter(stream.label, fastq=False), block_bytes):
            batch = parse([chunk], whole_headers=True)
            del chunk
            yield batch


def read_small_genomes(sources: Sequence[tuple[Path, Spans]]) -> list[ReadBatch | None]:
    """What `read_genome` gives for each, from one parse; None for one that is left to it.

    An error does not say which is at fault.
    """
    texts = []
    for path, spans in sources:
        with reading(path):
            text = b"".join(_spans_of(path, spans)) if spans else quick_content(path)
        texts.append(text + b"\n" if len(text) < _SMALL_LIMIT and _TIDY_START.match(text) else b"")
    padded, starts = end_to_end([*texts, bytes(PADDING)])
    frames = TextCutter("", fastq=False)(padded[:-PADDING], True).frames
    records = parse([Chunk("", padded, frames, 0)], whole_headers=True)
    edges = np.searchsorted(frames[:, START], starts[:-1]).tolist()
    return [records.part(first, end) if end > first else None for first, end in pairwise(edges)]
