"""Choosing genomes from an assembly summary."""

import functools
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from taxobayes.core.errors import InputError
from taxobayes.core.tables import Row, open_table
from taxobayes.references.reference import Provenance
from taxobayes.references.table_kinds import ASSEMBLY_SUMMARY, assembly_provenance, assembly_taxid
from taxobayes.taxonomy.labels import label_problem
from taxobayes.taxonomy.resolver import taxon_meant
from taxobayes.taxonomy.taxonomy import Taxonomy

LEVELS = ("complete", "chromosome", "scaffold", "contig")  # best first
# Those of NCBI's reasons for keeping an assembly out of RefSeq that would misname reads.
_OTHER_ORGANISMS = re.compile("contaminated|chimeric|mixed culture|unverified source organism")


class Criteria(NamedTuple):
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


def choose(
    summary: Path, taxonomy: Taxonomy, criteria: Criteria, skipped: list[str]
) -> list[Assembly]:
    """The best current assemblies of each species. Rows that cannot be used go to `skipped`."""
    clades = {_clade(text, taxonomy) for text in criteria.clades}

    @functools.cache
    def species_of(taxid: int) -> int | None:
        """None outside the clades."""
        lineage = taxonomy.lineage(taxid)
        if clades and clades.isdisjoint(taxon.taxid for taxon in lineage):
            return None
        if problem := label_problem(taxid, taxonomy):
            raise ValueError(problem)
        return next(taxon.taxid for taxon in reversed(lineage) if taxon.rank == "species")

    species: dict[int, dict[Assembly, tuple[object, ...]]] = defaultdict(dict)
    with open_table(summary, [ASSEMBLY_SUMMARY.layout], skipped) as table:
        for row in table.rows:
            try:
                if _is_wanted(row, criteria) and (own := species_of(assembly_taxid(row, taxonomy))):
                    assembly = _assembly(row, taxonomy)
                    species[own][assembly] = _merit(row, assembly)
            except (ValueError, InputError) as error:
                skipped.append(f"{row.origin}: {error}")
    most = criteria.per_species or None
    return sorted(
        assembly
        for merits in species.values()
        for assembly in sorted(merits, key=merits.__getitem__, reverse=True)[:most]
    )


def _clade(text: str, taxonomy: Taxonomy) -> int:
    if (found := taxon_meant(text, taxonomy)) is None:
        raise InputError(f"the taxonomy has no taxon {text}")
    return found.taxid


def _is_wanted(row: Row, criteria: Criteria) -> bool:
    return (
        row.optional("version_status") in ("latest", "")
        and _level(row) <= LEVELS.index(criteria.level)
        and (_is_reference(row) or not criteria.reference_only)
    )


def _level(row: Row) -> int:
    level = row.cells["assembly_level"].lower().removesuffix(" genome")
    return LEVELS.index(level if level in LEVELS else LEVELS[-1])


def _is_reference(row: Row) -> bool:
    return row.cells["refseq_category"].lower() in ("reference genome", "representative genome")


def _merit(row: Row, assembly: Assembly) -> tuple[object, ...]:
    """Greater is better."""
    provenance = assembly.provenance
    status, whole = provenance.label_status, row.cells["genome_rep"].lower() != "partial"
    trusted = status != "predicted"  # a build passes over the others, and would lack the species
    quality = trusted, _is_reference(row), whole, -_level(row), status == "verified"
    return *quality, provenance.released, assembly.accession


def _assembly(row: Row, taxonomy: Taxonomy) -> Assembly:
    accession = row.cells["id"]
    if not re.fullmatch(r"GC[AF]_[0-9]{9}\.[0-9]{1,4}", accession):  # it becomes a file name
        raise ValueError(f"{accession!r} is not an assembly accession")
    folder = unquote(re.sub(r"^\w+://[^/]*", "", row.optional("ftp_path"))).rstrip("/")
    if not folder.startswith("/"):
        raise ValueError(f"{accession} has no ftp_path")
    if doubt := _OTHER_ORGANISMS.search(row.cells["excluded_from_refseq"]):
        raise ValueError(f"NCBI marks {accession} as {doubt[0]}")
    taxid, organism = assembly_taxid(row, taxonomy), row.cells["organism_name"]
    return Assembly(accession, taxid, organism, assembly_provenance(row), folder)
