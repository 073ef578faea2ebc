"""Files of partial scores: one shard's answers for one sequencing run.

After a signature come PartialBatch messages, one PartialSummary, and the summary's offset. Each
message follows its length and its CRC-32. Numbers are little-endian.
"""

import os
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from google.protobuf.message import Message
from isal.isal_zlib import crc32

from taxobayes import __version__
from taxobayes.core.errors import InputError
from taxobayes.core.files import Outputs
from taxobayes.core.reading import reading
from taxobayes.rpc.v1.partial_pb2 import PartialSummary
from taxobayes.rpc.wire import parsed

SIGNATURE = b"taxobayes partial scores 1\n"
_FRAME, _OFFSET = struct.Struct("<II"), struct.Struct("<Q")


def framed(message: Message) -> bytes:
    data = message.SerializeToString()
    return _FRAME.pack(len(data), crc32(data)) + data


def write_partials(path: Path, frames: Iterable[bytes], summary: PartialSummary) -> None:
    """The summary is written last, so whatever makes the frames may add to it."""
    with Outputs() as outputs:
        outputs.open(path)
        outputs.write(path, SIGNATURE)
        end = len(SIGNATURE)
        for frame in frames:
            outputs.write(path, frame)
            end += len(frame)
            summary.batches += 1
        outputs.write(path, framed(summary) + _OFFSET.pack(end))


class PartialFile:
    """Opening reads the summary alone, which a truncated file lacks."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with reading(path), path.open("rb") as file:
            if not SIGNATURE.startswith(file.read(len(SIGNATURE))):
                raise InputError(f"{path}: is not a file that `taxobayes score` wrote")
            if (size := file.seek(0, os.SEEK_END)) < len(SIGNATURE) + _FRAME.size + _OFFSET.size:
                raise self._damaged()
            last = file.seek(size - _OFFSET.size)
            (self._end,) = _OFFSET.unpack(file.read())
            file.seek(min(self._end, last))
            self.summary = parsed(PartialSummary, self._next(file, last))
            if file.tell() != last:
                raise self._damaged()
        if self.summary.software != __version__:
            raise InputError(
                f"{path}: was written by taxobayes {self.summary.software}, and this is "
                f"{__version__}. Score and combine with one version."
            )

    def _damaged(self) -> InputError:
        return InputError(f"{self.path}: is truncated or damaged. Copy it, or score it, again.")

    def _next(self, file: BinaryIO, end: int) -> bytes:
        if end - file.tell() >= _FRAME.size:
            size, checksum = _FRAME.unpack(file.read(_FRAME.size))
            if 0 < size <= end - file.tell() and crc32(data := file.read(size)) == checksum:
                return data
        raise self._damaged()

    def batches(self) -> Iterator[bytes]:
        """Each is a PartialBatch, not yet parsed."""
        with reading(self.path), self.path.open("rb") as file:
            file.seek(len(SIGNATURE))
            for _ in range(self.summary.batches):
                yield self._next(file, self._end)
            if file.tell() != self._end:
                raise self._damaged()
