"""The records of decompressed BAM (SAM specification, section 4.2), without an object for each."""

import numpy as np

from taxobayes.core.arrays import I64, U8, U64, Bools
from taxobayes.core.intrinsics import copy_bytes, find_byte, store64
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
from taxobayes.sequences.parsing import dotted_number, same_text, span, without_mate_number

# Offsets in a record, counted from its length field.
_NAME_SIZE, _CIGAR_OPERATIONS, _FLAG, _BASES, _NAME = 12, 16, 18, 20, 36
_PAIRED, _REVERSE, _FIRST, _SECOND, _NOT_PRIMARY = 0x1, 0x10, 0x40, 0x80, 0x900
# The two letters of each byte of a sequence, as the low bytes of a number; and then the same for
# the reverse strand.
_LETTERS, _COMPLEMENTS = b"=ACMGRSVTWYHKDBN", b"=TGKCYSBAWRDMHVN"
_TWO_LETTERS = np.array(
    [first | second << 8 for first in _LETTERS for second in _LETTERS]
    + [second | first << 8 for first in _COMPLEMENTS for second in _COMPLEMENTS],
    np.uint16,
)
_NO_QUALITY, _STAND_IN_QUALITY, _TOP_QUALITY, _PHRED_ZERO = 0xFF, 1, 93, 33
_DOT, _STAR, _AS_REFERENCE, _TWO = b".*=2"
_FNV_BASIS, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)


@inline
def _integer(text: U8, at: int, size: int) -> int:
    value = 0
    for i in range(size):
        value |= int(np.int64(text[np.uint64(at + i)])) << 8 * i
    return value


@inline
def _flag(text: U8, start: int) -> int:
    return _integer(text, start + _FLAG, 2)


@inline
def _side(text: U8, start: int) -> int:
    """_FIRST, _SECOND, both or neither. These bits mean nothing in a read that is not paired."""
    flag = _flag(text, start)
    return flag & (_FIRST | _SECOND) if flag & _PAIRED else 0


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
    side = _side(text, start)
    if side and side == _FIRST * dotted_number(text, name, end):
        return end - 2 if find_byte(text, _DOT, name, end) < end - 2 else end
    return without_mate_number(text, name, end)


@inline
def _are_mates(text: U8, one: int, two: int) -> bool:
    side = _side(text, one)
    if side and side == _side(text, two):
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
        side = int(_side(text, frames[row, START]) == _SECOND)
        for column in range(COLUMNS):
            pairs[to + side, column] = frames[row, column]
            pairs[to + 1 - side, column] = frames[row + joined, column]
        if not joined:
            pairs[to + 1 - side, SEQUENCE_END] = frames[row, SEQUENCE]
        row += 1 + joined
        to += 2
    return to, row


