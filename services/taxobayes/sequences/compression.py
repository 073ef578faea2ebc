"""The content of a compressed file, on several threads where its format allows.

BGZF and Zstandard files are made of *members* that can be found without decompressing them.
bzip2's blocks are found by its library. An ordinary gzip or xz stream takes one thread.
"""

import contextlib
import functools
import io
import re
from collections.abc import Callable, Generator, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

from isal import igzip
from xopen import xopen

from taxobayes.core.parallel import ordered_map
from taxobayes.core.reading import reading, zstd
from taxobayes.sequences.streams import STDIN, Pieces, Stream, is_file, name_of

_Kind = Literal["gz", "zst"] | None

_STEP_BYTES = 512 << 10  # of compressed data, which a thread takes at a time
_MEMBER_LIMIT = 8 << 20  # from a larger member on, one thread does the rest
_AHEAD_LIMIT = 16 << 20  # of a step's content, which waits in memory

# A member's header up to its size, and the empty member that ends a file (SAM specification, 4.1).
_BGZF = re.compile(rb"\x1f\x8b\x08\x04.{6}\x06\0BC\x02\0(..)", re.DOTALL)
_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
# pzstd begins its files with a skippable frame, which xopen does not take for Zstandard.
_ZSTD = (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")
# What may follow a bzip2 stream: empty ones, and then the start of a first block, or nothing.
_BZIP2_NEXT = re.compile(rb"(BZh\d\x17rE8P\x90\0{4})*(BZh\d1AY&SY|\Z)")
_BZIP2_END_BITS = 80
_UNREAD = "more follows the end of a stream"


def _opened(file: Any, kind: _Kind) -> Any:
    # threads=0 inflates straight into the caller's buffer, and runs no outside program.
    return xopen(file, "rb", threads=0, format=kind)


def _whole_bgzf(data: bytes) -> int:
    """The size of the first members. No checksum covers a size, so the next header must follow."""
    whole = at = 0
    while header := _BGZF.match(data, at):
        whole, at = at, at + 1 + int.from_bytes(header[1], "little")
    return whole


def _whole_zstd(data: bytes) -> int:
    whole = 0
    with contextlib.suppress(zstd.ZstdError):
        while whole < len(data):
            whole += zstd.get_frame_size(memoryview(data)[whole:])
    return whole


def _steps(raw: Stream, whole: Callable[[bytes], int]) -> Iterator[bytes]:
    """Whole members, for as long as they can be found. The rest stays in `raw`."""
    held = b""
    while len(held) < _MEMBER_LIMIT and (more := raw.read(_STEP_BYTES)):
        held += more
        if len(held) >= _STEP_BYTES and (size := whole(held)):
            yield held[:size]
            held = held[size:]
    raw.unread(held)


def _contents(steps: Iterator[bytes], kind: _Kind, threads: int) -> Generator[bytes, None, None]:
    def begin(step: bytes) -> tuple[bytes, Any]:
        file = _opened(io.BytesIO(step), kind)
        return file.read(_AHEAD_LIMIT), file

    with contextlib.closing(ordered_map(begin, steps, threads)) as begun:
        for piece, file in begun:
            with file:
                yield piece
                while len(piece) == _AHEAD_LIMIT:
                    yield (piece := file.read(_AHEAD_LIMIT))


class _Members:
    def __init__(self, raw: Stream, kind: _Kind, threads: int) -> None:
        steps = _steps(raw, _whole_zstd if kind == "zst" else _whole_bgzf)
        self._raw, self._kind, self._pieces = raw, kind, Pieces(_contents(steps, kind, threads))
        self.close = self._pieces.close

    @functools.cached_property
    def _rest(self) -> Any:
        return _opened(self._raw, self._kind) if self._raw.peek(1) else io.BytesIO()

    def readinto(self, room: memoryview) -> int:
        count: int = self._pieces.readinto(room) or self._rest.readinto1(room)
        return count


class _Content(Stream):
    def __init__(self, raw: Stream, source: Any, *, bgzf: bool) -> None:
        super().__init__(raw.label, source, raw)
        # A killed writer leaves a BAM valid but for its end. Some FASTQ never has that.
        self._raw, self._last = raw, b""
        if bgzf and self.peek(4) == b"BAM\1":
            self._last = _BGZF_END

    def _check_end(self) -> None:
        if not self._raw.ended:  # Python's bz2 and lzma stop quietly at a damaged later stream
            raise OSError(_UNREAD)
        if not self._raw.tail.endswith(self._last):
            raise EOFError


class _Bzip2(Stream):
    """Decoded on several threads, by a library that must be able to seek."""

    def __init__(self, path: Path, threads: int) -> None:
        import indexed_bzip2

        self._path = path
        super().__init__(str(path), indexed_bzip2.open(str(path), threads))
        self._read = self._read_some

    @property
    def disk_position(self) -> int:
        bits: int = self._source.tell_compressed()
        return bits // 8

    def _read_some(self, room: memoryview) -> int:
        try:
            count: int = self._source.readinto1(room)
        except (RuntimeError, ValueError) as error:
            raise (EOFError if "End of file" in str(error) else OSError)(error) from error
        return count

    def _check_end(self) -> None:
        """The library passes over a stream whose first bytes are damaged."""
        blocks = pairwise(sorted(self._source.block_offsets().items()))
        ends = (bit + _BZIP2_END_BITS for (bit, at), (_, after) in blocks if at == after)
        with self._path.open("rb") as file:
            for bit in (0, *ends):
                file.seek((bit + 7) // 8)
                if not _BZIP2_NEXT.match(file.read(1024)):
                    raise OSError(_UNREAD)


def decompress(raw: Stream, threads: int = 1) -> Stream:
    """The content of a stream that may be compressed. Closing it closes `raw`.

    `threads` is how many will work on the content. Half as many can keep them fed.
    """
    with reading(raw.label), contextlib.ExitStack() as on_failure:
        on_failure.enter_context(raw)
        bgzf = _BGZF.match(raw.peek(len(_BGZF_END))) is not None
        kind: _Kind = "gz" if bgzf else "zst" if raw.peek(4) in _ZSTD else None
        share = (threads + 1) // 2
        source = _Members(raw, kind, share) if kind and share > 1 else _opened(raw, kind)
        content = raw if source is raw else _Content(raw, source, bgzf=bgzf)
        on_failure.pop_all()
    return content


def quick_content(path: Path) -> bytes:
    """All of a small file, inflated if it is gzip, in far fewer steps than a stream takes."""
    data = path.read_bytes()
    inflate: Callable[[bytes], bytes] = igzip.decompress
    return inflate(data) if data.startswith(b"\x1f\x8b") else data


def decompressed(path: Path, threads: int = 1) -> Stream:
    """The content of a plain, gzip, bzip2, xz or Zstandard file, whatever its name says."""
    with reading(name_of(path)):
        file = io.FileIO(0, closefd=False) if path == STDIN else io.FileIO(path)
        raw = Stream(name_of(path), file)
        if threads > 1 and raw.peek(3) == b"BZh" and is_file(path):
            raw.close()
            return _Bzip2(path, threads)
    return decompress(raw, threads)
