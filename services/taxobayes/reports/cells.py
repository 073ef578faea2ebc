"""The cells of tables with a header row, in which users' text stays text."""

from collections.abc import Iterable, Iterator

import numpy as np

from taxobayes.core.arrays import U8
from taxobayes.core.batch import Heads
from taxobayes.core.kernels import inline
from taxobayes.core.tables import as_text
from taxobayes.core.text import put_byte, put_slice

_APOSTROPHE = ord("'")
_STARTS_FORMULA = np.array([as_text(chr(byte)) != chr(byte) for byte in range(256)])


@inline
def put_id(out: U8, at: int, heads: Heads, read: int) -> int:
    """A read's id, as a cell that a spreadsheet will not run."""
    start, end = heads.id_starts[read], heads.id_starts[read + 1]
    if end > start and _STARTS_FORMULA[heads.ids[start]]:
        at = put_byte(out, at, _APOSTROPHE)
    return put_slice(out, at, heads.ids, start, end)


def _cell(value: object) -> str:
    if isinstance(value, str):
        return as_text(value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.6g}"
    return "" if value is None else str(value)


def table_lines(header: Iterable[str], rows: Iterable[Iterable[object]]) -> Iterator[str]:
    return ("\t".join(map(_cell, row)) + "\n" for row in (header, *rows))
