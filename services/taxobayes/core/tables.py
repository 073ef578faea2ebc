"""Tables as people type and save them, and users' text in the tables that we write."""

import contextlib
import csv
import functools
import itertools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from taxobayes.core.errors import InputError
from taxobayes.core.reading import text_lines

_SEPARATORS = "\t,;| "
_LINES_ABOVE_HEADER = 100
_LONGEST_HEADER = 1 << 16
_NOTHING = frozenset(["na", "n/a", "#n/a", "nan", "null", "none", "-"])


class Layout(NamedTuple):
    """One kind of table. Headings match whatever their case, spaces and punctuation."""

    columns: Mapping[str, Sequence[str]]  # our name for a column -> its other headings, best first
    needs: Sequence[str]  # the columns by which the header is known
    quotes: bool = True  # whether a quotation mark in a tab-separated file opens a quoted cell
    # For a table without a header, whose columns come in order: whether these cells are a row.
    is_row: Callable[[list[str]], bool] | None = None
    # Given the header and a row that is wider, the row as it was meant.
    mend: Callable[[list[str], list[str]], list[str]] | None = None


class Row(NamedTuple):
    table: Path
    line: int
    cells: dict[str, str]  # stripped; every column of the layout is here

    @property
    def origin(self) -> str:
        return f"{self.table} row {self.line}"

    def optional(self, column: str) -> str:
        """A cell, with NA and its like as the empty string."""
        text = self.cells.get(column, "")
        return "" if text.lower() in _NOTHING else text

    def file(self, column: str) -> Path:
        """The path in a cell, which is relative to the table. Raises ValueError if it is absent."""
        text = self.optional(column)
        if not text:
            raise ValueError("no file is given")
        if "://" in text:
            raise ValueError(f"{text} is an address; download the file and give its path")
        path = self.table.parent / (Path.home() / text[2:] if text.startswith("~/") else text)
        try:
            path.stat()
        except OSError as error:
            raise ValueError(f"{path}: {error.strerror}") from error
        if path.is_dir():
            raise ValueError(f"{path} is a folder, not a file")
        return path


class Table(NamedTuple):
    layout: Layout
    rows: Iterator[Row]


@contextlib.contextmanager
def open_table(path: Path, layouts: Sequence[Layout], problems: list[str]) -> Iterator[Table]:
    """Finds the header of the first layout that fits. Malformed rows go to `problems`."""
    with contextlib.closing(text_lines(path)) as lines:
        top = list(itertools.islice(lines, _LINES_ABOVE_HEADER))
        start = _find_start(path, top, layouts)
        yield Table(start.layout, _rows(path, itertools.chain(top, lines), start, problems))


def as_text(text: str) -> str:
    """A cell for a tab-separated file, which a spreadsheet will show and not run as a formula."""
    text = text.replace("\t", " ").replace("\r", " ").replace("\n", " ")
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@", '"')) else text


def line_of(*cells: object) -> str:
    return "\t".join(as_text(cell) if isinstance(cell, str) else str(cell) for cell in cells) + "\n"


class _Start(NamedTuple):
    layout: Layout
    skipped: int  # lines before the first row
    separator: str
    quotes: bool
    header: list[str]
    places: dict[str, int]


@functools.lru_cache(maxsize=1 << 12)
def _heading(text: str) -> str:
    return re.sub(r"[\W_]", "", text).lower()


def _find_start(path: Path, lines: list[str], layouts: Sequence[Layout]) -> _Start:
    if not any(line.strip() for line in lines):
        raise InputError(f"{path}: the table is empty")
    headed = [layout for layout in layouts if not layout.is_row]
    closest: tuple[int, Sequence[str]] = 0, min((layout.needs for layout in headed), key=len)
    for number, separator, cells in _splits(lines):
        headings = [_heading(cell) for cell in cells]
        known = set(headings)
        for layout in headed:
            places = _places(layout, headings, known)
            missing = [column for column in layout.needs if column not in places]
            if not missing:
                for place in places.values():
                    if headings.count(headings[place]) > 1:
                        raise InputError(f"{path}: two columns are named {cells[place]!r}")
                quotes = layout.quotes or separator != "\t" or lines[number].startswith('"')
                return _Start(layout, number + 1, separator, quotes, cells, places)
            if (len(places), -len(missing)) > (closest[0], -len(closest[1])):
                closest = len(places), missing
    for layout in layouts:
        if start := _headless_start(lines, layout):
            return start
    raise InputError(f"{path}: found no header row with a column for: {', '.join(closest[1])}")


def _headless_start(lines: list[str], layout: Layout) -> _Start | None:
    """The first line of several cells, so that a bad first row is not taken for a title."""
    firsts: dict[str, int] = {}
    for number, separator, cells in _splits(lines):
        if layout.is_row and sum(map(bool, cells)) > 1 and not cells[0].startswith("#"):
            first = firsts.setdefault(separator, number)
            if layout.is_row(cells):
                places = {column: place for place, column in enumerate(layout.columns)}
                return _Start(layout, first, separator, True, [], places)
    return None


def _splits(lines: list[str]) -> Iterator[tuple[int, str, list[str]]]:
    """Each line's number and cells, under each separator that it might have."""
    for (number, line), separator in itertools.product(enumerate(lines), _SEPARATORS):
        if len(line) <= _LONGEST_HEADER and (separator != " " or not re.search("^#|[\t,]", line)):
            with contextlib.suppress(csv.Error):
                [cells] = csv.reader(
                    [line.strip(" \n")], delimiter=separator, skipinitialspace=True
                )
                yield number, separator, [cell.strip() for cell in cells]


def _places(layout: Layout, headings: list[str], known: set[str]) -> dict[str, int]:
    places = {}
    for column, others in layout.columns.items():
        for heading in map(_heading, [column, *others]):
            if heading in known:
                places[column] = headings.index(heading)
                break
    return places


def _rows(path: Path, lines: Iterator[str], start: _Start, problems: list[str]) -> Iterator[Row]:
    body = itertools.islice(lines, start.skipped, None)
    reader = csv.reader(
        # A comment may hold a stray quotation mark, so it goes before the cells are split.
        ("" if line.startswith(("# ", "##")) else line.strip(" \n") + "\n" for line in body),
        delimiter=start.separator,
        quoting=csv.QUOTE_MINIMAL if start.quotes else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    blank = dict.fromkeys(start.layout.columns, "")
    width = len(start.header) or len(start.places)
    line = start.skipped + 1
    try:
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            if len(cells) > width and start.layout.mend:
                cells = start.layout.mend(start.header, cells)
            row = Row(path, line, blank.copy())
            line = start.skipped + reader.line_num + 1
            if not any(cells) or cells == start.header:
                continue
            if cells[0].startswith("#"):
                if any(cells[1:]):
                    problems.append(f"{row.origin}: starts with #. Write '# ' to skip the row.")
            elif any(cells[width:]):
                problems.append(
                    f"{row.origin}: has {len(cells)} cells, but the table has {width} columns. "
                    f"Put a cell that holds {start.separator!r} in double quotes."
                )
            else:
                for column, place in start.places.items():
                    if place < len(cells):
                        row.cells[column] = cells[place]
                yield row
    except csv.Error as error:
        raise InputError(f"{path} row {line}: {error}. Is a quotation mark unpaired?") from error
