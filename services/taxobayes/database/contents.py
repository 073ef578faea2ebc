"""Questions about what a database holds."""

import functools
from typing import Any

from taxobayes.core.errors import DatabaseError
from taxobayes.core.parallel import ordered_map
from taxobayes.database.manifest import FORMAT, OBJECTS
from taxobayes.database.objects import read_object
from taxobayes.database.snapshot import Snapshot, opening
from taxobayes.taxonomy.resolver import taxon_meant


def rows_within(snapshot: Snapshot, clade: str) -> list[int]:
    """The catalogue's rows in a clade, which is a taxid or a name in any letter case."""
    catalogue, tree = snapshot.catalogue, snapshot.catalogue.tree
    whole = functools.cache(snapshot.taxonomy)
    if (taxon := taxon_meant(clade, tree) or taxon_meant(clade, whole())) is None:
        return []
    if (node := tree.nodes.get(taxon.taxid)) is not None:
        inside = (catalogue.nodes >= node) & (catalogue.nodes < tree.ends[node])
        return [int(row) for row in inside.nonzero()[0]]
    # The tree stops at species, but a label may be a strain's.
    labels = {genome.label for genome in catalogue.genomes if isinstance(genome.label, int)}
    below = {label for label in labels if taxon in whole().lineage(label)}
    return [row for row, genome in enumerate(catalogue.genomes) if genome.label in below]


def summary(snapshot: Snapshot) -> dict[str, Any]:
    """Keys, colours and bytes are of all the segments, whichever versions they serve."""
    manifest, genomes = snapshot.manifest, snapshot.catalogue.genomes
    shard_bytes = [
        sum(segment.entry.size for segment, _ in snapshot.sources_of(shard))
        for shard in range(manifest.shards)
    ]
    with opening():
        stored = sum((snapshot.folder / OBJECTS / name).stat().st_size for name in manifest.objects)
    return {
        "version": snapshot.version,
        "number": snapshot.entry.number,
        "date": snapshot.entry.date,
        "tags": [tag for tag in manifest.tags if manifest.find(tag).version == snapshot.version],
        "method": manifest.method,
        "parameters": manifest.parameters,
        "genomes": len(genomes),
        "species": len({genome.species for genome in genomes}),
        "bases": sum(genome.bases for genome in genomes),
        "format": FORMAT,
        "layout": manifest.layout,
        "shards": manifest.shards,
        "shard_bytes": shard_bytes,
        "segments": len(manifest.segments),
        "keys": sum(segment.facts.get("keys", 0) for segment in snapshot.segments),
        "colours": sum(segment.facts.get("colours", 0) for segment in snapshot.segments),
        "bytes": stored,
        "versions_kept": len(manifest.kept),
    }


def verify(snapshot: Snapshot, threads: int) -> int:
    """Checks every byte of every kept version, and returns how many files that is."""
    segments = {segment.entry.name: segment for segment in snapshot.segments}

    def problem(name: str) -> str:
        try:
            with opening():
                if name in segments:
                    segments[name].verify()
                else:
                    read_object(snapshot.folder / OBJECTS / name)
        except DatabaseError as error:
            return str(error)
        return ""

    names = sorted(snapshot.manifest.objects)
    if problems := list(filter(None, ordered_map(problem, names, threads))):
        raise DatabaseError("\n".join(problems))
    return len(names) + 1
