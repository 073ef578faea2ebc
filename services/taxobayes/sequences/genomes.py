"""Reference sequences from FASTA files."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from taxobayes.core.batch import ReadBatch
from taxobayes.core.errors import InputError
from taxobayes.core.reading import reading
from taxobayes.sequences.chunks import cut_stream
from taxobayes.sequences.fastx import TextCutter, first_letter
from taxobayes.sequences.parsing import parse
from taxobayes.sequences.streams import Stream, decompressed


class _Spans:
    """Byte ranges of a file, read one after another, each as whole lines."""

    def __init__(self, path: Path, spans: Sequence[tuple[int, int]]) -> None:
        self._path = path
        self._file = io.FileIO(path)
        self._spans = iter(spans)
        self._left = 0
        self._line_is_open = False

    def readinto(self, room: Any) -> int:
        while not self._left:
            if self._line_is_open:
                room[0], self._line_is_open = ord("\n"), False
                return 1
            if (span := next(self._spans, None)) is None:
                return 0
            self._left = span[1] - self._file.seek(span[0])
        if not (count := self._file.readinto(room[: self._left])):
            raise InputError(f"{self._path}: the file became shorter while it was in use")
        self._left -= count
        self._line_is_open = room[count - 1] != ord("\n")
        return count

    def close(self) -> None:
        self._file.close()


def read_genome(
    path: Path, spans: Sequence[tuple[int, int]] = (), block_bytes: int = 4 << 20
) -> Iterator[ReadBatch]:
    """The records of a FASTA file, with whole header lines for ids.

    `spans` are (start, end) byte ranges of a plain file, to read in place of all of it.
    """
    with reading(str(path)):
        stream = Stream(str(path), _Spans(path, spans)) if spans else decompressed(path)
    with stream:
        if first_letter(stream, "FASTA") == b"@":
            raise InputError(f"{path}: not FASTA: it begins with '@', as files of reads do")
        for chunk in cut_stream(stream, TextCutter(stream.label, fastq=False), block_bytes):
            batch = parse([chunk], whole_headers=True)
            del chunk
            yield batch