class BamCutter:
    """Cuts the records that follow the header. A read takes `mates` frames or, with None, a record
    takes one whatever its flags."""

    def __init__(self, name: str, mates: int | None) -> None:
        self._name, self._mates = name, mates
        self._records = 0

    def __call__(self, text: U8, final: bool) -> Cut:
        frames = np.empty((text.size // _NAME + 1, COLUMNS), np.int64)
        rows, used, self._records, paired, damaged = _frame(text, self._records, frames)
        frames, fault = frames[:rows], None
        if damaged or (final and used < text.size):
            problem = "it is damaged" if damaged else "the file ends inside this record"
            fault = record_error(self._name, self._records + 1, problem)
        if self._mates != 2:
            if self._mates == 1 and paired >= 0:
                problem = "it is paired, but the file begins with single reads. Use --interleaved"
                fault = record_error(self._name, frames[paired, NUMBER], problem)
                frames = frames[:paired]
            return Cut(frames, used, fault)
        pairs = np.empty((2 * rows, COLUMNS), np.int64)
        written, taken = _pair(text, frames, final and fault is None, pairs)
        if taken < rows:
            used, self._records = int(frames[taken, START]), int(frames[taken, NUMBER]) - 1
        return Cut(pairs[:written], used, fault)


@inline
def _hash(text: U8, start: int, end: int) -> np.uint64:
    """Its last bit is left clear."""
    key = _FNV_BASIS
    for letter in text[start:end]:
        key = (key ^ np.uint64(letter)) * _FNV_PRIME
    return key << np.uint64(1)


@kernel
def _hash_lone(text: U8, pairs: I64, keys: U64) -> int:
    count = 0
    for row in range(0, len(pairs), 2):
        start = pairs[row, START]
        if start == pairs[row + 1, START] and _flag(text, start) & _PAIRED:
            key = _hash(text, start + _NAME, _stem_end(text, start))
            keys[count] = key | np.uint64(_flag(text, start) & _SECOND != 0)
            count += 1
    return count


def lone_keys(text: U8, pairs: I64) -> U64:
    """A hash of each paired read that has no mate beside it. Mates differ in the last bit alone."""
    keys = np.empty(len(pairs) // 2, np.uint64)
    return keys[: _hash_lone(text, pairs, keys)]


def count_joined(text: U8, pairs: I64) -> int:
    """How many are pairs by their flags, and have both mates."""
    one, two = pairs[0::2, START], pairs[1::2, START]
    return int(np.count_nonzero((text[one + _FLAG] & _PAIRED != 0) & (one != two)))


@kernel
def _hash_names(text: U8, frames: I64, keys: U64) -> None:
    for row in range(len(frames)):
        start = frames[row, START]
        name, end = start + _NAME, _name_end(text, start)
        stem = end - 2 if dotted_number(text, name, end) else without_mate_number(text, name, end)
        keys[row] = _hash(text, name, stem) | np.uint64(text[end - 1] == _TWO)
        if end == name + 1 and text[name] == _STAR and _flag(text, start) & _PAIRED:
            keys[row] = 0


def name_keys(chunk: Chunk) -> U64:
    """Keys whose order puts mates side by side, however they are numbered; 0 for a nameless one."""
    keys = np.empty(len(chunk.frames), np.uint64)
    _hash_names(chunk.text, chunk.frames, keys)
    return keys


@kernel
def _mark_awaiting(text: U8, frames: I64, waits: Bools) -> None:
    row = 0
    while row < len(frames):
        start = frames[row, START]
        joined = row + 1 < len(frames) and _are_mates(text, start, frames[row + 1, START])
        waits[row] = not joined and _flag(text, start) & _PAIRED != 0
        row += 1 + joined


def awaiting_mates(text: U8, frames: I64) -> Bools:
    """Which records are paired, but have no mate beside them."""
    waits = np.zeros(len(frames), np.bool_)
    _mark_awaiting(text, frames, waits)
    return waits


@kernel
def _copy_bare(text: U8, frames: I64, records: U8, starts: I64) -> None:
    to = starts[0] = 0
    for row in range(len(frames)):
        start = frames[row, START]
        size = frames[row, SEQUENCE_END] + _integer(text, start + _BASES, 4) - start
        copy_bytes(records, to, text, start, size)
        for i in range(4):
            records[to + i] = (size - 4) >> 8 * i
        to = starts[row + 1] = to + size


def bare_records(text: U8, frames: I64) -> tuple[U8, I64]:
    """Records end to end without their tags, and their offsets."""
    records = np.empty(span(frames, START, END), np.uint8)
    starts = np.empty(len(frames) + 1, np.int64)
    _copy_bare(text, frames, records, starts)
    return records[: starts[-1]], starts


@inline
def _unpack(packed: U8, bases: int, reverse: bool, letters: U8, to: int) -> None:
    """May scribble on the byte before the letters, and on the eight after them."""
    if reverse:
        to -= bases & 1
        for i in range(packed.size):
            byte = packed[np.uint64(packed.size - 1 - i)]
            store64(letters, to + 2 * i, _TWO_LETTERS[np.uint64(256 + byte)])
    else:
        for i in range(packed.size):
            store64(letters, to + 2 * i, _TWO_LETTERS[packed[i]])


@inline
def _spell_qualities(values: U8, reverse: bool, letters: U8) -> None:
    for i in range(letters.size):
        value = values[letters.size - 1 - i if reverse else i]
        known = min(value, _TOP_QUALITY)
        letters[i] = _PHRED_ZERO + (_STAND_IN_QUALITY if value == _NO_QUALITY else known)


@kernel
def _write_fastq(text: U8, frames: I64, qualities: bool, fastq: U8, framed: I64) -> int:
    """Returns the first row that leaves bases to a reference, or -1."""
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
        _unpack(text[packed:values], bases, reverse, fastq, to)
        fastq[to - 1] = LF
        if find_byte(fastq, _AS_REFERENCE, to, to + bases) < to + bases:
            return row
        framed[row, SEQUENCE], framed[row, SEQUENCE_END] = to, to + bases
        to += bases
        if qualities:
            fastq[to], fastq[to + 1], fastq[to + 2] = LF, PLUS, LF
            to += 3
            _spell_qualities(text[values : values + bases], reverse, fastq[to : to + bases])
            fastq[to + bases] = LF
            to += bases + 1
        framed[row, END] = to
    return -1


def as_fastq(chunk: Chunk, *, qualities: bool) -> Chunk:
    """The reads as the sequencer gave them. Without `qualities`, records stop after the bases."""
    # A base takes 1.5 bytes in BAM and 2 in FASTQ; the rest of a record shrinks.
    size = span(chunk.frames, START, END) * 4 // 3
    fastq, framed = np.empty(size + PADDING, np.uint8), np.empty_like(chunk.frames)
    if (row := _write_fastq(chunk.text, chunk.frames, qualities, fastq, framed)) >= 0:
        problem = "it has '=' for the bases that match its reference. Give the file that has them"
        raise record_error(chunk.name, chunk.frames[row, NUMBER], problem)
    return chunk._replace(text=fastq, frames=framed)
