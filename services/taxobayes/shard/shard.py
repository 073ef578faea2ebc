"""A shard, and what the coordinator needs of one wherever it runs."""

from typing import NamedTuple, Protocol

from taxobayes.core.errors import UsageError
from taxobayes.core.resources import Resources
from taxobayes.core.scores import Features, Rule, Runs
from taxobayes.database.snapshot import Snapshot
from taxobayes.methods import method_of


def _check_number(snapshot: Snapshot, shard: int) -> None:
    shards = snapshot.manifest.shards
    if not 0 <= shard < shards:
        raise UsageError(f"{snapshot.folder} has shards 1 to {shards}, not {shard + 1}")


class Holding(NamedTuple):
    """Which part of which database some scores are about."""

    version: str
    layout: str
    shard: int  # from 0; users count from 1
    shards: int

    @classmethod
    def of(cls, snapshot: Snapshot, shard: int) -> "Holding":
        manifest = snapshot.manifest
        _check_number(snapshot, shard)
        return cls(snapshot.version, snapshot.layout, shard, manifest.shards)

    def __str__(self) -> str:
        part = f"shard {self.shard + 1} of {self.shards}"
        return f"{part} (version {self.version}, layout {self.layout})"


class Shard(Protocol):
    holding: Holding

    def score(self, features: Features, rule: Rule) -> Runs: ...


class LocalShard:
    """A shard in this process's memory."""

    def __init__(self, snapshot: Snapshot, shard: int, resources: Resources) -> None:
        self.holding = Holding.of(snapshot, shard)
        self._scorer = method_of(snapshot).scorer(snapshot, shard, resources)

    def score(self, features: Features, rule: Rule) -> Runs:
        return self._scorer.score(features, rule)


def memory_needed(snapshot: Snapshot, shard: int, rule: Rule) -> int:
    """The bytes that a shard's index takes once loaded."""
    _check_number(snapshot, shard)
    method = method_of(snapshot)
    classes = len(set(snapshot.catalogue.nodes[snapshot.placement == shard].tolist()))
    segments = (method.scorer_memory(segment, rule) for segment, _ in snapshot.sources_of(shard))
    return sum(segments) + method.class_memory(classes)
