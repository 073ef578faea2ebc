"""One FASTA file of many genomes, as Kraken's and Centrifuge's libraries are."""

import codecs
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from taxobayes.core.errors import InputError
from taxobayes.core.reading import reading
from taxobayes.references.cells import parse_taxid
from taxobayes.references.labelling import Entry, read_entries
from taxobayes.references.reference import Provenance, Reference
from taxobayes.references.table_kinds import Description
from taxobayes.taxonomy.labels import Label
from taxobayes.taxonomy.taxonomy import Taxonomy

BLOCK_BYTES = 4 << 20
_LONGEST_HEADER = 4096
_HEADER = re.compile(rb"[ \t]*(([^\x00-\x20]+)[^\r\n]*)")
_KRAKEN_TAG = re.compile(r"\|?kraken:taxid\|([^|]*)\|?")


class Record(NamedTuple):
    id: str  # the header up to its first white space
    header: str
    start: int
    end: int


def library_references(
    fasta: Path, plain: Path, labels: Path | None, taxonomy: Taxonomy | None, problems: list[str]
) -> list[Reference]:
    """One reference for each label, named after its first sequence.

    `plain` is `fasta` itself or its decompressed copy.
    """
    records = fasta_records(plain)
    if not labels and not any(_KRAKEN_TAG.search(record.id) for record in records):
        raise InputError(
            f"{fasta}: no header has a kraken:taxid tag. "
            "Give a table of sequence ids and taxids with --labels TABLE."
        )
    wanted = {name for record in records for name in possible_ids(record)}
    entries = read_entries(labels, wanted, taxonomy, problems) if labels else {}
    genomes: dict[Label, Reference] = {}
    spans: dict[Label, list[tuple[int, int]]] = defaultdict(list)
    names = set()
    for number, record in enumerate(records, 1):
        origin = f"{fasta} record {number} ({record.id})"
        try:
            found = describe_record(record, entries)
        except ValueError as error:
            problems.append(f"{origin}: {error}")
            continue
        if found is None:
            continue
        label = found.label
        if label not in genomes:
            name = _untagged(record.id) or record.id
            if name in names:
                name = record.id  # such as contig_1 in each genome, told apart by its tag
            if name in names or not name:
                problems.append(f"{origin}: the sequence needs an id of its own")
            names.add(name)
            genomes[label] = Reference(name, label, plain, (), found.provenance, origin)
        joins = spans[label] and spans[label][-1][1] == record.start
        spans[label].append((spans[label].pop()[0] if joins else record.start, record.end))
    return [genome._replace(spans=tuple(spans[label])) for label, genome in genomes.items()]


def describe_record(record: Record, entries: dict[str, Entry]) -> Description | None:
    for name in possible_ids(record):
        if name in entries:
            return entries[name].description
    if tag := _KRAKEN_TAG.search(record.id):
        return Description(parse_taxid(tag[1]), Provenance())
    raise ValueError("has no kraken:taxid tag and no row in a table of labels")


def _untagged(name: str) -> str:
    return _KRAKEN_TAG.sub("|", name).strip("|")


def possible_ids(record: Record) -> list[str]:
    accession = _untagged(record.id)
    return [record.id, accession, re.sub(r"\.\d+$", "", accession)]


def fasta_records(path: Path) -> list[Record]:
    with reading(path):
        headers = list(_headers(path))
        ends = [start for _, _, start in headers[1:]] + [path.stat().st_size]
    return [Record(*header, end) for header, end in zip(headers, ends, strict=False)]


def _headers(path: Path) -> Iterator[tuple[str, str, int]]:
    """Each record's id, its header, and the offset of its `>`."""
    with path.open("rb") as file:
        offset = 3 if file.read(3) == codecs.BOM_UTF8 else 0
        before = b"\n"
        while True:
            file.seek(offset)
            block = before + file.read(BLOCK_BYTES + _LONGEST_HEADER)
            if len(block) == 1:
                return
            at = 0
            while (at := block.find(b">", at + 1, BLOCK_BYTES + 1)) > 0:
                if block[at - 1] in b"\r\n":
                    found = _HEADER.match(block, at + 1, at + 1 + _LONGEST_HEADER)
                    header, name = (b"", b"") if found is None else found.groups()
                    text = header.decode(errors="replace").rstrip()
                    yield name.decode(errors="replace"), text, offset + at - 1
            before = block[BLOCK_BYTES : BLOCK_BYTES + 1] or b"\n"
            offset += BLOCK_BYTES
