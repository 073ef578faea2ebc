"""The tables that say what each genome is: our own, NCBI's, GTDB's and MNBC's."""

import re
from collections.abc import Callable
from typing import NamedTuple

from taxobayes.core.tables import Layout, Row
from taxobayes.references.cells import parse_date, parse_status, parse_taxid
from taxobayes.references.reference import LabelStatus, Provenance
from taxobayes.taxonomy.labels import Label, Step, parse_lineage
from taxobayes.taxonomy.ranks import RANKS
from taxobayes.taxonomy.taxonomy import Taxonomy

_NUMBER = re.compile(r"\d[\d.,\s]*(E\+\d+)?", re.IGNORECASE)
_BOOTSTRAP = re.compile(r"\((?:100|[1-9]?\d)\)(?=;)")  # as mothur's classifier writes after a name
_AFTER_FREE_TEXT = {  # columns of an assembly summary, and all that they can hold
    "version_status": re.compile("latest|replaced|suppressed"),
    "gbrs_paired_asm": re.compile(r"na|GC[AF]_\d+\.\d+"),
}


class Description(NamedTuple):
    label: Label
    provenance: Provenance


class TableKind(NamedTuple):
    """A kind of table. It has an `id` column, and `describe` raises ValueError for a bad row."""

    layout: Layout
    describe: Callable[[Row, Taxonomy | None], Description]


def _describe_own(row: Row, _: Taxonomy | None) -> Description:
    label: Label
    if taxid := row.optional("taxid"):
        label = parse_taxid(taxid)
    elif lineage := row.optional("lineage"):
        label = parse_lineage(lineage)
    else:
        raise ValueError("has neither a taxid nor a lineage")
    released = parse_date(row.optional("released"))
    status = parse_status(row.optional("label_status"))
    return Description(label, Provenance(row.optional("source"), released, status))


def _describe_pair(row: Row, _: Taxonomy | None) -> Description:
    if not (text := row.optional("label")):
        raise ValueError("has neither a taxid nor a lineage")
    text, scored = _BOOTSTRAP.subn("", text)
    if scored:
        return Description(parse_lineage(text), Provenance(label_status="predicted"))
    return Description(
        parse_lineage(text) if _is_lineage(text) else parse_taxid(text), Provenance()
    )


def _describe_classified(row: Row, taxonomy: Taxonomy | None) -> Description:
    """A row of a classifier's output, such as QIIME 2's or GTDB-Tk's, says how it decided."""
    label, provenance = _describe_own(row, taxonomy)
    if row.optional("confidence") and provenance.label_status == "unknown":
        provenance = provenance._replace(label_status="predicted")
    return Description(label, provenance)


def _is_lineage(text: str) -> bool:
    return "__" in text or ";" in text


def _is_pair(cells: list[str]) -> bool:
    if len(cells) < 2 or any(cells[2:]) or not cells[0] or re.search(r"__|\s", cells[0]):
        return False
    return bool(_NUMBER.fullmatch(cells[1])) or _is_lineage(cells[1])


def _describe_assembly(row: Row, taxonomy: Taxonomy | None) -> Description:
    return Description(assembly_taxid(row, taxonomy), assembly_provenance(row))


def assembly_taxid(row: Row, taxonomy: Taxonomy | None) -> int:
    """Of a row of NCBI's assembly summary."""
    taxid = parse_taxid(row.optional("taxid") or row.cells["species_taxid"])
    if row.optional("species_taxid") and not (taxonomy and taxonomy.taxon(taxid)):
        taxid = parse_taxid(row.cells["species_taxid"])  # a taxonomy may lack the newest strains
    return taxid


def assembly_provenance(row: Row) -> Provenance:
    status = assembly_status(
        type_material=bool(row.optional("relation_to_type_material")),
        isolate=bool(row.optional("infraspecific_name") or row.optional("isolate")),
        notes=f"{row.cells['excluded_from_refseq']} {row.cells['organism_name']}",
    )
    released = parse_date(row.optional("seq_rel_date"))
    return Provenance(archive_of(row.cells["id"]), released, status)


def _without_stray_tabs(header: list[str], cells: list[str]) -> list[str]:
    """NCBI leaves in the tabs that submitters type, which push the later cells to the right."""
    for column, value in _AFTER_FREE_TEXT.items():
        if column in header and (place := header.index(column)):
            shifts = range(len(cells) - len(header) + 1)
            end = place + next((n for n in shifts if value.fullmatch(cells[place + n])), 0)
            cells = [*cells[: place - 1], " ".join(cells[place - 1 : end]), *cells[end:]]
    return cells[: len(header)]  # any others are in the annotation's columns


