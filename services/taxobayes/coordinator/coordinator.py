"""Fans a batch out to the shards and merges their scores."""

import functools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from typing import NamedTuple

from taxobayes.core.batch import ReadBatch
from taxobayes.core.errors import DatabaseError
from taxobayes.core.scores import Called, Calls, Rule
from taxobayes.database.snapshot import Snapshot
from taxobayes.methods import method_of
from taxobayes.sample.confidence import confident
from taxobayes.sequences.reads import Block, read_blocks
from taxobayes.sequences.samples import Sample
from taxobayes.shard.shard import Holding, Shard


class Job(NamedTuple):
    """One batch, ready to be called on any thread."""

    run: Callable[[], Called]
    size: int  # of its input on disk


def blocks_of(sample: Sample, block_bytes: int, threads: int) -> Iterator[Block]:
    for files in sample.runs:
        yield from read_blocks(files, block_bytes, threads)


def check_cover(snapshot: Snapshot, holdings: Sequence[Holding]) -> None:
    """Refuses shards that do not add up to one version, whose calls would be quietly wrong."""
    whole = Holding.of(snapshot, 0)
    for holding in holdings:
        if holding._replace(shard=0) != whole:
            raise DatabaseError(
                f"shard {holding.shard + 1} is of version {holding.version} in layout "
                f"{holding.layout}, but {snapshot.folder} is at {whole.version} in {whole.layout}"
            )
    held = [holding.shard for holding in holdings]
    for shard in range(whole.shards):
        if held.count(shard) != 1:
            how = "is given more than once" if shard in held else "is missing"
            raise DatabaseError(f"shard {shard + 1} of {whole.shards} {how}")


class Coordinator:
    def __init__(
        self, snapshot: Snapshot, shards: Sequence[Shard], pool: Executor | None = None
    ) -> None:
        """With a pool, the shards are asked all at once, as those on other machines should be."""
        check_cover(snapshot, [shard.holding for shard in shards])
        self.legend, self.holding = snapshot.legend, Holding.of(snapshot, 0)
        self.method = method_of(snapshot)
        self._judge, self._shards = self.method.judge(snapshot), shards
        self._map = pool.map if pool and len(shards) > 1 else map

    def call(self, batch: ReadBatch, rule: Rule) -> Calls:
        """Final calls, each on its read's own evidence."""
        calls = self.decide(batch, rule._replace(per_read=True))
        return confident(calls, self.legend.catalogue.tree.parents, rule.min_confidence)

    def decide(self, batch: ReadBatch, rule: Rule) -> Calls:
        """Calls that still await a `SampleStep`."""
        features = self._judge.featurise(batch)
        scores = list(self._map(lambda shard: shard.score(features, rule), self._shards))
        return self._judge.decide(features, scores, rule)

    def jobs(self, sample: Sample, rule: Rule, threads: int) -> Iterator[Job]:
        def run(block: Block) -> Called:
            batch = block.parse()
            return Called(batch.heads(), self.decide(batch, rule))

        blocks = blocks_of(sample, self.method.block_for(rule, self.legend), threads)
        return (Job(functools.partial(run, block), block.size) for block in blocks)
