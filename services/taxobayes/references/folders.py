"""A folder with a FASTA file for each genome, as NCBI's and GTDB's downloads are."""

import os
import re
from pathlib import Path

from taxobayes.core.errors import InputError
from taxobayes.references.datasets import PROMISES, REPORT, promised_files, read_report
from taxobayes.references.labelling import Entry, plain_id, read_entries
from taxobayes.references.reference import Reference
from taxobayes.taxonomy.taxonomy import Taxonomy

_FASTA = re.compile(r"(?i)\.(fna|fa|fas|fsa|fasta)(\.(gz|bgz|bz2|xz|zst))?$")
_NOT_A_GENOME = re.compile(r"(^|_)(cds|rna)_from_genomic\.|^(GC[AF]_.*_)?(rna|cds|gene)\.fna")
_ACCESSION = re.compile(r"GC[AF]_\d+\.\d+")
_SUMMARY = re.compile(r"assembly_summary.*\.(txt|tsv|csv)(\.gz)?$")


def _is_genome(name: str) -> bool:
    return bool(_FASTA.search(name)) and not _NOT_A_GENOME.search(name)


def folder_references(
    folder: Path, labels: Path | None, taxonomy: Taxonomy | None, problems: list[str]
) -> list[Reference]:
    """Every genome at any depth, labelled by `labels` or else by NCBI's tables in the folder."""
    files = _files(folder)
    for listing in (path for path in files if path.parts[-2:] == PROMISES):
        _check_rehydrated(listing)
    genomes = {path: _possible_ids(path) for path in files if _is_genome(path.name)}
    if not genomes:
        raise InputError(f"{folder}: holds no FASTA files (.fna, .fa or .fasta, compressed or not)")
    summaries = [path for path in files if _SUMMARY.match(path.name)]
    tables = [labels] if labels else summaries or [path for path in files if path.name == REPORT]
    if not tables:
        raise InputError(
            f"{folder}: holds no assembly summary. Say what the genomes are with --labels TABLE."
        )
    wanted = {name for names in genomes.values() for name in names}
    entries: dict[str, Entry] = {}
    for table in tables:
        if table.suffix == ".jsonl":
            entries |= read_report(table, wanted, problems)
        else:
            entries |= read_entries(table, wanted, taxonomy, problems)
    references: dict[str, Reference] = {}
    for path, names in genomes.items():
        name = next((name for name in names if name in entries), None)
        if name is None:
            problems.append(f"{path}: has no row in {', '.join(map(str, tables))}")
        elif name in references:
            problems.append(f"{path}: {references[name].path} is also the genome {name}")
        elif found := entries[name].description:
            origin = entries[name].origin
            references[name] = Reference(name, found.label, path, (), found.provenance, origin)
    return list(references.values())


def _check_rehydrated(listing: Path) -> None:
    """A download that broke off must not quietly give a database of fewer genomes."""
    genomes = [path for path in promised_files(listing) if _is_genome(path.name)]
    if absent := [it for it in genomes if not (it.exists() or Path(f"{it}.gz").exists())]:
        raise InputError(
            f"{listing}: {len(absent)} of its {len(genomes)} genomes are not downloaded, such as "
            f"{absent[0].name}. Run `datasets rehydrate`, or delete this list to do without them."
        )


def _files(folder: Path) -> list[Path]:
    def fail(error: OSError) -> None:
        raise InputError(f"{error.filename}: {error.strerror}") from error

    files: list[Path] = []
    visited = set()
    for parent, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        real = Path(parent).resolve()
        if real in visited:
            folders.clear()
            continue
        visited.add(real)
        if _ACCESSION.match(real.name) and (whole := [n for n in names if _is_whole(n, real.name)]):
            folders[:], names = [], whole  # the rest is the same genome in parts, or its genes
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        files += [Path(parent, name) for name in sorted(names) if not name.startswith(".")]
    return files


def _is_whole(name: str, assembly: str) -> bool:
    """Whether this is the genome among the files of an assembly's folder on NCBI's server."""
    return _FASTA.sub("", name) == f"{assembly}_genomic"


def _possible_ids(path: Path) -> list[str]:
    """The ids that a table may know the file by, the most exact first."""
    stem = plain_id(_FASTA.sub("", path.name))
    names = [path.name, stem, stem.removesuffix("_genomic"), "_".join(stem.split("_")[:2])]
    if _ACCESSION.fullmatch(path.parent.name):
        names.append(path.parent.name)
    return names
