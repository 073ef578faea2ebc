"""Sample sheets: which files of reads make up each sample."""

import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

from taxobayes.core.errors import InputError
from taxobayes.core.tables import Layout, Row, open_table
from taxobayes.sequences.reads import ReadFiles

_LONGEST_NAME = 200  # bytes; file systems allow 255, and outputs add their endings
_READ_HEADINGS = ("fastq_", "fq", "r", "read", "reads", "mate", "file", "short_reads_")
_COLUMNS = {
    "sample": ("sample_id", "sample_name", "id", "name"),
    "reads": (
        *(f"{heading}1" for heading in _READ_HEADINGS),
        *("forward", "forward_absolute_filepath", "absolute_filepath", "fastq", "path", "file"),
    ),
    "mates": (
        *(f"{heading}2" for heading in _READ_HEADINGS),
        *("mate", "reverse", "reverse_absolute_filepath"),
    ),
    "fasta": ("bam",),
    "interleaved": (),
}
_LAYOUTS = (Layout(_COLUMNS, ("sample", "reads")), Layout(_COLUMNS, ("sample", "fasta")))
_YES, _NO = ("yes", "y", "true", "t", "1", "1.0"), ("no", "n", "false", "f", "0", "0.0", "")


class Sample(NamedTuple):
    name: str  # safe as the beginning of a file name
    runs: tuple[ReadFiles, ...]


def read_sample_sheet(path: Path) -> list[Sample]:
    """The samples in the order of their first rows. Raises InputError with all the bad rows."""
    problems: list[str] = []
    runs: dict[str, list[ReadFiles]] = {}
    spellings: dict[str, str] = {}
    used: set[tuple[str, Path]] = set()
    with open_table(path, _LAYOUTS, problems) as table:
        for row in table.rows:
            try:
                name, run = _name(row), _run(row)
                if (other := spellings.setdefault(name.casefold(), name)) != name:
                    raise ValueError(
                        f"the samples {other} and {name} differ only in letter case, "
                        "so some disks would keep the results of only one"
                    )
                for file in run.paths:
                    if (name, file.resolve()) in used:
                        raise ValueError(f"{file} is listed twice for the sample {name}")
                    used.add((name, file.resolve()))
                runs.setdefault(name, []).append(run)
            except ValueError as error:
                problems.append(f"{row.origin}: {error}")
    if problems or not runs:
        raise InputError.listing(problems or [f"{path}: lists no samples"])
    return [Sample(name, tuple(files)) for name, files in runs.items()]


def _name(row: Row) -> str:
    name = unicodedata.normalize("NFC", row.cells["sample"]).replace("\xa0", " ")
    if not name:
        raise ValueError("the sample has no name")
    if re.search(r'^[.-]|[\x00-\x1f\x7f/\\:*?"<>|]', name) or len(name.encode()) > _LONGEST_NAME:
        raise ValueError(
            f"the sample name {name[:60]!r} cannot begin a file name. Use up to {_LONGEST_NAME} "
            'bytes, none of / \\ : * ? " < > |, and no dot or hyphen at the start.'
        )
    return name


def _run(row: Row) -> ReadFiles:
    if row.optional("reads") and row.optional("fasta"):
        raise ValueError("gives reads in two columns; put each run in a row of its own")
    reads = row.file("fasta" if row.optional("fasta") else "reads")
    mates = row.file("mates") if row.optional("mates") else None
    interleaved = row.optional("interleaved").lower()
    if interleaved not in _YES + _NO:
        raise ValueError(f"interleaved must be yes or no, not {interleaved!r}")
    if mates and interleaved in _YES:
        raise ValueError("an interleaved run cannot have a file of mates too")
    return ReadFiles(reads, mates, interleaved in _YES)
