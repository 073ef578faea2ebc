"""The assembly report inside an NCBI Datasets genome package."""

import json
from collections.abc import Container
from pathlib import Path
from typing import Any

from taxobayes.core.reading import reading
from taxobayes.references.catalogues import Description, archive_of, assembly_status
from taxobayes.references.cells import parse_date, parse_taxid
from taxobayes.references.labelling import Entry
from taxobayes.references.reference import Provenance
from taxobayes.taxonomy.taxonomy import Taxonomy

REPORT = "assembly_data_report.jsonl"


def read_report(
    path: Path, wanted: Container[str], _: Taxonomy | None, problems: list[str]
) -> dict[str, Entry]:
    entries = {}
    with reading(path), path.open("rb") as file:
        for number, line in enumerate(file, 1):
            origin = f"{path} line {number}"
            try:
                if line.strip() and (record := json.loads(line))["accession"] in wanted:
                    entries[record["accession"]] = Entry(_describe(record), origin)
            except KeyError as error:
                problems.append(f"{origin}: the field {error} is missing")
            except (ValueError, TypeError, AttributeError) as error:
                problems.append(f"{origin}: is not an assembly report: {error}")
    return entries


def _describe(record: dict[str, Any]) -> Description:
    organism, assembly = record["organism"], record.get("assemblyInfo", {})
    status = assembly_status(
        type_material=bool(record.get("typeMaterial")),
        isolate=bool(organism.get("infraspecificNames")),
        notes=" ".join([*assembly.get("genomeNotes", []), organism.get("organismName", "")]),
    )
    released = parse_date(assembly.get("releaseDate", ""))
    provenance = Provenance(archive_of(record["accession"]), released, status)
    return Description(parse_taxid(str(organism["taxId"])), provenance)
