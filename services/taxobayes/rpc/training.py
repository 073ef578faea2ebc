"""The trainer's messages to and from its objects: labels, taxonomies, references and changes."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from taxobayes.core.errors import InputError
from taxobayes.core.reading import reading
from taxobayes.database.diff import Diff
from taxobayes.references.cells import parse_date, parse_id, parse_status
from taxobayes.references.reference import Provenance, Reference
from taxobayes.rpc.limits import PIECE_BYTES
from taxobayes.rpc.v1 import common_pb2
from taxobayes.rpc.v1 import trainer_pb2 as pb
from taxobayes.rpc.wire import fill, text_of, unpack
from taxobayes.taxonomy.labels import Label, parse_lineage
from taxobayes.taxonomy.taxonomy import Merges, Taxa, Taxonomy
from taxobayes.taxonomy.tree import Taxon
from taxobayes.trainer.draft import Change

_TAXA_IN_A_PIECE = 20_000


def _plain(text: str) -> str:
    """Names end up in tables, where a tab or a line end would start another cell."""
    return " ".join(text.split())


def label_message(label: Label) -> pb.Label:
    if isinstance(label, int):
        return pb.Label(taxid=label)
    taxa = [common_pb2.Taxon(rank=rank, name=name, taxid=taxid) for rank, name, taxid in label]
    return pb.Label(steps=pb.LabelSteps(taxa=taxa))


def label_from(message: pb.Label) -> Label:
    if message.HasField("steps"):
        if any(it.taxid < 0 or not _plain(it.name) for it in message.steps.taxa):
            raise InputError("a lineage has a taxon with no name, or with a negative taxid")
        return tuple((_plain(it.rank), _plain(it.name), it.taxid) for it in message.steps.taxa)
    return parse_lineage(message.lineage) if message.HasField("lineage") else message.taxid


def taxonomy_pieces(taxonomy: Taxonomy | None) -> Iterator[pb.TaxonomyPiece]:
    if taxonomy is None:
        return
    taxa, merges = taxonomy.columns
    for start in range(0, max(len(taxonomy), merges.old.size), _TAXA_IN_A_PIECE):
        part = slice(start, start + _TAXA_IN_A_PIECE)
        yield pb.TaxonomyPiece(
            taxids=taxa.taxids[part].tolist(),
            parents=taxa.parents[part].tolist(),
            ranks=[taxa.rank_names[code] for code in taxa.ranks[part].tolist()],
            names=map(taxa.names.get, range(len(taxonomy))[part]),
            merged_from=merges.old[part].tolist(),
            merged_into=merges.new[part].tolist(),
        )


def taxonomy_from(pieces: Sequence[pb.TaxonomyPiece]) -> Taxonomy | None:
    parts = []
    merged: dict[int, int] = {}
    for it in pieces:
        try:
            rows = zip(it.taxids, it.parents, it.ranks, it.names, strict=True)
            taxa = [
                Taxon(id, parent, _plain(rank), _plain(name)) for id, parent, rank, name in rows
            ]
            merges = dict(zip(it.merged_from, it.merged_into, strict=True))
        except ValueError:
            raise InputError("the taxonomy's columns differ in length") from None
        if min([*it.taxids, *merges, *merges.values()], default=1) < 1:
            raise InputError("the taxonomy has a taxid below 1")
        parts.append(Taxa.of(taxa))
        merged |= merges
    if not parts:
        return None
    return Taxonomy.from_columns(parts, Merges.of(merged))


def genome_requests(reference: Reference) -> Iterator[pb.AddGenomesRequest]:
    """A whole file goes as it is, compressed or not."""
    header = pb.GenomeHeader(
        id=reference.id,
        label=label_message(reference.label),
        origin=text_of(reference.origin),
        file_name=text_of(reference.path),
    )
    yield pb.AddGenomesRequest(genome=fill(header, reference.provenance))
    with reading(reference.path), reference.path.open("rb") as file:
        for start, end in reference.spans or [(0, reference.path.stat().st_size)]:
            file.seek(start)
            while data := file.read(min(PIECE_BYTES, end - file.tell())):
                yield pb.AddGenomesRequest(fasta=data)
            if reference.spans:
                yield pb.AddGenomesRequest(fasta=b"\n")


def reference_from(header: pb.GenomeHeader, path: Path) -> Reference:
    """`path` is of the server's choosing."""
    try:
        released, status = parse_date(header.released), parse_status(header.label_status)
        provenance = Provenance(_plain(header.source), released, status)
        label = label_from(header.label)
        return Reference(parse_id(header.id), label, path, (), provenance, header.origin)
    except ValueError as error:
        raise InputError(f"{header.origin or 'an uploaded genome'}: {error}") from None


def change_message(change: Change) -> pb.Change:
    def pair(before: Taxon, after: Taxon, id: str = "") -> pb.TaxonChange:
        old, new = fill(common_pb2.Taxon(), before), fill(common_pb2.Taxon(), after)
        return pb.TaxonChange(before=old, after=new, id=id)

    diff = change.diff
    return pb.Change(
        version=change.version,
        number=change.number,
        genomes=change.genomes,
        added=diff.added,
        removed=diff.removed,
        replaced=diff.replaced,
        relabelled=[pair(before, after, id) for id, before, after in diff.relabelled],
        renumbered=[pair(*it) for it in diff.renumbered],
        revised=[pair(*it) for it in diff.revised],
        skipped=[pb.GenomeNote(id=id, note=note) for id, note in change.skipped],
        duplicates=[pb.GenomeNote(id=id, note=note) for id, note in change.duplicates],
    )


def change_from(message: pb.Change) -> Change:
    def pair(it: pb.TaxonChange) -> tuple[Taxon, Taxon]:
        return unpack(Taxon, it.before), unpack(Taxon, it.after)

    diff = Diff(
        added=list(message.added),
        removed=list(message.removed),
        replaced=list(message.replaced),
        relabelled=[(it.id, *pair(it)) for it in message.relabelled],
        renumbered=list(map(pair, message.renumbered)),
        revised=list(map(pair, message.revised)),
    )
    skipped = [(it.id, it.note) for it in message.skipped]
    duplicates = [(it.id, it.note) for it in message.duplicates]
    return Change(message.version, message.number, message.genomes, diff, skipped, duplicates)
