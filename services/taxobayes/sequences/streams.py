"""Bytes from a file, a pipe or a generator, with failures that name their source."""

import io
from collections.abc import Generator
from pathlib import Path
from typing import Any

import numpy as np

from taxobayes.core.reading import reading

STDIN = Path("-")
_TAIL_BYTES = 32


def name_of(path: Path) -> str:
    return "standard input" if path == STDIN else str(path)


def is_file(path: Path) -> bool:
    """Whether it can be read more than once, and never keeps its reader waiting."""
    # On some systems, opening /dev/stdin shares the position of a redirected file.
    return path != STDIN and path.is_file() and str(path.parent) not in ("/dev", "/dev/fd")


class Stream(io.RawIOBase):
    """Bytes that can be looked at before they are read, even from a pipe.

    It has no `name`, so xopen goes by its content. Closing it closes `source` and `under`.
    """

    def __init__(self, label: str, source: Any, under: "Stream | None" = None) -> None:
        self.label = label
        self.under = under
        self.position = 0
        self.tail = b""  # the last bytes taken from the source
        self.ended = False  # whether a read has come back empty
        self._source = source
        # One read at a time, so that the bytes before a damaged place are not lost with it.
        self._read = getattr(source, "readinto1", source.readinto)
        self._ahead = bytearray()

    @property
    def disk_position(self) -> int:
        """How many bytes of the file itself have been read."""
        return self.position if self.under is None else self.under.disk_position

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

    def unread(self, data: bytes) -> None:
        self._ahead[:0] = data
        self.position -= len(data)

    def readinto(self, buffer: Any) -> int:
        room = memoryview(buffer)
        if self._ahead:
            count = min(len(room), len(self._ahead))
            room[:count] = self._ahead[:count]
            del self._ahead[:count]
        else:
            count = self._take(room)
        self.position += count
        self.ended = not count
        return count

    def _take(self, room: memoryview) -> int:
        with reading(self.label):
            count: int = self._read(room)
            if not count:
                self._check_end()
        self.tail = (self.tail + room[max(count - _TAIL_BYTES, 0) : count])[-_TAIL_BYTES:]
        return count

    def _check_end(self) -> None:
        """Raises EOFError or OSError if the source should not have ended here."""

    def close(self) -> None:
        super().close()
        self._source.close()
        if self.under is not None:
            self.under.close()


class Pieces:
    """A source for a `Stream`: the pieces of a generator, end to end."""

    def __init__(self, pieces: Generator[bytes | memoryview, None, None]) -> None:
        self._pieces, self._left = pieces, np.empty(0, np.uint8)

    def readinto(self, room: memoryview) -> int:
        while not self._left.size:
            if (piece := next(self._pieces, None)) is None:
                return 0
            self._left = np.frombuffer(piece, np.uint8)
        count = min(len(room), self._left.size)
        np.frombuffer(room, np.uint8)[:count] = self._left[:count]  # NumPy releases the GIL
        self._left = self._left[count:]
        return count

    def close(self) -> None:
        self._pieces.close()
