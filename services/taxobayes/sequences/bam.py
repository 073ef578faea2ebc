"""The records of decompressed BAM (SAM specification, section 4.2), without an object for each."""

import numpy as np

from taxobayes.core.arrays import I64, U8, U64
from taxobayes.core.intrinsics import copy_bytes, find_byte
from taxobayes.core.kernels import inline, kernel
from taxobayes.sequences.chunks import (
    COLUMNS,
    END,
    NUMBER,
    PADDING,
    SEQUENCE,
    SEQUENCE_END,
    START,
    Chunk,
    Cut,
    record_error,
)
from taxobayes.sequences.fastx import AT, LF, PLUS
from taxobayes.sequences.parsing import dotted_number, same_text, without_mate_number

# Offsets in a record, counted from its length field.
_NAME_SIZE, _CIGAR_OPERATIONS, _FLAG, _BASES, _NAME = 12, 16, 18, 20, 36
_PAIRED, _REVERSE, _FIRST, _SECOND, _NOT_PRIMARY = 0x1, 0x10, 0x40, 0x80, 0x900
# The letter of each 4-bit code, and then of its complement.
_LETTERS = np.frombuffer(b"=ACMGRSVTWYHKDBN=TGKCYSBAWRDMHVN", np.uint8)
_NO_QUALITY, _STAND_IN_QUALITY, _TOP_QUALITY, _PHRED_ZERO = 0xFF, 1, 93, 33
_DOT = ord(".")
_FNV_BASIS, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)


@inline
def _integer(text: U8, at: int, size: int) -> int:
    value = 0
    for i in range(size):
        value |= int(np.int64(text[at + i])) << 8 * i
    return value


@inline
def _flag(text: U8, start: int) -> int:
    return _integer(text, start + _FLAG, 2)


@inline
def _name_end(text: U8, start: int) -> int:
    return start + _NAME + _integer(text, start + _NAME_SIZE, 1) - 1


@kernel
def header_size(text: U8) -> int:
    """Where the first record begins, or -1 if the text ends before the header."""
    if text.size < 8:
        return -1
    at = 12 + _integer(text, 4, 4)
    if at > text.size:
        return -1
    for _ in range(_integer(text, at - 4, 4)):
        if at + 4 > text.size:
            return -1
        at += 8 + _integer(text, at, 4)
    return at if at <= text.size else -1


@kernel
def _frame(text: U8, before: int, frames: I64) -> tuple[int, int, int, int, bool]:
    """Frames primary records, numbering all records on from `before`.

    Returns the rows, the bytes used, the last number, the first paired row or -1, and whether
    it stopped at a damaged record.
    """
    at = rows = 0
    number, paired = before, -1
    while at + _NAME <= text.size:
        end = at + 4 + _integer(text, at, 4)
        bases = _integer(text, at + _BASES, 4)
        name_end = _name_end(text, at)
        sequence = name_end + 1 + 4 * _integer(text, at + _CIGAR_OPERATIONS, 2)
        qualities = sequence + (bases + 1) // 2
        if name_end < at + _NAME or qualities + bases > end:
            return rows, at, number, paired, True
        if end > text.size:
            break
        if text[name_end]:
            return rows, at, number, paired, True
        number += 1
        if not _flag(text, at) & _NOT_PRIMARY:
            if paired < 0 and _flag(text, at) & _PAIRED:
                paired = rows
            frames[rows, START], frames[rows, END], frames[rows, NUMBER] = at, end, number
            frames[rows, SEQUENCE], frames[rows, SEQUENCE_END] = sequence, qualities
            rows += 1
        at = end
    return rows, at, number, paired, False


@inline
def _stem_end(text: U8, start: int) -> int:
    """The end of a name, less a /1 or /2, or the READ of RUN.SPOT.READ if its flag agrees."""
    name, end = start + _NAME, _name_end(text, start)
    side = _flag(text, start) & (_FIRST | _SECOND)
    if side and side == _FIRST * dotted_number(text, name, end):
        return end - 2 if find_byte(text, _DOT, name, end) < end - 2 else end
    return without_mate_number(text, name, end)


@inline
def _are_mates(text: U8, one: int, two: int) -> bool:
    side = _flag(text, one) & (_FIRST | _SECOND)
    if side and side == _flag(text, two) & (_FIRST | _SECOND):
        return False
    if same_text(text, one + _NAME, _name_end(text, one), text, two + _NAME, _name_end(text, two)):
        return True
    return same_text(
        text, one + _NAME, _stem_end(text, one), text, two + _NAME, _stem_end(text, two)
    )


@kernel
def _pair(text: U8, frames: I64, final: bool, pairs: I64) -> tuple[int, int]:
    """Two rows a read: a missing mate is its partner's row with no sequence.

    Returns the rows written and the rows taken; a last row waits for its mate unless `final`.
    """
    row = to = 0
    while row + 1 < len(frames) + final:
        joined = row + 1 < len(frames) and _are_mates(
            text, frames[row, START], frames[row + 1, START]
        )
        side = int(_flag(text, frames[row, START]) & (_FIRST | _SECOND) == _SECOND)
        for column in range(COLUMNS):
            pairs[to + side, column] = frames[row, column]
            pairs[to + 1 - side, column] = frames[row + joined, column]
        if not joined:
            pairs[to + 1 - side, SEQUENCE_END] = frames[row, SEQUENCE]
        row += 1 + joined
        to += 2
    return to, row


