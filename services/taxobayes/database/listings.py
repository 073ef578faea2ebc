"""A database's versions and genomes as users see them: the rows of `db log` and `db list`."""

from typing import NamedTuple

from taxobayes.database.contents import rows_within
from taxobayes.database.manifest import Manifest
from taxobayes.database.snapshot import Snapshot


class Version(NamedTuple):
    number: int  # from 1
    version: str
    date: str  # ISO 8601, UTC
    action: str
    genomes: int
    state: str  # kept or pruned
    tags: list[str]
    reason: str


class GenomeRow(NamedTuple):
    id: str
    taxid: int  # of its species
    species: str
    bases: int
    hash: str  # of its sequence
    source: str
    released: str
    label_status: str


def versions_in(manifest: Manifest) -> list[Version]:
    return [
        Version(
            number=it.number,
            version=it.version,
            date=it.date,
            action=it.action,
            genomes=it.genomes,
            state="kept" if it.catalogue else "pruned",
            tags=manifest.tags_of(it),
            reason=it.reason,
        )
        for it in manifest.log
    ]


def genome_rows(snapshot: Snapshot, clade: str | None) -> list[GenomeRow]:
    genomes, tree = snapshot.catalogue.genomes, snapshot.catalogue.tree
    if clade is not None:
        genomes = [genomes[row] for row in rows_within(snapshot, clade)]
    return [
        GenomeRow(
            id=it.id,
            taxid=it.species,
            species=tree.taxa[tree.nodes[it.species]].name,
            bases=it.bases,
            hash=it.digest,
            source=it.source,
            released=it.released,
            label_status=it.label_status,
        )
        for it in genomes
    ]
