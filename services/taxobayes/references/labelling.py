"""Looking up genomes and sequences in a table of labels."""

import re
from collections.abc import Container
from pathlib import Path
from typing import NamedTuple

from taxobayes.core.tables import open_table
from taxobayes.references.cells import parse_id
from taxobayes.references.table_kinds import LABEL_TABLES, Description
from taxobayes.taxonomy.taxonomy import Taxonomy


class Entry(NamedTuple):
    description: Description | None  # None for a bad row, which is among the problems
    origin: str


def plain_id(text: str) -> str:
    """An id without the RS_ or GB_ that GTDB puts before NCBI's accessions."""
    return re.sub(r"^(RS|GB)_(?=GC[AF]_)", "", text)


def read_entries(
    path: Path, wanted: Container[str] | None, taxonomy: Taxonomy | None, problems: list[str]
) -> dict[str, Entry]:
    """The rows of the wanted ids, or all rows. Public tables list millions that nobody wants."""
    entries: dict[str, Entry] = {}
    with open_table(path, [kind.layout for kind in LABEL_TABLES], problems) as table:
        describe = next(it.describe for it in LABEL_TABLES if it.layout is table.layout)
        for row in table.rows:
            name = plain_id(row.cells["id"])
            if wanted is not None and name not in wanted:
                continue
            try:
                entry = Entry(describe(row, taxonomy), row.origin)
                first = entries.setdefault(parse_id(name), entry)
                if first.description not in (None, entry.description):
                    raise ValueError(f"{name} is described otherwise in {first.origin}")
            except ValueError as error:
                problems.append(f"{row.origin}: {error}")
                entries[name] = Entry(None, row.origin)
    return entries