class BamCutter:
    """Cuts the records that follow the header. With `mates` = 2, a read takes two frames."""

    def __init__(self, name: str, mates: int) -> None:
        self._name, self._mates = name, mates
        self._records = 0

    def __call__(self, text: U8, final: bool) -> Cut:
        frames = np.empty((text.size // _NAME + 1, COLUMNS), np.int64)
        rows, used, self._records, paired, damaged = _frame(text, self._records, frames)
        frames, fault = frames[:rows], None
        if damaged or (final and used < text.size):
            problem = "it is damaged" if damaged else "the file ends inside this record"
            fault = record_error(self._name, self._records + 1, problem)
        if self._mates == 1:
            if paired >= 0:
                problem = "it is paired, but the file begins with single reads. Use --interleaved"
                fault = record_error(self._name, frames[paired, NUMBER], problem)
                frames = frames[:paired]
            return Cut(frames, used, fault)
        pairs = np.empty((2 * rows, COLUMNS), np.int64)
        written, taken = _pair(text, frames, final and fault is None, pairs)
        if taken < rows:
            used, self._records = int(frames[taken, START]), int(frames[taken, NUMBER]) - 1
        return Cut(pairs[:written], used, fault)


def survey(text: U8) -> tuple[int, list[bytes]]:
    """How many pairs lie side by side, and the names of the paired reads that do not."""
    pairs = BamCutter("", 2)(text, False).frames
    one, two = pairs[0::2, START], pairs[1::2, START]
    flagged = text[one + _FLAG] & _PAIRED != 0
    lone = one[flagged & (one == two)].tolist()
    names = [text[at + _NAME : at + _NAME + int(text[at + _NAME_SIZE])].tobytes() for at in lone]
    return int(np.count_nonzero(flagged & (one != two))), names


@kernel
def _hash_lone(text: U8, pairs: I64, keys: U64) -> int:
    count = 0
    for row in range(0, len(pairs), 2):
        start = pairs[row, START]
        if start == pairs[row + 1, START] and _flag(text, start) & _PAIRED:
            key = _FNV_BASIS
            for at in range(start + _NAME, _stem_end(text, start)):
                key = (key ^ np.uint64(text[at])) * _FNV_PRIME
            keys[count] = key << np.uint64(1) | np.uint64(_flag(text, start) & _SECOND != 0)
            count += 1
    return count


def lone_keys(chunk: Chunk) -> U64:
    """A hash of each paired read that has no mate beside it. Mates differ in the last bit alone."""
    keys = np.empty(len(chunk.frames) // 2, np.uint64)
    return keys[: _hash_lone(chunk.text, chunk.frames, keys)]


@inline
def _unpack(packed: U8, reverse: bool, letters: U8) -> None:
    last = letters.size - 1
    for i in range(letters.size):
        code = packed[i >> 1] >> (4 - 4 * (i & 1)) & 15
        letters[last - i if reverse else i] = _LETTERS[code + 16 * reverse]


@inline
def _spell_qualities(values: U8, reverse: bool, letters: U8) -> None:
    for i in range(letters.size):
        value = values[letters.size - 1 - i if reverse else i]
        known = min(value, _TOP_QUALITY)
        letters[i] = _PHRED_ZERO + (_STAND_IN_QUALITY if value == _NO_QUALITY else known)


@kernel
def _write_fastq(text: U8, frames: I64, qualities: bool, fastq: U8, framed: I64) -> None:
    to = 0
    for row in range(len(frames)):
        start, packed, values = frames[row, START], frames[row, SEQUENCE], frames[row, SEQUENCE_END]
        bases = _integer(text, start + _BASES, 4) if values > packed else 0
        reverse = _flag(text, start) & _REVERSE != 0
        name_size = _name_end(text, start) - start - _NAME
        framed[row, START], framed[row, NUMBER] = to, frames[row, NUMBER]
        fastq[to] = AT
        copy_bytes(fastq, to + 1, text, start + _NAME, name_size)
        to += name_size + 2
        fastq[to - 1] = LF
        _unpack(text[packed:values], reverse, fastq[to : to + bases])
        framed[row, SEQUENCE], framed[row, SEQUENCE_END] = to, to + bases
        to += bases
        if qualities:
            fastq[to], fastq[to + 1], fastq[to + 2] = LF, PLUS, LF
            to += 3
            _spell_qualities(text[values : values + bases], reverse, fastq[to : to + bases])
            fastq[to + bases] = LF
            to += bases + 1
        framed[row, END] = to


def as_fastq(chunk: Chunk, *, qualities: bool) -> Chunk:
    """The reads as the sequencer gave them. Without `qualities`, records stop after the bases."""
    # A base takes 1.5 bytes in BAM and 2 in FASTQ; the rest of a record shrinks.
    size = int((chunk.frames[:, END] - chunk.frames[:, START]).sum()) * 4 // 3
    fastq, framed = np.empty(size + PADDING, np.uint8), np.empty_like(chunk.frames)
    _write_fastq(chunk.text, chunk.frames, qualities, fastq, framed)
    return chunk._replace(text=fastq, frames=framed)
