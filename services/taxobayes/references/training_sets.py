"""Marker-gene training sets, in which each sequence is a reference.

RDP, DADA2, SINTAX and UNITE put the label in the header; mothur and QIIME 2 put it in a table.
"""

import functools
import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from xopen import xopen

from taxobayes.core.errors import InputError
from taxobayes.core.reading import reading
from taxobayes.references.cells import parse_id
from taxobayes.references.labelling import read_entries
from taxobayes.references.library import Record, describe_record, fasta_records, possible_ids
from taxobayes.references.reference import Provenance, Reference
from taxobayes.references.table_kinds import Description
from taxobayes.taxonomy.labels import Lineage, parse_lineage
from taxobayes.taxonomy.ranks import NO_RANK
from taxobayes.taxonomy.taxonomy import Taxonomy

_RDP_ROW = re.compile(r"(\d+) *\*(.+)\* *(-?\d+) *\* *(\d{1,9}) *\*([^*]*)")
_SINTAX = re.compile(r"(.*?);\s*tax=([^;]*)", re.IGNORECASE)
_UNITE = re.compile(r"(\S+)\|([kd]__.*)")
_ID_AND_LINEAGE = re.compile(r"([^\s;]+)\s+(.*;.*)")
_LARGEST_TAXONOMY = 256 << 20
_BLANKS = b" \t\r\n"


class _RdpTaxon(NamedTuple):
    name: str
    parent: str
    depth: int
    rank: str


class RdpTaxonomy:
    """Lines of `taxid*name*parent taxid*depth*rank`.

    Its taxids change from one training set to the next, so labels keep only ranks and names.
    """

    def __init__(self, path: Path) -> None:
        self._path, taxa = path, dict[str, _RdpTaxon]()
        problems = []
        for number, line in _lines(path):
            if not (row := _RDP_ROW.fullmatch(line)):
                problems.append(f"{path} row {number}: is not taxid*name*parent taxid*depth*rank")
                continue
            taxon = _RdpTaxon(_tidy(row[2]), row[3], int(row[4]), _tidy(row[5]).lower() or NO_RANK)
            if taxa.setdefault(row[1], taxon) != taxon:
                problems.append(f"{path} row {number}: the taxid {row[1]} is already in use")
        self._lineages: dict[str, Lineage] = {}  # by taxid, and by the names from the root down
        names: dict[str, str] = {}
        for taxid, (name, parent, depth, rank) in sorted(taxa.items(), key=lambda it: it[1].depth):
            if depth and (parent not in names or taxa[parent].depth != depth - 1):
                problems.append(f"{path}: {name} ({taxid}) has no parent at depth {depth - 1}")
            lineage = (*self._lineages.get(parent, ()), (rank, name, 0)) if depth else ()
            names[taxid] = f"{names.get(parent, '')}{name.casefold()};"
            self._lineages[taxid] = lineage
            if self._lineages.setdefault(names[taxid], lineage) != lineage:
                problems.append(f"{path}: two taxa of different ranks have the lineage of {name}")
        if problems:
            raise InputError.listing(problems)

    @staticmethod
    def is_in(path: Path) -> bool:
        return path.is_file() and any(_RDP_ROW.match(line) for _, line in _lines(path, 4096))

    def lineage(self, label: str) -> Lineage:
        """Of a taxid, or of names from the root down."""
        names = "".join(f"{_tidy(name).casefold()};" for name in label.rstrip("; ").split(";"))
        if not (lineage := self._lineages.get(label) or self._lineages.get(names)):
            raise ValueError(f"{self._path} has no taxon {label!r} below its root")
        return lineage


def _tidy(name: str) -> str:
    return " ".join(name.split())


