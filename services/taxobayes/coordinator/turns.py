"""Classification against a database that does not fit in memory: its shards take turns."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from taxobayes.coordinator.coordinator import Job, blocks_of
from taxobayes.core.batch import Heads, ReadBatch
from taxobayes.core.errors import DatabaseError
from taxobayes.core.parallel import ordered_map
from taxobayes.core.progress import Progress
from taxobayes.core.resources import Resources, format_size
from taxobayes.core.scores import Called, Features, Rule, Runs
from taxobayes.core.spool import Spool
from taxobayes.database.manifest import MOST_SHARDS
from taxobayes.database.snapshot import Snapshot
from taxobayes.methods import method_of
from taxobayes.sequences.samples import Sample
from taxobayes.shard.shard import LocalShard, memory_needed

Part = TypeVar("Part")


def fits(snapshot: Snapshot, rule: Rule, resources: Resources) -> bool:
    """Whether all the shards can be loaded at once. Refuses a shard that cannot be at all."""
    needs = [memory_needed(snapshot, shard, rule) for shard in range(snapshot.manifest.shards)]
    if max(needs) > resources.memory:
        shards = 2 * sum(needs) // resources.spare + 1
        split = f", or split the database with `taxobayes db reshard {snapshot.folder} {shards}`"
        raise DatabaseError(
            f"{snapshot.folder}: a shard needs {format_size(max(needs))} of memory, but the limit "
            f"is {format_size(resources.memory)}. Raise --max-memory"
            f"{split if len(needs) < shards <= MOST_SHARDS else ''}."
        )
    return len(needs) == 1 or sum(needs) <= resources.spare


class Turns:
    """Reads every sample once, then loads each shard once. The rest waits in `scratch`."""

    def __init__(self, snapshot: Snapshot, rule: Rule, resources: Resources, scratch: Path) -> None:
        self._snapshot, self._rule, self._resources = snapshot, rule, resources
        self._judge = method_of(snapshot).judge(snapshot)
        self._reads: Spool[tuple[Heads, Features, int]] = Spool(scratch)
        self._scores: Spool[Runs] = Spool(scratch)
        self._batches: dict[str, range] = {}

    def read(self, sample: Sample) -> None:
        size = method_of(self._snapshot).block_for(self._rule, self._snapshot.legend)
        blocks = blocks_of(sample, size, self._resources.threads)
        self.take(sample, blocks, lambda block: (block.parse(), block.size))

    def take(
        self, sample: Sample, parts: Iterable[Part], parse: Callable[[Part], tuple[ReadBatch, int]]
    ) -> None:
        """`parse` gives a part's reads, and its size on disk."""

        def featurise(part: Part) -> tuple[Heads, Features, int]:
            batch, size = parse(part)
            return batch.heads(), self._judge.featurise(batch), size

        first = len(self._reads)
        for item in ordered_map(featurise, parts, self._resources.threads):
            self._reads.append(item)
        self._batches[sample.name] = range(first, len(self._reads))

    def score(self, progress: Progress) -> None:
        shards = self._snapshot.manifest.shards
        for shard in range(shards):
            progress("Scoring shard by shard", shard, shards)
            self._take_turn(LocalShard(self._snapshot, shard, self._resources))

    def _take_turn(self, shard: LocalShard) -> None:
        def score(batch: int) -> Runs:
            return shard.score(self._reads[batch][1], self._rule)

        for runs in ordered_map(score, range(len(self._reads)), self._resources.threads):
            self._scores.append(runs)

    def jobs(self, sample: Sample) -> Iterator[Job]:
        def decide(batch: int, heads: Heads, features: Features) -> Called:
            turns = range(batch, len(self._scores), len(self._reads))
            scores: Sequence[Runs] = [self._scores[turn] for turn in turns]
            return Called(heads, self._judge.decide(features, scores, self._rule))

        for batch in self._batches[sample.name]:
            heads, features, size = self._reads[batch]
            yield Job(functools.partial(decide, batch, heads, features), size)

    def close(self) -> None:
        with contextlib.closing(self._reads):
            self._scores.close()
