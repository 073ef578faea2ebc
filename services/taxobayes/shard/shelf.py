"""The versions of a database that a long-running process keeps in memory."""

import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from taxobayes.core.errors import DatabaseError, UsageError
from taxobayes.core.resources import Resources, format_size
from taxobayes.database.manifest import Manifest
from taxobayes.database.snapshot import Snapshot
from taxobayes.methods import method_of
from taxobayes.shard.shard import Holding, LocalShard, memory_needed

MOST_VERSIONS = 3  # in memory at once; a newer one waits until one of them is out of use


class Latest:
    """A folder's latest version, or a named one, opened again only when the folder has changed."""

    def __init__(self, folder: Path, version: str | None = None) -> None:
        self.folder, self.version = folder, version
        self._snapshot: Snapshot | None = None

    def __call__(self) -> Snapshot:
        snapshot = self._snapshot
        if snapshot is None or snapshot.manifest != Manifest.read(self.folder):
            snapshot = self._snapshot = Snapshot.open(self.folder, self.version)
        return snapshot


def check_room(held: int) -> None:
    if held >= MOST_VERSIONS:
        raise DatabaseError(f"a new version must wait, because {held} older ones are still in use")


def load(
    snapshot: Snapshot, shards: Sequence[int], held: int, resources: Resources
) -> list[LocalShard]:
    """Loads shards beside `held` earlier versions of them, which are about as large."""
    rule = method_of(snapshot).rule
    needed = (held + 1) * sum(memory_needed(snapshot, shard, rule) for shard in shards)
    if needed > resources.memory:
        beside = " beside the one in use" if held else ""
        raise UsageError(
            f"{snapshot.folder}: loading version {snapshot.version}{beside} takes "
            f"{format_size(needed)} of memory, but the limit is {format_size(resources.memory)}. "
            "Raise --max-memory, or spread more shards over more machines."
        )
    return [LocalShard(snapshot, shard, resources) for shard in shards]


class Shelf:
    """One shard's latest version, and each earlier one until `lease` seconds after its last use."""

    def __init__(self, latest: Latest, shard: int, resources: Resources, lease: float) -> None:
        self._latest, self._shard, self._resources = latest, shard, resources
        self._lease = lease
        # Replaced whole, so that readers need no lock. The last is the newest.
        self.held: dict[Holding, tuple[Snapshot, LocalShard]] = {}
        self._wanted: dict[Holding, float] = {}

    def keep(self, holdings: Iterable[Holding]) -> None:
        """Renews the lease on the versions of these holdings, whichever shard they name."""
        for holding in holdings:
            if (own := holding._replace(shard=self._shard)) in self.held:
                self._wanted[own] = time.monotonic()

    def take(self, holding: Holding) -> tuple[Snapshot, LocalShard]:
        if (found := self.held.get(holding)) is None:
            raise DatabaseError(f"this shard does not hold {holding}")
        return found

    def refresh(self) -> None:
        self.keep(list(self.held)[-1:])
        stale = time.monotonic() - self._lease
        self.held = {it: each for it, each in self.held.items() if self._wanted[it] > stale}
        snapshot = self._latest()
        holding, held = Holding.of(snapshot, self._shard), dict(self.held)
        if (newest := held.pop(holding, None)) is None:
            check_room(len(held))
            newest = snapshot, load(snapshot, [self._shard], len(held), self._resources)[0]
            self.keep(list(held)[-1:])
        self._wanted[holding] = time.monotonic()
        self.held = {**held, holding: newest}