def _lines(path: Path, most: int = _LARGEST_TAXONOMY + 1) -> Iterator[tuple[int, str]]:
    """Those that are neither blank nor comments, with their numbers."""
    with reading(path), xopen(path, "rb", threads=0) as file:
        if len(data := file.read(most)) > _LARGEST_TAXONOMY:
            raise InputError(f"{path}: is over the limit of 256 MB. Is this RDP's taxonomy?")
    text = data.decode("utf-8-sig", errors="replace")
    lines = enumerate(map(str.strip, text.splitlines()), 1)
    return ((number, line) for number, line in lines if line and not line.startswith("#"))


def _from_rdp_header(lineage: Callable[[str], Lineage], record: Record) -> tuple[str, Description]:
    label = record.header.removeprefix(record.id).strip()
    return record.id, Description(lineage(label), Provenance())


def _from_header(record: Record) -> tuple[str | None, Description]:
    """DADA2's headers have no id."""
    id: str | None
    if found := _SINTAX.match(record.header):
        id = found[1].split(";")[0].strip()
        label = re.sub(r"(?:^|,)\s*([a-zA-Z]):", r";\1__", found[2])[1:]
    elif found := _UNITE.fullmatch(record.header) or _ID_AND_LINEAGE.fullmatch(record.header):
        id, label = found.groups()
        if label.lower().startswith("root;"):
            raise InputError("its headers are in RDP's format. Give their ranks with --taxonomy")
    elif ";" in record.header and not re.search(r";\w+=", record.header):
        id, label = None, record.header
    else:
        raise ValueError("its header has no lineage. Give a table of lineages with --taxonomy")
    return id, Description(parse_lineage(label), Provenance())


def _content_ids(plain: Path, records: list[Record]) -> dict[Record, str]:
    """Ids that follow from the lineage and the letters, so that they are the same in any file."""
    ids, copies = {}, Counter[str]()
    with reading(plain), plain.open("rb") as file:
        for record in records:
            file.seek(record.start)
            letters = file.read(record.end - record.start).partition(b"\n")[2]
            content = repr(parse_lineage(record.header)).encode()
            id = hashlib.sha256(content + letters.translate(None, _BLANKS).upper()).hexdigest()[:16]
            copies[id] += 1
            ids[record] = id if copies[id] == 1 else f"{id}-{copies[id]}"
    return ids


def training_references(
    fasta: Path, plain: Path, labels: Path | None, taxonomy: Taxonomy | None, problems: list[str]
) -> list[Reference]:
    """One reference for each record. `plain` is `fasta` itself or its decompressed copy."""
    records = fasta_records(plain)
    describe: Callable[[Record], tuple[str | None, Description | None]] = _from_header
    if labels and RdpTaxonomy.is_in(labels):
        describe = functools.partial(_from_rdp_header, functools.cache(RdpTaxonomy(labels).lineage))
    elif labels or taxonomy:
        wanted = {name for record in records for name in possible_ids(record)}
        entries = read_entries(labels, wanted, taxonomy, problems) if labels else {}
        describe = lambda record: (record.id, describe_record(record, entries))  # noqa: E731
    described, faults = [], []
    for number, record in enumerate(records, 1):
        origin = f"{fasta} record {number} ({record.id})"
        try:
            id, found = describe(record)
            if found:
                described.append((record, id if id is None else parse_id(id), found, origin))
        except ValueError as error:
            faults.append(f"{origin}: {error}")
        except InputError as error:
            raise InputError(f"{fasta}: {error}") from None
    if len(faults) == len(records) > 1:
        raise InputError(f"{faults[0]}. No other record has a label either.")
    problems += faults
    made = _content_ids(plain, [record for record, id, _, _ in described if id is None])
    references: dict[str, Reference] = {}
    for record, id, (label, provenance), origin in described:
        span = ((record.start, record.end),)
        new = Reference(id or made[record], label, plain, span, provenance, origin)
        if (first := references.setdefault(new.id, new)) is not new:
            problems.append(f"{origin}: the id {id} is already used in {first.origin}")
    return list(references.values())
