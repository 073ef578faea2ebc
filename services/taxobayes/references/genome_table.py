"""A table with a row and a file for each genome."""

from collections.abc import Iterable
from pathlib import Path

from taxobayes.core.tables import Row
from taxobayes.references.cells import parse_id
from taxobayes.references.labelling import plain_id, read_entries
from taxobayes.references.reference import Reference
from taxobayes.references.table_kinds import GENOME_TABLE
from taxobayes.taxonomy.taxonomy import Taxonomy


def table_references(
    table: Iterable[Row], labels: Path | None, taxonomy: Taxonomy | None, problems: list[str]
) -> list[Reference]:
    """The table's genomes. A row of `labels` takes the place of the table's own label."""
    rows = list(table)
    wanted = {plain_id(row.cells["id"]) for row in rows}
    entries = read_entries(labels, wanted, taxonomy, problems) if labels else {}
    references: dict[str, Reference] = {}
    for row in rows:
        faults = []
        try:
            path = row.file("path")
        except ValueError as error:
            faults.append(error)
        try:
            name = parse_id(row.cells["id"])
            entry = entries.get(plain_id(name))
            found = entry.description if entry else GENOME_TABLE.describe(row, taxonomy)
            if found and not faults:
                new = Reference(name, found.label, path, (), found.provenance, row.origin)
                first = references.setdefault(name, new)
                if first._replace(origin=new.origin) != new:
                    raise ValueError(f"the id {name} is already used in {first.origin}")
        except ValueError as error:
            faults.append(error)
        problems += [f"{row.origin}: {fault}" for fault in faults]
    return list(references.values())
