"""One version of a database, open for reading. Later updates and prunes do not touch it."""

import contextlib
import functools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import I64
from taxobayes.core.errors import DatabaseError, UsageError
from taxobayes.database.catalogue import Catalogue
from taxobayes.database.manifest import MANIFEST, OBJECTS, LogEntry, Manifest
from taxobayes.database.objects import read_object
from taxobayes.database.segment import Segment, damaged
from taxobayes.taxonomy.taxonomy import Taxonomy


class Source(NamedTuple):
    """A segment, and what each of its slots stands for; -1 for a slot to leave out."""

    segment: Segment
    slots: I64


class Legend(NamedTuple):
    """All that it takes to turn one version's calls into reports."""

    version: str
    method: str
    parameters: dict[str, int]
    catalogue: Catalogue


@contextlib.contextmanager
def opening() -> Iterator[None]:
    """Names the file of a database that could not be opened."""
    try:
        yield
    except FileNotFoundError as error:
        raise damaged(error.filename, "is missing") from error
    except OSError as error:
        raise DatabaseError(f"{error.filename}: cannot read: {error.strerror}") from error


def folder_of(database: str | Path) -> Path:
    if re.match(r"\w+://", str(database)):
        raise UsageError(f"{database} is an address, but this command needs the database's folder")
    return Path(database)


def split_version(database: str | Path) -> tuple[Path, str | None]:
    """The parts of `FOLDER` or `FOLDER@VERSION`."""
    whole, (folder, at, version) = folder_of(database), str(database).rpartition("@")
    if not at or "/" in version or (whole / MANIFEST).exists():
        return whole, None
    return Path(folder), version


class Snapshot:
    def __init__(self, folder: Path, manifest: Manifest, entry: LogEntry) -> None:
        self.folder, self.manifest, self.entry = folder, manifest, entry
        with opening():
            self.catalogue = Catalogue.from_bytes(read_object(folder / OBJECTS / entry.catalogue))
            self.segments = [Segment(folder / OBJECTS, entry) for entry in manifest.segments]

    @classmethod
    def open(cls, folder: Path, version: str | None = None) -> "Snapshot":
        manifest = Manifest.read(folder)
        while True:
            try:
                return cls(folder, manifest, manifest.find(version))
            except DatabaseError:
                earlier, manifest = manifest, Manifest.read(folder)
                if manifest == earlier:  # otherwise a writer tidied up while we were opening
                    raise

    @property
    def version(self) -> str:
        return self.entry.version

    @functools.cached_property
    def layout(self) -> str:
        return self.manifest.layout

    @property
    def legend(self) -> Legend:
        return Legend(self.version, self.manifest.method, self.manifest.parameters, self.catalogue)

    def taxonomy(self) -> Taxonomy:
        """The whole taxonomy, of which the catalogue's tree is the part in use."""
        with opening():
            return Taxonomy.from_bytes(read_object(self.folder / OBJECTS / self.entry.taxonomy))

    @functools.cached_property
    def sources(self) -> list[Source]:
        """Every segment, with each slot's row in the catalogue."""
        rows = {genome.serial: row for row, genome in enumerate(self.catalogue.genomes)}
        return [
            Source(each, np.array([rows.get(s, -1) for s in each.serials.tolist()], np.int64))
            for each in self.segments
        ]

    @functools.cached_property
    def placement(self) -> I64:
        """The shard of each genome: the one that holds most genomes of its species."""
        nodes = self.catalogue.nodes
        held = np.zeros((len(self.catalogue.tree), self.manifest.shards), np.int32)
        for segment, rows in self.sources:
            np.add.at(held[:, segment.entry.shard], nodes[rows[rows >= 0]], 1)
        shards: I64 = held.argmax(axis=1)[nodes]
        return shards

    @functools.cached_property
    def _sources_by_shard(self) -> list[list[Source]]:
        needed: list[list[Source]] = [[] for _ in range(self.manifest.shards)]
        homes = np.append(self.placement, -1)
        for each, rows in sorted(self.sources, key=lambda source: -source.segment.entry.size):
            for shard in set(homes[rows].tolist()) - {-1}:
                needed[shard].append(Source(each, np.where(homes[rows] == shard, rows, -1)))
        return needed

    def sources_of(self, shard: int) -> list[Source]:
        """The segments that one shard needs, largest first, with that shard's genomes alone."""
        return self._sources_by_shard[shard]
