"""Choosing genomes from an assembly summary."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from taxobayes.core.errors import InputError
from taxobayes.core.tables import Row, open_table
from taxobayes.references.catalogues import ASSEMBLY_SUMMARY, describe_assembly
from taxobayes.references.reference import Provenance
from taxobayes.taxonomy.labels import label_problem
from taxobayes.taxonomy.taxonomy import Taxonomy

LEVELS = ("complete", "chromosome", "scaffold", "contig")  # best first


class Choice(NamedTuple):
    clades: Sequence[str] = ()  # taxids or names; none means all
    level: str = "contig"  # the worst assembly level to take
    reference_only: bool = False
    per_species: int = 1  # 0 means all


class Assembly(NamedTuple):
    accession: str
    taxid: int
    organism: str
    provenance: Provenance
    folder: str  # on the server


def choose(summary: Path, taxonomy: Taxonomy, choice: Choice, skipped: list[str]) -> list[Assembly]:
    """The best current assemblies of each species. Rows that cannot be used go to `skipped`."""
    clades = {_clade(text, taxonomy) for text in choice.clades}
    species: dict[int, dict[Assembly, tuple[object, ...]]] = defaultdict(dict)
    with open_table(summary, [ASSEMBLY_SUMMARY.layout], skipped) as table:
        for row in table.rows:
            if not _is_wanted(row, choice):
                continue
            try:
                assembly = _assembly(row, taxonomy)
                if problem := label_problem(assembly.taxid, taxonomy):
                    raise ValueError(problem)
            except ValueError as error:
                skipped.append(f"{row.origin}: {error}")
                continue
            lineage = taxonomy.lineage(assembly.taxid)
            if not clades or clades.intersection(taxon.taxid for taxon in lineage):
                own = next(taxon.taxid for taxon in reversed(lineage) if taxon.rank == "species")
                species[own][assembly] = _merit(row, assembly)
    return sorted(
        assembly
        for merits in species.values()
        for assembly in sorted(merits, key=merits.__getitem__)[::-1][: choice.per_species or None]
    )


def _clade(text: str, taxonomy: Taxonomy) -> int:
    found = [taxonomy.taxon(int(text))] if text.isdecimal() else [*taxonomy.find(text.strip())]
    if not found or found[0] is None:
        raise InputError(f"the taxonomy has no taxon {text}")
    if len(found) > 1:
        options = " or ".join(
            f"{taxon.taxid} (in {taxonomy.lineage(taxon.parent)[-1].name})"
            for taxon in found
            if taxon
        )
        raise InputError(f"more than one taxon is named {text}. Give its taxid: {options}")
    return found[0].taxid


def _is_wanted(row: Row, choice: Choice) -> bool:
    return (
        row.optional("version_status") in ("latest", "")
        and _level(row) <= LEVELS.index(choice.level)
        and (_is_reference(row) or not choice.reference_only)
    )


def _level(row: Row) -> int:
    level = row.cells["assembly_level"].lower().removesuffix(" genome")
    return LEVELS.index(level if level in LEVELS else LEVELS[-1])


def _is_reference(row: Row) -> bool:
    return row.cells["refseq_category"].lower() in ("reference genome", "representative genome")


def _merit(row: Row, assembly: Assembly) -> tuple[object, ...]:
    """Greater is better."""
    provenance = assembly.provenance
    verified = provenance.label_status == "verified"
    return _is_reference(row), -_level(row), verified, provenance.released, assembly.accession


def _assembly(row: Row, taxonomy: Taxonomy) -> Assembly:
    accession = row.cells["id"]
    if not re.fullmatch(r"GC[AF]_[0-9]{9}\.[0-9]{1,4}", accession):  # it becomes a file name
        raise ValueError(f"{accession!r} is not an assembly accession")
    folder = unquote(re.sub(r"^\w+://[^/]*", "", row.optional("ftp_path"))).rstrip("/")
    if not folder.startswith("/"):
        raise ValueError(f"{accession} has no ftp_path")
    taxid, provenance = describe_assembly(row, taxonomy)
    assert isinstance(taxid, int)
    return Assembly(accession, taxid, row.cells["organism_name"], provenance, folder)
