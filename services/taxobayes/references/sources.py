"""The one way in for references, whatever their form."""

import codecs
import contextlib
from collections.abc import Iterator
from pathlib import Path

from xopen import xopen

from taxobayes.core.errors import InputError
from taxobayes.core.reading import reading
from taxobayes.core.tables import open_table
from taxobayes.references.folders import folder_references
from taxobayes.references.genome_table import table_references
from taxobayes.references.labelling import read_entries
from taxobayes.references.library import library_references
from taxobayes.references.reference import Reference, References
from taxobayes.references.table_kinds import GENOME_TABLE, LABEL_TABLES
from taxobayes.references.training_sets import training_references
from taxobayes.references.unpacking import artifact, decompressed, unzipped
from taxobayes.taxonomy.labels import Label
from taxobayes.taxonomy.taxdump import read_taxdump
from taxobayes.taxonomy.taxonomy import Taxonomy

_PEEK_BYTES = 4096


@contextlib.contextmanager
def open_references(
    genomes: Path,
    taxonomy: Path | None = None,
    labels: Path | None = None,
    *,
    by_sequence: bool = False,
) -> Iterator[References]:
    """Lists the references in a table, folder, zip archive or FASTA file.

    Their files may be temporary, and last until the block ends. Whether the taxonomy knows each
    label is left to the caller, who may have more of it. With `by_sequence`, a FASTA file is a
    marker-gene training set, and `taxonomy` without `labels` is the second file of its format.
    """
    problems: list[str] = []
    with contextlib.ExitStack() as stack:
        fasta = artifact(genomes, "dna-sequences.fasta", stack) if by_sequence else genomes
        if by_sequence and fasta.is_file() and _is_fasta(fasta):
            if taxonomy and not labels and not taxonomy.is_dir():
                taxonomy, labels = None, taxonomy
            known = read_taxdump(taxonomy) if taxonomy else None
            labels = labels and artifact(labels, "taxonomy.tsv", stack)
            references = training_references(
                genomes, decompressed(fasta, stack), labels, known, problems
            )
        else:
            known = read_taxdump(taxonomy) if taxonomy else None
            references = _references(genomes, labels, known, problems, stack)
        if not references and not problems:
            problems.append(f"{genomes}: lists no genomes")
        yield References(references, known, problems)


def read_labels(path: Path) -> dict[str, Label]:
    """Each id's label, from any table that `open_references` takes as `labels`."""
    problems: list[str] = []
    entries = read_entries(path, None, None, problems)
    if problems or not entries:
        raise InputError.listing(problems or [f"{path}: lists no genomes"])
    return {name: entry.description.label for name, entry in entries.items() if entry.description}


def _references(
    genomes: Path,
    labels: Path | None,
    taxonomy: Taxonomy | None,
    problems: list[str],
    stack: contextlib.ExitStack,
) -> list[Reference]:
    if genomes.is_dir():
        return folder_references(genomes, labels, taxonomy, problems)
    if genomes.suffix.lower() == ".zip":
        return folder_references(unzipped(genomes, stack), labels, taxonomy, problems)
    if genomes.is_file() and _is_fasta(genomes):
        return library_references(genomes, decompressed(genomes, stack), labels, taxonomy, problems)
    layouts = [kind.layout for kind in (GENOME_TABLE, *LABEL_TABLES)]
    with open_table(genomes, layouts, problems) as table:
        if table.layout is GENOME_TABLE.layout:
            return table_references(table.rows, labels, taxonomy, problems)
    raise InputError(
        f"{genomes}: has no path column. Add one, or give the folder or FASTA file of the genomes "
        "with --genomes and this table with --labels."
    )


def _is_fasta(path: Path) -> bool:
    with reading(path), xopen(path, "rb", threads=0) as file:
        return file.read(_PEEK_BYTES).removeprefix(codecs.BOM_UTF8).lstrip().startswith(b">")
