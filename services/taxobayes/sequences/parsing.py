"""Framed FASTA and FASTQ records into a checked batch."""

from collections.abc import Sequence

import numpy as np

from taxobayes.core.arrays import I64, U8
from taxobayes.core.batch import ReadBatch
from taxobayes.core.errors import InputError
from taxobayes.core.intrinsics import copy_bytes, equal_mask, find_byte, prefetch, trailing_zeros
from taxobayes.core.kernels import inline, kernel
from taxobayes.sequences.chunks import (
    END,
    NUMBER,
    SEQUENCE,
    SEQUENCE_END,
    START,
    Chunk,
    record_error,
)
from taxobayes.sequences.fastx import CR, LF, SPACE, TAB, is_space, skip_spaces, without_cr

_ROWS_AHEAD = 16  # another core read the text, so it is fetched before it is needed
_SLASH, _DOT, _ONE, _TWO = b"/.12"
_A, _C, _G, _N, _T = b"acgnt"

_BASE, _AMINO_ACID, _BLANK, _FOREIGN = range(4)
_KINDS = np.full(256, _FOREIGN, np.uint8)
_KINDS[list(b"ACGTUNRYSWKMBDHVXacgtunryswkmbdhvx-.~*=?")] = _BASE
_KINDS[list(b"EFIJLOPQZefijlopqz")] = _AMINO_ACID
_KINDS[list(b" \t\r")] = _BLANK
# About a third of a protein's letters are no base code. A rare stray one is only an unknown base.
_PROTEIN_ONE_IN = 10


@inline
def _copy_sequence(text: U8, frames: I64, row: int, bases: U8, to: int) -> int:
    coming = frames[min(row + _ROWS_AHEAD, len(frames) - 1), SEQUENCE]
    for line in range(3):
        prefetch(text, coming + 64 * line)
    at, stop = frames[row, SEQUENCE], frames[row, SEQUENCE_END]
    while at < stop:
        end = find_byte(text, LF, at, stop)
        size = without_cr(text, at, end) - at
        copy_bytes(bases, to, text, at, size)
        to += size
        at = end + 1
    return to


@kernel
def _copy_sequences(
    text: U8, frames: I64, mate_text: U8, mate_frames: I64, bases: U8, starts: I64
) -> None:
    """`mate_frames` is empty for single reads."""
    to = sequence = starts[0] = 0
    for row in range(len(frames)):
        sequence += 1
        to = starts[sequence] = _copy_sequence(text, frames, row, bases, to)
        if len(mate_frames):
            sequence += 1
            to = starts[sequence] = _copy_sequence(mate_text, mate_frames, row, bases, to)


@inline
def _is_plain(letters: U8) -> bool:
    """Whether all are A, C, G, T or N. Written without branches, so that it is vectorised."""
    plain = True
    for i in range(letters.size):
        low = np.uint8(letters[i] | 32)
        plain &= (low == _A) | (low == _C) | (low == _G) | (low == _T) | (low == _N)
    return plain


@kernel
def _check_letters(bases: U8, starts: I64) -> tuple[int, int]:
    """Drops blanks in place. Returns the first bad sequence or -1, and its letter (-1: protein)."""
    if _is_plain(bases[: starts[-1]]):
        return -1, 0
    to = start = 0
    for sequence in range(starts.size - 1):
        end = starts[sequence + 1]
        amino_acids = 0
        if to == start and _is_plain(bases[start:end]):
            to = start = end
        for at in range(start, end):
            kind = _KINDS[bases[at]]
            if kind == _FOREIGN:
                return sequence, int(bases[at])
            amino_acids += kind == _AMINO_ACID
            bases[to] = bases[at]
            to += kind != _BLANK
        if amino_acids * _PROTEIN_ONE_IN > to - starts[sequence]:
            return sequence, -1
        starts[sequence + 1], start = to, end
    return -1, 0


@inline
def _header(text: U8, frames: I64, row: int) -> tuple[int, int]:
    """The header line without its first letter and the blanks around it."""
    coming = frames[min(row + _ROWS_AHEAD, len(frames) - 1), START]
    prefetch(text, coming)
    prefetch(text, coming + 64)
    end = frames[row, SEQUENCE]
    start = skip_spaces(text, frames[row, START] + 1, end)
    while end > start and is_space(text[end - 1]):
        end -= 1
    return start, end


@inline
def without_mate_number(text: U8, start: int, end: int) -> int:
    """The end of a name, less any /1 or /2."""
    numbered = end - start > 2 and text[end - 2] == _SLASH and _ONE <= text[end - 1] <= _TWO
    return end - 2 if numbered else end


@inline
def dotted_number(text: U8, start: int, end: int) -> int:
    """1 or 2 for a name that ends in .1 or .2, as from `fastq-dump -I`, and otherwise 0."""
    dotted = end - start > 2 and text[end - 2] == _DOT and _ONE <= text[end - 1] <= _TWO
    return 1 + int(text[end - 1] == _TWO) if dotted else 0


@inline
def same_text(text: U8, start: int, end: int, other: U8, other_start: int, other_end: int) -> bool:
    if end - start != other_end - other_start:
        return False
    one, two = text[start:end], other[other_start:other_end]
    same = True
    for i in range(one.size):
        same &= one[i] == two[i]
    return same


