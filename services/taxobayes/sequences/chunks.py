"""A stream cut into pieces that hold whole records."""

import mmap
import weakref
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import I64, U8
from taxobayes.core.errors import InputError
from taxobayes.sequences.streams import Stream

RECORD_LIMIT = 1 << 31  # bytes of one record, or of one interleaved pair
PADDING = 64  # bytes after a text that kernels may load, so that they can take 64 at once

# The columns of a frame: where a record and its sequence lines lie, and its number in the file.
START, SEQUENCE, SEQUENCE_END, END, NUMBER = range(5)
COLUMNS = 5


class Chunk(NamedTuple):
    """Records of one file: a row of `frames` for each, pointing into the padded `text`."""

    name: str
    text: U8
    frames: I64
    size: int  # bytes on disk

    def split(self, records: int) -> tuple["Chunk", "Chunk"]:
        share = self.size * records // len(self.frames)
        return (
            self._replace(frames=self.frames[:records], size=share),
            self._replace(frames=self.frames[records:], size=self.size - share),
        )


class Cut(NamedTuple):
    """The whole records at the start of some text, and what is wrong with the next, if anything."""

    frames: I64
    used: int  # bytes
    fault: InputError | None = None


# Takes the text, and whether the file ends with it.
Cutter = Callable[[U8, bool], Cut]


def record_error(name: str, number: int, problem: str) -> InputError:
    return InputError(f"{name}: record {number}: {problem}")


class _Buffers:
    """Memory that is lent out again once nothing refers to it, which saves its page faults."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._free: list[mmap.mmap] = []

    def lend(self, size: int) -> U8:
        if size != self._size:
            return np.empty(size + PADDING, np.uint8)
        memory = self._free.pop() if self._free else mmap.mmap(-1, size + PADDING, mmap.MAP_PRIVATE)
        array = np.frombuffer(memory, np.uint8)
        weakref.finalize(array, self._free.append, memory)
        return array


def _fill(stream: Stream, room: U8, filled: int) -> tuple[int, InputError | None]:
    """Reads until the room is full or the stream ends. A failure waits for the records before."""
    view = room.data
    try:
        while filled < room.size and (count := stream.readinto(view[filled:])):
            filled += count
    except InputError as error:
        return filled, error
    return filled, None


def cut_stream(stream: Stream, cut: Cutter, block_bytes: int) -> Iterator[Chunk]:
    """Chunks of about `block_bytes`, none empty. The records before a fault all come out."""
    buffers = _Buffers(block_bytes)
    rest: U8 = np.empty(0, np.uint8)
    records = reported = 0
    while True:
        size = block_bytes if 2 * rest.size <= block_bytes else min(2 * rest.size, RECORD_LIMIT)
        text = buffers.lend(size)
        text[: rest.size] = rest
        filled, damage = _fill(stream, text[:size], rest.size)
        final = filled < size and damage is None
        frames, used, fault = cut(text[:filled], final)
        rest = text[used:filled]
        if len(frames):
            records = int(frames[-1, NUMBER])
            position = stream.disk_position
            yield Chunk(stream.label, text, frames, position - reported)
            reported = position
        if failure := fault or damage:
            raise failure
        if final:
            return
        if rest.size >= RECORD_LIMIT:
            problem = f"it is over the limit of {RECORD_LIMIT:,} bytes. Split it into parts"
            raise record_error(stream.label, records + 1, problem)