def assembly_status(*, type_material: bool, isolate: bool, notes: str) -> LabelStatus:
    """Genomes binned from a metagenome often have an isolate name too, so the notes come first."""
    if re.search("metagenome|single cell|environmental|uncultured", notes, re.IGNORECASE):
        return "predicted"
    return "verified" if type_material or isolate else "unknown"


def archive_of(accession: str) -> str:
    return {"GCF_": "RefSeq", "GCA_": "GenBank"}.get(accession[:4], "")


def _describe_gtdb(row: Row, _: Taxonomy | None) -> Description:
    category = row.cells["ncbi_genome_category"]
    status = assembly_status(
        type_material=row.cells["type"].startswith("type strain"),
        isolate=category == "none",
        notes=category,
    )
    provenance = Provenance("GTDB", parse_date(row.optional("released")), status)
    return Description(parse_lineage(row.cells["gtdb_taxonomy"]), provenance)


def _describe_ranks(row: Row, taxonomy: Taxonomy | None) -> Description:
    """A column for each rank. Numbers become taxids, and a taxonomy only lends them names."""
    steps: list[Step] = []
    for rank in RANKS:
        name = re.sub("^[a-z]__", "", row.optional(rank))
        if name not in ("0", "1") and (_NUMBER.fullmatch(name) or name.startswith("#")):
            taxid = parse_taxid(name)  # which refuses a spreadsheet's #REF!
            known = taxonomy.taxon(taxid) if taxonomy else None
            steps.append((rank, known.name if known else str(taxid), taxid))
        elif name:
            steps.append((rank, name, 0))
    return Description(tuple(steps), Provenance())


_ID = ("genome_id", "assembly_accession", "accession.version", "accession", "user_genome",
       "feature_id", "sequence_id", "seqid", "genome", "name")  # fmt: skip
_OWN = {
    "id": _ID,
    "path": ("fasta_dna", "fasta", "file", "file_path", "file_name", "genome_path", "fasta_path"),
    "taxid": ("taxon_id", "taxonomy_id", "ncbi_taxid", "species_taxid"),
    "lineage": ("gtdb_taxonomy", "taxonomy", "classification", "taxon"),
    "source": (),
    "released": ("release_date", "date"),
    "label_status": (),
}
_SUMMARY_COLUMNS = (
    "taxid", "species_taxid", "organism_name", "infraspecific_name", "isolate", "seq_rel_date",
    "excluded_from_refseq", "relation_to_type_material", "refseq_category", "version_status",
    "assembly_level", "genome_rep", "ftp_path",
)  # fmt: skip

GENOME_TABLE = TableKind(Layout(_OWN, ("id", "path")), _describe_own)
ASSEMBLY_SUMMARY = TableKind(
    Layout(
        {"id": ("assembly_accession",), **dict.fromkeys(_SUMMARY_COLUMNS, ())},
        ("id", "species_taxid", "ftp_path"),
        quotes=False,
        mend=_without_stray_tabs,
    ),
    _describe_assembly,
)
_GTDB_METADATA = Layout(
    {
        "id": ("accession",),
        "gtdb_taxonomy": (),
        "ncbi_genome_category": (),
        "type": ("gtdb_type_designation_ncbi_taxa", "gtdb_type_designation"),
        "released": ("ncbi_seq_rel_date", "ncbi_date"),
    },
    ("id", "gtdb_taxonomy", "ncbi_genome_category"),
    quotes=False,
)
_RANK_COLUMNS = {"id": _ID, **dict.fromkeys(RANKS, ()), "domain": ("superkingdom",)}

# Tables that label genomes or sequences, in the order in which they are tried.
LABEL_TABLES = (
    ASSEMBLY_SUMMARY,
    TableKind(_GTDB_METADATA, _describe_gtdb),
    TableKind(Layout(_OWN, ("id", "taxid")), _describe_own),
    TableKind(
        Layout({**_OWN, "confidence": ("consensus", "classification_method")}, ("id", "lineage")),
        _describe_classified,
    ),
    TableKind(Layout(_RANK_COLUMNS, ("id", "species", "genus")), _describe_ranks),
    TableKind(Layout({"id": (), "label": ()}, (), is_row=_is_pair), _describe_pair),
)
