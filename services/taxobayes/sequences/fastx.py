"""Where the records of FASTA and FASTQ text begin and end."""

import codecs
import re

import numpy as np

from taxobayes.core.arrays import I64, U8
from taxobayes.core.errors import InputError
from taxobayes.core.intrinsics import equal_mask, find_byte, prefetch, trailing_zeros
from taxobayes.core.kernels import inline, kernel
from taxobayes.sequences.chunks import (
    COLUMNS,
    END,
    NUMBER,
    SEQUENCE,
    SEQUENCE_END,
    START,
    Cut,
    record_error,
)
from taxobayes.sequences.streams import Stream

TAB, LF, CR, SPACE, PLUS, AT, GREATER = b"\t\n\r +@>"
HEAD_BYTES = 4096  # how much of a file decides its format
_BYTES_AHEAD = 2048

_FINE, _UNFINISHED, _NO_HEADER, _NO_PLUS, _UNEQUAL = range(5)
_PROBLEMS = {
    _UNFINISHED: "the file ends inside this record. Was it copied in full?",
    _NO_HEADER: "it does not begin with '@'. Has this record, or the one before, lost a line?",
    _NO_PLUS: "no '+' line follows its sequence",
    _UNEQUAL: "it has {} bases but {} quality values",
}


@inline
def without_cr(text: U8, start: int, end: int) -> int:
    """The end of a line's content, given the place of its line feed."""
    return end - 1 if end > start and text[end - 1] == CR else end


@inline
def is_space(letter: int) -> bool:
    return (letter == LF) | (letter == CR) | (letter == SPACE) | (letter == TAB)


@inline
def skip_spaces(text: U8, at: int, end: int) -> int:
    while at < end and is_space(text[at]):
        at += 1
    return at


@inline
def _line_end(text: U8, at: int, limit: int) -> int:
    """The next line feed, or `limit`. Looks at up to 64 bytes beyond that."""
    for start in range(at, limit, 64):
        prefetch(text, start + _BYTES_AHEAD)
        feeds = equal_mask(text, start, LF)
        if feeds:
            return start + int(trailing_zeros(feeds))
    return limit


@inline
def _usual_record(text: U8, at: int, frames: I64, row: int) -> bool:
    """Frames a record of four Unix lines, if it is one, sooner than `_fastq_record` would."""
    limit = text.size - 64
    sequence = _line_end(text, at, limit) + 1
    sequence_end = _line_end(text, sequence, limit)
    if sequence_end >= limit or text[np.uint64(sequence_end - 1)] == CR:
        return False
    plus_end = sequence_end + 2
    if text[np.uint64(plus_end)] != LF:
        plus_end = _line_end(text, plus_end, limit)
    end = plus_end + 1 + sequence_end - sequence
    if end >= limit or _line_end(text, plus_end + 1, limit) != end:
        return False
    frames[row, START], frames[row, END] = at, end + 1
    frames[row, SEQUENCE], frames[row, SEQUENCE_END] = sequence, sequence_end
    begun = (text[np.uint64(at)] == AT) & (text[np.uint64(sequence)] > AT)
    ended = (text[np.uint64(sequence_end + 1)] == PLUS) & (text[np.uint64(end - 1)] != CR)
    return begun & ended  # type: ignore[no-any-return]


@inline
def _fastq_record(text: U8, at: int, final: bool, frames: I64, row: int) -> tuple[int, int, int]:
    """Frames one record. Returns a state, and the numbers of bases and quality values."""
    size = text.size
    if text[at] != AT:
        return _NO_HEADER, 0, 0
    frames[row, START] = at
    at = find_byte(text, LF, at, size) + 1
    frames[row, SEQUENCE] = frames[row, SEQUENCE_END] = at
    bases = lines = 0
    while at < size and text[at] != PLUS:
        if text[at] == AT:
            return _NO_PLUS, 0, 0
        end = find_byte(text, LF, at, size)
        frames[row, SEQUENCE_END] = without_cr(text, at, end)
        bases += frames[row, SEQUENCE_END] - at
        lines += 1
        at = end + 1
    if at >= size:
        return _UNFINISHED, 0, 0
    at = at + 2 if at + 1 < size and text[at + 1] == LF else find_byte(text, LF, at, size) + 1
    # Quality lines may begin with '@' or '+', so only their length says where they end.
    qualities, first_line = 0, -1
    while first_line < 0 or qualities < bases:
        at = min(at, size)
        end = find_byte(text, LF, at, size)
        qualities += without_cr(text, at, end) - at
        if end == size and (not final or qualities < bases):
            return _UNFINISHED, 0, 0
        if first_line < 0:
            first_line = qualities
        at = end + 1
    frames[row, END] = min(at, size)
    if qualities != bases:
        return _UNEQUAL, bases, first_line if lines == 1 else qualities
    return _FINE, 0, 0


