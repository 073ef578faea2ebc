"""The rows of NCBI's .dmp files, whose fields end in a tab and a bar."""

from collections.abc import Iterator
from typing import IO, NamedTuple

import numpy as np

from taxobayes.core.arrays import I32, I64, U8, U16
from taxobayes.core.errors import InputError
from taxobayes.core.intrinsics import find_byte
from taxobayes.core.kernels import kernel
from taxobayes.core.reading import LONGEST_LINE
from taxobayes.taxonomy.strings import Strings
from taxobayes.taxonomy.taxonomy import MAX_TAXID

BLOCK_BYTES = 4 << 20
_MOST_WORDS = 1000
_TAB, _NEWLINE, _SPACE, _ZERO, _BAR = b"\t\n 0|"


class Block(NamedTuple):
    """Some rows of a file: field f of row r is text[starts[f, r]:ends[f, r]]."""

    file: str
    text: U8
    lines: I64  # each row's line number
    starts: I64
    ends: I64

    def taxids(self, field: int) -> I32:
        values = np.empty(self.lines.size, np.int32)
        row = _parse_numbers(self.text, self.starts[field], self.ends[field], values)
        if row < values.size:
            raise InputError(
                f"{self.file} line {self.lines[row]}: {self._field(field, row)[:40]!r} "
                f"is not a taxid (a whole number up to {MAX_TAXID})"
            )
        return values

    def words(self, field: int) -> tuple[U16, list[str]]:
        """A field of few distinct values, as each row's index into the list of them."""
        codes, firsts = np.empty(self.lines.size, np.uint16), np.empty(_MOST_WORDS, np.int64)
        count = _number_words(self.text, self.starts[field], self.ends[field], codes, firsts)
        if count > _MOST_WORDS:
            most = f"{_MOST_WORDS:,} different values"
            raise InputError(f"{self.file}: field {field + 1} has over {most}")
        return codes, [self._field(field, row).lower() for row in firsts[:count]]

    def texts(self, field: int, rows: I64) -> Strings:
        return Strings.cut(self.text, self.starts[field, rows], self.ends[field, rows])

    def _field(self, field: int, row: int) -> str:
        text = self.text[self.starts[field, row] : self.ends[field, row]]
        return text.tobytes().decode(errors="replace")


def read_blocks(stream: IO[bytes], file: str, fields: int) -> Iterator[Block]:
    """The first `fields` fields of every line that is not blank."""
    line = 1
    while data := stream.read(BLOCK_BYTES) + stream.readline(LONGEST_LINE):
        if line == 1:
            data = data.removeprefix(b"\xef\xbb\xbf")
        text = np.frombuffer(data, np.uint8)
        count = np.count_nonzero(text == _NEWLINE)
        # Without this, a taxid that lost its last digits would pass for another.
        if (last := data[data.rfind(b"\n") + 1 :]).strip() and not last.rstrip().endswith(b"|"):
            fault = "is longer than 1 MB" if len(last) >= LONGEST_LINE else "is cut short"
            raise InputError(f"{file} line {line + count}: {fault}. Is the file whole?")
        starts, ends = np.zeros((2, fields, count + 1), np.int64)
        found = np.zeros(count + 1, np.int64)
        _split_fields(text, starts, ends, found)
        rows = np.flatnonzero((found > 1) | (ends[0] > starts[0]))
        if (short := rows[found[rows] < fields]).size:
            raise InputError(
                f"{file} line {line + short[0]}: expected {fields} or more fields, "
                "separated by a tab and '|'. Is the file whole?"
            )
        yield Block(file, text, line + rows, starts.take(rows, 1), ends.take(rows, 1))
        line += int(count)


@kernel
def _split_fields(text: U8, starts: I64, ends: I64, found: I64) -> None:
    """Fills [field, line] with each field's bounds, less white space, and counts the fields."""
    at = 0
    for line in range(found.size):
        stop = find_byte(text, _NEWLINE, at, text.size)
        while at < stop and found[line] < starts.shape[0]:
            start = end = at
            while end < stop and not (text[end] == _BAR and end > 0 and text[end - 1] == _TAB):
                end += 1
            at = end + 1
            while start < end and text[start] <= _SPACE:
                start += 1
            while start < end and text[end - 1] <= _SPACE:
                end -= 1
            starts[found[line], line], ends[found[line], line] = start, end
            found[line] += 1
        at = stop + 1


@kernel
def _parse_numbers(text: U8, starts: I64, ends: I64, values: I32) -> int:
    """Returns the first row that holds no taxid, or the number of rows."""
    for row in range(values.size):
        if starts[row] == ends[row]:
            return row
        value = 0
        for at in range(starts[row], ends[row]):
            digit = text[at] - _ZERO
            value = 10 * value + digit
            if digit < 0 or digit > 9 or value > MAX_TAXID:
                return row
        values[row] = value
    return values.size


@kernel
def _number_words(text: U8, starts: I64, ends: I64, codes: U16, firsts: I64) -> int:
    """Notes the first row of each distinct word. Returns their count, or more than fit."""
    count = 0
    for row in range(codes.size):
        size, code = ends[row] - starts[row], 0
        while code < count:
            start = starts[firsts[code]]
            if ends[firsts[code]] - start == size:
                same = 0
                while same < size and text[start + same] == text[starts[row] + same]:
                    same += 1
                if same == size:
                    break
            code += 1
        if code == firsts.size:
            return code + 1
        if code == count:
            firsts[code] = row
            count += 1
        codes[row] = code
    return count
