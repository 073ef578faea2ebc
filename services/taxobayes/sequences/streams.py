"""The decompressed content of a file, a pipe or standard input."""

import contextlib
import io
from pathlib import Path
from typing import Any, BinaryIO, cast

from xopen import xopen

from taxobayes.core.reading import reading

STDIN = Path("-")
# The empty member that ends a BGZF file (SAM specification, section 4.1.2).
_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
# pzstd begins its files with a skippable frame, which xopen does not take for Zstandard.
_PZSTD = b"\x50\x2a\x4d\x18"


def name_of(path: Path) -> str:
    return "standard input" if path == STDIN else str(path)


class Stream(io.RawIOBase):
    """Bytes that can be looked at before they are read, even from a pipe.

    It has no `name`, so xopen goes by its content. Closing it closes `source` and `under`.
    """

    def __init__(
        self, label: str, source: Any, under: "Stream | None" = None, *, bgzf: bool = False
    ) -> None:
        self.label = label
        self.under = under
        self.position = 0
        self.tail = b""  # the last bytes taken from the source
        self._source = source
        self._bgzf, self._needs_end = bgzf, False
        # One read at a time, so that the bytes before a damaged place are not lost with it.
        self._read = getattr(source, "readinto1", source.readinto)
        self._ahead = bytearray()

    @property
    def disk_position(self) -> int:
        """How many bytes of the file itself have been read."""
        return self.position if self.under is None else self.under.disk_position

    def require_bgzf_end(self) -> None:
        """For BAM, which a killed writer leaves valid but for this. Some FASTQ never has it."""
        self._needs_end = self._bgzf

    def readable(self) -> bool:
        return True

    def peek(self, size: int) -> bytes:
        """The next `size` bytes, or all that are left."""
        while len(self._ahead) < size:
            room = memoryview(bytearray(min(size - len(self._ahead), 1 << 16)))
            if not (count := self._take(room)):
                break
            self._ahead += room[:count]
        return bytes(self._ahead[:size])

    def readinto(self, buffer: Any) -> int:
        room = memoryview(buffer)
        if self._ahead:
            count = min(len(room), len(self._ahead))
            room[:count] = self._ahead[:count]
            del self._ahead[:count]
        else:
            count = self._take(room)
        self.position += count
        return count

    def _take(self, room: memoryview) -> int:
        with reading(self.label):
            count: int = self._read(room)
            if not count and self._needs_end and self.under and self.under.tail != _BGZF_END:
                raise EOFError
        keep = len(_BGZF_END)
        self.tail = (self.tail + room[max(count - keep, 0) : count])[-keep:]
        return count

    def close(self) -> None:
        super().close()
        self._source.close()
        if self.under is not None:
            self.under.close()


def decompress(raw: Stream) -> Stream:
    """The content of a stream that may be compressed. Closing it closes `raw`."""
    with reading(raw.label), contextlib.ExitStack() as on_failure:
        on_failure.enter_context(raw)
        magic = raw.peek(4)
        # threads=0 inflates straight into the caller's buffer, and runs no outside program.
        content: object = xopen(
            cast(BinaryIO, raw), "rb", threads=0, format="zst" if magic == _PZSTD else None
        )
        on_failure.pop_all()
    if content is raw:
        return raw
    return Stream(raw.label, content, raw, bgzf=magic == _BGZF_END[:4])


def decompressed(path: Path) -> Stream:
    """Like `open_stream`, but unbuffered: a read may give fewer bytes than it was asked for."""
    with reading(name_of(path)):
        file = io.FileIO(0, closefd=False) if path == STDIN else io.FileIO(path)
    return decompress(Stream(name_of(path), file))


def open_stream(path: Path) -> io.BufferedReader:
    """The content of a plain, gzip, bzip2, xz or Zstandard file, whatever its name says."""
    return io.BufferedReader(decompressed(path), 1 << 16)
