"""A sample's files as blocks of reads, which any thread can parse."""

import contextlib
import errno
import os
import re
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import I64, U8
from taxobayes.core.batch import ReadBatch
from taxobayes.core.errors import InputError, UsageError
from taxobayes.core.reading import reading
from taxobayes.sequences.ahead import ahead
from taxobayes.sequences.alignments import alignment_chunks
from taxobayes.sequences.bam import as_fastq
from taxobayes.sequences.chunks import Chunk, cut_stream
from taxobayes.sequences.compression import decompressed
from taxobayes.sequences.fastx import HEAD_BYTES, TextCutter, first_letter
from taxobayes.sequences.parsing import parse, record_text
from taxobayes.sequences.streams import STDIN, Stream, is_file, name_of

_FORMATS = "FASTA, FASTQ, SAM, BAM or CRAM"
# BAM, CRAM, a SAM header line, or the first five columns of a SAM record.
_ALIGNMENTS = re.compile(
    rb"BAM\x01|CRAM[\x01-\x04]|@(HD|SQ|RG|PG)\t\w\w:|@CO\t|[^@>\s]\S*\t\d+\t\S+\t\d+\t\d+\t"
)
# One program may write both mates' pipes, and would stall if either were left unread for long.
_PIPE_DEPTH = 16


class ReadFiles(NamedTuple):
    """Where one run's reads are. Path("-") is standard input."""

    reads: Path
    mates: Path | None = None
    interleaved: bool = False

    @property
    def paths(self) -> list[Path]:
        return [self.reads] if self.mates is None else [self.reads, self.mates]

    @property
    def size(self) -> int:
        """The bytes on disk; a pipe has none."""
        return sum(path.stat().st_size for path in self.paths if is_file(path))


class Block(NamedTuple):
    """One or more reads, not yet parsed."""

    chunks: tuple[Chunk, ...]  # one for each mate
    bam: bool = False

    @classmethod
    def dealt(cls, chunk: Chunk, mates: int, *, bam: bool = False) -> "Block":
        """From a chunk in which mates take turns."""
        hands = [
            chunk._replace(
                frames=np.ascontiguousarray(chunk.frames[mate::mates]),
                size=0 if mate else chunk.size,
            )
            for mate in range(mates)
        ]
        return cls(tuple(hands), bam)

    @property
    def size(self) -> int:
        """The bytes on disk that it stands for."""
        return sum(chunk.size for chunk in self.chunks)

    def parse(self) -> ReadBatch:
        return parse(self._text(qualities=False))

    def records(self) -> list[tuple[U8, I64]]:
        """For each mate, (text, starts): read i's record is text[starts[i]:starts[i + 1]].

        SAM, BAM and CRAM records come as FASTQ, in which a missing mate has no bases.
        """
        return [record_text(chunk) for chunk in self._text(qualities=True)]

    def _text(self, *, qualities: bool) -> list[Chunk]:
        return [as_fastq(c, qualities=qualities) if self.bam else c for c in self.chunks]


def _holds_alignments(stream: Stream, *, mate_file: bool) -> bool:
    found = _ALIGNMENTS.match(stream.peek(HEAD_BYTES)) is not None
    if found and mate_file:
        raise InputError(f"{stream.label}: SAM, BAM and CRAM hold both mates. Give one file alone")
    return found


def _check_layout(files: ReadFiles) -> None:
    if files.mates is not None and files.interleaved:
        raise UsageError("reads are either interleaved or in two mate files, not both")
    if files.reads == files.mates == STDIN:
        raise UsageError("only one mate file can be standard input. Are the reads interleaved?")


def check_readable(files: ReadFiles) -> None:
    """Refuses what is missing or plainly holds no reads. Pipes are not opened."""
    _check_layout(files)
    named = [path for path in files.paths if path != STDIN]
    for path in named:
        with reading(str(path)):
            path.stat()
            if path.is_dir():
                raise OSError(errno.EISDIR, "it is a folder")
            if not os.access(path, os.R_OK):
                raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        if is_file(path):
            with decompressed(path) as stream:
                if not _holds_alignments(stream, mate_file=files.mates is not None):
                    first_letter(stream, _FORMATS)
    if len(named) == 2 and named[0].is_file() and named[0].samefile(named[1]):
        raise InputError(f"{named[1]}: the same file is given for both mates")


def _text_chunks(stream: Stream, group: int, block_bytes: int) -> Iterator[Chunk]:
    fastq = first_letter(stream, _FORMATS) == b"@"
    return cut_stream(stream, TextCutter(stream.label, fastq=fastq, group=group), block_bytes)


def _one_file(files: ReadFiles, block_bytes: int, threads: int) -> Generator[Block, None, None]:
    with decompressed(files.reads, threads) as stream:
        if _holds_alignments(stream, mate_file=False):
            for chunk, mates in alignment_chunks(stream, files.interleaved, block_bytes):
                yield Block.dealt(chunk, mates, bam=True)
        else:
            mates = 2 if files.interleaved else 1
            for chunk in _text_chunks(stream, mates, block_bytes):
                yield Block.dealt(chunk, mates)


def _mate_file(path: Path, block_bytes: int, threads: int) -> Generator[Chunk, None, None]:
    with decompressed(path, threads) as stream:
        _holds_alignments(stream, mate_file=True)
        yield from _text_chunks(stream, 1, block_bytes)


def _in_step(paths: list[Path], sources: list[Iterator[Chunk]]) -> Iterator[Block]:
    """Equal numbers of records from two files. No text is copied to even them out."""
    pairs = 0
    first, second = (next(source, None) for source in sources)
    while first is not None and second is not None:
        count = min(len(first.frames), len(second.frames))
        (one, first), (two, second) = first.split(count), second.split(count)
        yield Block((one, two))
        pairs += count
        first = first if len(first.frames) else next(sources[0], None)
        second = second if len(second.frames) else next(sources[1], None)
    if first is not None or second is not None:
        short, long = map(name_of, paths if first is None else reversed(paths))
        raise InputError(
            f"{short}: ended after {pairs} reads, but {long} has more. Were both copied in full?"
        )


def read_blocks(
    files: ReadFiles, block_bytes: int = 4 << 20, threads: int = 1
) -> Generator[Block, None, None]:
    """Blocks of about `block_bytes` of text, in input order. An empty file gives none.

    Each file is read on a thread of its own. `threads` is how many will work on the blocks.
    """
    _check_layout(files)
    piped = not all(map(is_file, files.paths))
    if files.mates is None:
        blocks = _one_file(files, block_bytes, threads)
        with ahead(blocks, 2, may_stall=piped) as ready:
            yield from ready
        return
    depth, share = _PIPE_DEPTH if piped else 2, (block_bytes + 1) // 2
    threads = 1 if piped else threads
    with contextlib.ExitStack() as stack:
        sources = [
            stack.enter_context(ahead(_mate_file(path, share, threads), depth, may_stall=piped))
            for path in files.paths
        ]
        yield from _in_step(files.paths, sources)
