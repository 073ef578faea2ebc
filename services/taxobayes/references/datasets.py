"""The lists inside an NCBI Datasets genome package."""

import contextlib
import json
from collections.abc import Container
from pathlib import Path
from typing import Any

from taxobayes.core.reading import reading, text_lines
from taxobayes.references.cells import parse_date, parse_taxid
from taxobayes.references.labelling import Entry
from taxobayes.references.reference import Provenance
from taxobayes.references.table_kinds import Description, archive_of, assembly_status

REPORT = "assembly_data_report.jsonl"
PROMISES = ("ncbi_dataset", "fetch.txt")  # the end of its path, in a dehydrated package


def promised_files(listing: Path) -> list[Path]:
    """Where `datasets rehydrate` puts each file. A line is an address, a size and a path."""
    with reading(listing):
        lines = listing.read_text(errors="replace").splitlines()
    return [listing.parent / line.rpartition("\t")[2] for line in lines]


def read_report(path: Path, wanted: Container[str], problems: list[str]) -> dict[str, Entry]:
    entries = {}
    with contextlib.closing(text_lines(path)) as lines:
        for number, line in enumerate(lines, 1):
            origin = f"{path} line {number}"
            try:
                if line.strip() and (record := _parsed(line))["accession"] in wanted:
                    entries[record["accession"]] = Entry(_describe(record), origin)
            except KeyError as error:
                problems.append(f"{origin}: the field {error} is missing")
            except (ValueError, TypeError, AttributeError, RecursionError) as error:
                problems.append(f"{origin}: is not an assembly report: {error}")
    return entries


def _parsed(line: str) -> Any:
    """A package's taxId is tax_id in the output of `datasets summary`."""
    return json.loads(
        line, object_pairs_hook=lambda pairs: {k.replace("_", "").lower(): v for k, v in pairs}
    )


def _describe(record: dict[str, Any]) -> Description:
    organism, assembly = record["organism"], record.get("assemblyinfo", {})
    status = assembly_status(
        type_material=bool(record.get("typematerial")),
        isolate=bool(organism.get("infraspecificnames")),
        notes=" ".join([*assembly.get("genomenotes", []), organism.get("organismname", "")]),
    )
    released = parse_date(assembly.get("releasedate", ""))
    provenance = Provenance(archive_of(record["accession"]), released, status)
    return Description(parse_taxid(str(organism["taxid"])), provenance)