@inline
def _id(text: U8, frames: I64, row: int) -> tuple[int, int]:
    start, end = _header(text, frames, row)
    for at in range(start, end, 64):
        blanks = equal_mask(text, at, SPACE) | equal_mask(text, at, TAB)
        blanks |= equal_mask(text, at, CR) | equal_mask(text, at, LF)  # LF, in a name from BAM
        if blanks:
            return start, min(at + trailing_zeros(blanks), end)
    return start, end


@kernel
def _copy_ids(
    text: U8, frames: I64, mate_text: U8, mate_frames: I64, whole: bool, ids: U8, starts: I64
) -> int:
    """Returns the first row whose mate has another id, or -1."""
    to = starts[0] = 0
    for row in range(len(frames)):
        start, end = _header(text, frames, row) if whole else _id(text, frames, row)
        if len(mate_frames):
            end = without_mate_number(text, start, end)
            mate_start, mate_end = _id(mate_text, mate_frames, row)
            mate_end = without_mate_number(mate_text, mate_start, mate_end)
            # Only where they differ: SRR1.2 on both mates is the second spot's whole name.
            if (
                dotted_number(text, start, end) + dotted_number(mate_text, mate_start, mate_end)
                == 3
            ):
                end, mate_end = end - 2, mate_end - 2
            if not same_text(text, start, end, mate_text, mate_start, mate_end):
                return row
        copy_bytes(ids, to, text, start, end - start)
        to = starts[row + 1] = to + end - start
    return -1


@kernel
def span(frames: I64, start: int, end: int) -> int:
    total = 0
    for row in range(len(frames)):
        total += frames[row, end] - frames[row, start]
    return total


def _quoted_id(chunk: Chunk, row: int) -> str:
    frame = chunk.frames[row]
    words = chunk.text[frame[START] + 1 : frame[SEQUENCE]][:200].tobytes().split()
    return repr(words[0].decode(errors="replace") if words else "")


def _letter_problem(letter: int) -> str:
    if letter < 0:
        return "looks like protein, but DNA or RNA is needed"
    return f"holds {chr(letter)!a}, which is not a base"


def _letter_error(chunk: Chunk, row: int, letter: int) -> InputError:
    number, problem = chunk.frames[row, NUMBER], _letter_problem(letter)
    return record_error(chunk.name, number, f"the sequence of {_quoted_id(chunk, row)} {problem}")


def _mate_error(first: Chunk, second: Chunk, row: int) -> InputError:
    return record_error(
        second.name,
        second.frames[row, NUMBER],
        f"{_quoted_id(second, row)} is not the mate of {_quoted_id(first, row)}, record "
        f"{first.frames[row, NUMBER]} of {first.name}. Were the mates filtered or sorted apart?",
    )


def parse(chunks: Sequence[Chunk], *, whole_headers: bool = False) -> ReadBatch:
    """The batch in one chunk for each mate. Of several faults, the earliest read's is raised."""
    first, last, mates = chunks[0], chunks[-1], len(chunks)
    reads = len(first.frames)
    sources = first.text, first.frames, last.text, last.frames[: reads * (mates - 1)]

    ids = np.empty(span(first.frames, START, SEQUENCE), np.uint8)
    id_starts = np.empty(reads + 1, np.int64)
    stranger = _copy_ids(*sources, whole_headers, ids, id_starts)

    bases = np.empty(sum(span(c.frames, SEQUENCE, SEQUENCE_END) for c in chunks), np.uint8)
    starts = np.empty(reads * mates + 1, np.int64)
    _copy_sequences(*sources, bases, starts)
    bad, letter = _check_letters(bases, starts)

    if bad >= 0 and not 0 <= stranger < bad // mates:
        raise _letter_error(chunks[bad % mates], bad // mates, letter)
    if stranger >= 0:
        raise _mate_error(first, last, stranger)
    return ReadBatch(bases[: starts[-1]], starts, ids[: id_starts[-1]], id_starts, mates)


def checked_letters(batch: ReadBatch) -> ReadBatch:
    """Holds reads that came from no file to the same rules. Overwrites its input."""
    bad, letter = _check_letters(batch.bases, batch.starts)
    if bad >= 0:
        read = bad // batch.mates
        id = f" ({id!r})" if (id := batch.id_of(read)) else ""
        raise InputError(f"read {read + 1} of the batch{id} {_letter_problem(letter)}")
    return batch._replace(bases=batch.bases[: batch.starts[-1]])


@kernel
def _copy_records(text: U8, frames: I64, records: U8, starts: I64) -> None:
    to = starts[0] = 0
    for row in range(len(frames)):
        start, end = frames[row, START], frames[row, END]
        copy_bytes(records, to, text, start, end - start)
        to += end - start
        if end > start and text[end - 1] != LF:
            records[to] = LF
            to += 1
        starts[row + 1] = to


def record_text(chunk: Chunk) -> tuple[U8, I64]:
    """The records end to end, each with a final line ending, and their offsets."""
    text = np.empty(span(chunk.frames, START, END) + len(chunk.frames), np.uint8)
    starts = np.empty(len(chunk.frames) + 1, np.int64)
    _copy_records(chunk.text, chunk.frames, text, starts)
    return text[: starts[-1]], starts
