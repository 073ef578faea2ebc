"""Questions about what a database holds."""

from typing import Any

from taxobayes.core.errors import DatabaseError, InputError
from taxobayes.core.parallel import ordered_map
from taxobayes.database.manifest import FORMAT, OBJECTS
from taxobayes.database.objects import read_object
from taxobayes.database.snapshot import Snapshot, reading


def rows_within(snapshot: Snapshot, clade: str) -> list[int]:
    """The catalogue's rows in a clade, which is a taxid or a name in any letter case."""
    catalogue, tree, name = snapshot.catalogue, snapshot.catalogue.tree, " ".join(clade.split())
    taxonomy = snapshot.taxonomy()
    if name.isdecimal():
        taxids = [int(name) if int(name) in tree.nodes else taxonomy.current(int(name)) or 0]
    else:
        taxids = [taxon.taxid for taxon in tree.taxa if taxon.name.casefold() == name.casefold()]
        if len(taxids) > 1:
            choices = " and ".join(f"{it} ({tree.taxa[tree.nodes[it]].rank})" for it in taxids)
            raise InputError(f"{clade} is the name of taxids {choices}. Give the taxid.")
        taxids = taxids or [taxon.taxid for taxon in taxonomy.find(name)]
    if len(taxids) == 1 and (node := tree.nodes.get(taxids[0])) is not None:
        inside = (catalogue.nodes >= node) & (catalogue.nodes < tree.ends[node])
        return [int(row) for row in inside.nonzero()[0]]
    # The tree stops at species, but a label may be a strain's.
    labels = {genome.label for genome in catalogue.genomes if isinstance(genome.label, int)}
    below = {it for it in labels if any(step.taxid in taxids for step in taxonomy.lineage(it))}
    return [row for row, genome in enumerate(catalogue.genomes) if genome.label in below]


def summary(snapshot: Snapshot) -> dict[str, Any]:
    """Keys, colours and bytes are of all the segments, whichever versions they serve."""
    manifest, genomes = snapshot.manifest, snapshot.catalogue.genomes
    shard_bytes = [
        sum(segment.entry.size for segment, _ in snapshot.sources_of(shard))
        for shard in range(manifest.shards)
    ]
    with reading():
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
            with reading():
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
