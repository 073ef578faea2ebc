"""A segment: an immutable file of named arrays that indexes some genomes.

An array is written as chunks, each with a CRC-32 that is checked on every read. The file ends with
a JSON footer that lists the chunks, and the footer's length. The manifest holds the footer's hash.
"""

import contextlib
import hashlib
import json
import mmap
import os
import weakref
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from isal.isal_zlib import crc32

from taxobayes.core.arrays import I64, U8, Array, starts_of
from taxobayes.core.errors import DatabaseError
from taxobayes.core.files import replacing
from taxobayes.core.parallel import ordered_map

PADDING = 64  # readable bytes after each array in memory, for kernels that load whole vectors
_ALIGNMENT = 64  # of chunks in the file: a cache line
_HUGE_PAGE = 2 << 20
_CHUNK_LIMIT = 1 << 30  # one system call reads under 2 GB


class SegmentEntry(NamedTuple):
    """A segment as the manifest knows it."""

    name: str
    shard: int
    size: int
    digest: str


def damaged(path: Path, how: str) -> DatabaseError:
    return DatabaseError(f"{path}: {how}. Restore this file from a copy of the database.")


class SegmentWriter:
    def __init__(self, file: BinaryIO) -> None:
        self._file, self._pending, self.size = file, bytearray(), 0
        self.facts: dict[str, int] = {}
        self.arrays: dict[str, dict[str, Any]] = defaultdict(lambda: {"chunks": []})

    def append(self, name: str, chunk: Array) -> None:
        data = np.ascontiguousarray(chunk).reshape(-1).view(np.uint8).data
        self.arrays[name]["dtype"] = chunk.dtype.str
        self.arrays[name]["chunks"].append((self.size, len(data), crc32(data)))
        self._write(data)
        self._write(bytes(-self.size % _ALIGNMENT))

    def finish(self) -> str:
        """Writes the footer, and returns its hash."""
        footer = json.dumps({"facts": self.facts, "arrays": self.arrays}).encode()
        self._write(footer + len(footer).to_bytes(8, "little"))
        self._file.write(self._pending)
        return hashlib.sha256(footer).hexdigest()

    def _write(self, data: bytes | memoryview) -> None:
        """In whole huge pages, so that Linux caches the file in them and can map it so."""
        self.size += len(data)
        self._pending += data
        if whole := len(self._pending) // _HUGE_PAGE * _HUGE_PAGE:
            self._file.write(memoryview(self._pending)[:whole])
            self._pending = self._pending[whole:]


def write_segment(
    objects: Path, shard: int, serials: Sequence[int], fill: Callable[[SegmentWriter], None]
) -> SegmentEntry:
    """A new segment, whose slot i stands for the genome with serials[i]."""
    name = f"{os.urandom(12).hex()}.segment"
    with replacing(objects / name, durable=True) as file:
        writer = SegmentWriter(file)
        writer.append("serials", np.array(serials, np.int64))
        fill(writer)
        digest = writer.finish()
    return SegmentEntry(name, shard, writer.size, digest)


class Segment:
    """An open segment. It stays readable if its file is deleted."""

    def __init__(self, objects: Path, entry: SegmentEntry) -> None:
        self.entry, self.path = entry, objects / entry.name
        self._file = os.open(self.path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._file)
        if (size := os.fstat(self._file).st_size) != entry.size:
            raise damaged(self.path, f"has {size} bytes, but should have {entry.size}")
        length = int.from_bytes(os.pread(self._file, 8, size - 8), "little")
        fits = length <= min(size - 8, _CHUNK_LIMIT)
        footer = os.pread(self._file, length, size - 8 - length) if fits else b""
        if hashlib.sha256(footer).hexdigest() != entry.digest:
            raise damaged(self.path, "its footer is damaged")
        contents = json.loads(footer)
        self.facts: dict[str, int] = contents["facts"]
        self._arrays: dict[str, dict[str, Any]] = contents["arrays"]
        self.serials: I64 = self.read("serials")

    @property
    def held_path(self) -> Path:
        """Leads this process to the file while it is open here, even if an update deletes it."""
        return Path(f"/proc/self/fd/{self._file}")

    def chunk_sizes(self, name: str) -> list[int]:
        """In bytes."""
        return [size for _, size, _ in self._arrays[name]["chunks"]]

    def chunk(self, name: str, index: int) -> Array:
        size = self._arrays[name]["chunks"][index][1]
        data: U8 = np.empty(size + PADDING, np.uint8)[:size]
        self._fill(data, name, index)
        return data.view(self._dtype(name))

    def read(self, name: str, threads: int = 1) -> Array:
        """A copy of a whole array."""
        starts = starts_of(self.chunk_sizes(name))
        data: U8 = np.empty(starts[-1] + PADDING, np.uint8)[: starts[-1]]
        self._each(name, lambda i: self._fill(data[starts[i] : starts[i + 1]], name, i), threads)
        return data.view(self._dtype(name))

    def map(self, name: str, threads: int) -> tuple[U8, I64]:
        """The whole file, mapped, and where in it each of an array's chunks starts."""
        mapping = mmap.mmap(self._file, 0, access=mmap.ACCESS_READ)
        with contextlib.suppress(AttributeError, OSError):  # only advice, and only for Linux
            mapping.madvise(mmap.MADV_HUGEPAGE)
        data, chunks = np.frombuffer(mapping, np.uint8), self._arrays[name]["chunks"]
        self._each(name, lambda i: self._check(data[chunks[i][0] :], name, i), threads)
        return data, np.array([offset for offset, _, _ in chunks], np.int64)

    def _dtype(self, name: str) -> str:
        return str(self._arrays[name]["dtype"])

    def _each(self, name: str, work: Callable[[int], None], threads: int) -> None:
        """Gives each thread one stretch of an array's chunks."""
        stretches = np.array_split(np.arange(len(self._arrays[name]["chunks"])), threads)
        list(ordered_map(lambda stretch: list(map(work, stretch)), stretches, threads))

    def verify(self) -> None:
        for name, array in self._arrays.items():
            for index, (offset, size, _) in enumerate(array["chunks"]):
                self.chunk(name, index)
                if any(os.pread(self._file, -size % _ALIGNMENT, offset + size)):
                    raise damaged(self.path, f"the padding at byte {offset + size} is damaged")

    def _fill(self, target: U8, name: str, index: int) -> None:
        offset, size, _ = self._arrays[name]["chunks"][index]
        try:
            for at in range(0, size, _CHUNK_LIMIT):
                os.preadv(self._file, [target[at : at + _CHUNK_LIMIT].data], offset + at)
        except OSError as error:
            raise damaged(self.path, f"cannot be read: {error.strerror}") from error
        self._check(target, name, index)

    def _check(self, data: U8, name: str, index: int) -> None:
        offset, size, checksum = self._arrays[name]["chunks"][index]
        if crc32(data[:size].data) != checksum:
            raise damaged(self.path, f"the checksum of bytes {offset} to {offset + size} is wrong")
