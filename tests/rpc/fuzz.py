"""Sends damaged messages through the checks and on into the kernels.

Run with NUMBA_BOUNDSCHECK=1: python -m tests.rpc.fuzz READS ROUNDS DB...
"""

import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from taxobayes.coordinator.coordinator import Job
from taxobayes.coordinator.results import Run, write_results
from taxobayes.core.batch import ReadBatch
from taxobayes.core.errors import TaxobayesError
from taxobayes.core.progress import silent
from taxobayes.core.resources import Resources
from taxobayes.core.scores import Called
from taxobayes.database.snapshot import Snapshot
from taxobayes.methods import method_of
from taxobayes.rpc import checks, limits
from taxobayes.rpc.v1 import packed_pb2
from taxobayes.rpc.wire import dtypes_of, fill
from taxobayes.sequences.samples import Sample
from taxobayes.shard.shard import LocalShard
from tests.rpc.harness import reads_in

rng = random.Random(4)


def damaged_array(array):
    array, at, how = array.copy(), rng.randrange(array.size + 1), rng.randrange(8)
    if how == 0:
        return array[:at]
    if how == 1 or not array.size:
        return np.insert(array, at, array[at - 1] if array.size else 0)
    if how == 2:
        return array[::-1] if at % 2 else array[:0]
    at %= array.size
    if how == 3:
        array[at] = rng.choice(array)
    elif how == 4:
        array[at : at + 1] += np.array(rng.choice([-1, 1, 2, 40])).astype(array.dtype)
    elif how == 5:
        array.view(np.uint8)[rng.randrange(array.nbytes)] ^= 1 << rng.randrange(8)
    elif array.dtype.kind == "f":
        array[at] = rng.choice([np.nan, np.inf, -np.inf, 1e29, -1e29, 0.0])
    else:
        ends = np.iinfo(array.dtype)
        array[slice(at, None) if how == 6 else at] = rng.choice([0, 1, ends.min, ends.max])
    return array


def damaged(value):
    """The value's message, with up to two fields spoilt."""
    arrays = dtypes_of(type(value))
    for name in rng.choices(value._fields, k=rng.choice([0, 1, 1, 1, 2])):
        spoilt = damaged_array(getattr(value, name)) if name in arrays else rng.randrange(4)
        value = value._replace(**{name: spoilt})
    return fill(getattr(packed_pb2, type(value).__name__)(), value)


class Pipeline:
    """Each method spoils what crosses one boundary, and takes what passes as far as it goes."""

    def __init__(self, db, scratch):
        self.snapshot, self.prefix = Snapshot.open(db), scratch / "out"
        self.method = method_of(self.snapshot)
        self.judge, self.checks = (
            self.method.judge(self.snapshot),
            checks.ScoreChecks(self.snapshot),
        )
        shards = range(self.snapshot.manifest.shards)
        self.shards = [LocalShard(self.snapshot, it, Resources.of(1)) for it in shards]
        self.k = self.method.parameters["k"]

    def score(self, features, rule):
        return [shard.score(features, rule) for shard in self.shards]

    def finish(self, heads, features, scores, rule):
        called = Called(heads, self.judge.decide(features, scores, rule))
        run = Run("", self.snapshot.legend, rule, 1, silent)
        write_results(run, Sample("", ()), [Job(lambda: called, 0)], self.prefix)

    def from_a_client(self, batch, rule):
        for part in checks.packed_reads(damaged(batch), limits.PACKED_READS).parts(900):
            features = self.judge.featurise(part)
            self.finish(part.heads(), features, self.score(features, rule), rule)

    def to_a_shard(self, batch, rule):
        self.score(checks.checked_features(damaged(self.judge.featurise(batch)), self.k), rule)

    def from_a_shard(self, batch, rule):
        features = self.judge.featurise(batch)
        scores = [
            self.checks.runs(damaged(it), features, rule) for it in self.score(features, rule)
        ]
        self.finish(batch.heads(), features, scores, rule)

    def from_a_file(self, batch, rule):
        whole, keyed = self.judge.featurise(batch), self.method.sample_step and not rule.per_read
        stored = whole if keyed else whole._replace(keys=whole.keys[:0])
        features = checks.checked_features(damaged(stored), self.k, keyed=keyed)
        heads = checks.stored_heads(damaged(batch.heads()), features)
        messages = (fill(packed_pb2.Runs(), it) for it in self.score(whole, rule))
        self.finish(
            heads, features, [self.checks.runs(it, features, rule) for it in messages], rule
        )

    def unchecked(self, batch, rule):
        """Shows that a bad index which got past the checks would be seen."""
        features = self.judge.featurise(batch)
        self.score(features._replace(starts=features.starts + 10_000), rule)


def fuzz(pipeline, sequences, rounds):
    outcomes = Counter()
    switches = {"details", "per_read", "all_scores"} & set(pipeline.method.options)
    for step in ("from_a_client", "to_a_shard", "from_a_shard", "from_a_file") * rounds:
        mates, reads = rng.choice([1, 2]), rng.randrange(1, 6)
        chosen = [
            it[: rng.choice([0, 9, 70, 200, 200])] for it in rng.sample(sequences, reads * mates)
        ]
        batch = ReadBatch.of([b"r%d" % it for it in range(reads)], chosen, mates)
        rule = pipeline.method.rule_with(**{it: rng.random() < 0.4 for it in sorted(switches)})
        try:
            getattr(pipeline, step)(batch, rule)
            outcomes[step, "passed"] += 1
        except TaxobayesError:
            outcomes[step, "refused"] += 1
    assert len(outcomes) == 8 and min(outcomes.values()) > rounds // 20, outcomes


def main(reads, rounds, *databases):
    sequences = [sequence.encode() for _, sequence in reads_in(Path(reads))]
    with tempfile.TemporaryDirectory() as scratch:
        pipelines = [Pipeline(Path(db), Path(scratch)) for db in databases]
        for pipeline in pipelines:
            fuzz(pipeline, sequences, int(rounds))
        try:
            pipelines[0].unchecked(ReadBatch.of([b""], sequences[:1]), pipelines[0].method.rule)
        except IndexError:
            return
    raise AssertionError("the kernels do not check their bounds")


if __name__ == "__main__":
    main(*sys.argv[1:])
