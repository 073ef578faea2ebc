"""Reference sequences from FASTA files."""

from collections.abc import Generator, Iterator, Sequence
from pathlib import Path

from taxobayes.core.batch import ReadBatch
from taxobayes.core.errors import InputError
from taxobayes.sequences.chunks import cut_stream
from taxobayes.sequences.fastx import TextCutter, first_letter
from taxobayes.sequences.parsing import parse
from taxobayes.sequences.streams import Pieces, Stream
from taxobayes.sequences.compression import decompressed


def _spans_of(path: Path, spans: Sequence[tuple[int, int]]) -> Generator[bytes, None, None]:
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


def read_genome(
    path: Path, spans: Sequence[tuple[int, int]] = (), block_bytes: int = 4 << 20
) -> Iterator[ReadBatch]:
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