@kernel
def _frame_fastq(text: U8, at: int, final: bool, frames: I64) -> tuple[int, int, int, int, int]:
    """Returns the rows filled, the place reached, and what `_fastq_record` said last."""
    for row in range(len(frames)):
        if _usual_record(text, at, frames, row):
            at = frames[row, END]
            continue
        at = skip_spaces(text, at, text.size)
        if at == text.size:
            return row, at, _FINE, 0, 0
        state, bases, qualities = _fastq_record(text, at, final, frames, row)
        if state != _FINE:
            return row, at, state, bases, qualities
        at = frames[row, END]
    return len(frames), at, _FINE, 0, 0


@kernel
def _frame_fasta(text: U8, at: int, final: bool, frames: I64) -> tuple[int, int, int, int, int]:
    """Like `_frame_fastq`. A '>' inside a line is left for the check of letters to refuse."""
    size = text.size
    for row in range(len(frames)):
        at = skip_spaces(text, at, size)
        if at == size:
            return row, at, _FINE, 0, 0
        header_end = find_byte(text, LF, at, size)
        end = find_byte(text, GREATER, header_end, size)
        while end < size and text[end - 1] != LF:
            end = find_byte(text, GREATER, end + 1, size)
        if end == size and not final:
            return row, at, _UNFINISHED, 0, 0
        frames[row, START] = at
        frames[row, SEQUENCE] = min(header_end + 1, size)
        frames[row, SEQUENCE_END] = frames[row, END] = at = end
    return len(frames), at, _FINE, 0, 0


class TextCutter:
    """Cuts one FASTA or FASTQ file, after a multiple of `group` records."""

    def __init__(self, name: str, *, fastq: bool, group: int = 1) -> None:
        self._name, self._group = name, group
        self._frame = _frame_fastq if fastq else _frame_fasta
        self._frames = np.empty((1 << 14, COLUMNS), np.int64)
        self._records = 0

    def __call__(self, text: U8, final: bool) -> Cut:
        count = used = 0
        while True:
            rows, used, state, *lengths = self._frame(text, used, final, self._frames[count:])
            count += rows
            if count < len(self._frames):
                break
            self._frames = np.concatenate([self._frames, self._frames])
        fault = None
        if state != _FINE and (final or state != _UNFINISHED):
            problem = _PROBLEMS[state].format(*lengths)
            fault = record_error(self._name, self._records + count + 1, problem)
        elif final and count % self._group:
            problem = "the file ends before this read's mate. Is it really interleaved?"
            fault = record_error(self._name, self._records + count, problem)
        if count % self._group:
            count -= count % self._group
            used = int(self._frames[count, START])
        frames = self._frames[:count].copy()
        frames[:, NUMBER] = np.arange(self._records + 1, self._records + count + 1)
        self._records += count
        return Cut(frames, used, fault)


def first_letter(stream: Stream, expected: str) -> bytes:
    """Steps over a byte-order mark and blank lines, and shows the '>' or '@' that follows.

    Returns b"" for a file without records. `expected` names the formats in the refusal.
    """
    if stream.peek(3) == codecs.BOM_UTF8:
        stream.read(3)
    while (head := stream.peek(HEAD_BYTES))[:1].isspace():
        stream.read(len(head) - len(head.lstrip()))
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InputError(f"{stream.label}: the text is UTF-16. Save it as plain text (UTF-8)")
    if head[:1] not in b">@":
        start = head.splitlines()[0][:30].decode(errors="replace")
        raise InputError(f"{stream.label}: not {expected}: it begins with {start!r}")
    if re.match(rb"[^\r\n]*\r[^\r\n]", head):
        raise InputError(
            f"{stream.label}: its lines end in a lone carriage return. "
            "Save it with Unix or Windows line endings"
        )
    return head[:1]
