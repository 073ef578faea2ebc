"""The `rdp` method: naive Bayes over 8-mers, with a bootstrap confidence at each rank."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np

from taxobayes.core.arrays import U8
from taxobayes.core.batch import ReadBatch
from taxobayes.core.errors import InputError
from taxobayes.core.resources import Resources
from taxobayes.core.scores import Calls, Features, Rule, Runs
from taxobayes.database.segment import Segment, SegmentWriter
from taxobayes.database.snapshot import Snapshot, Source
from taxobayes.methods.method import Judge, Method, Parameter, Scorer, Sketch
from taxobayes.methods.rdp.bootstrap import Clades, best_of, calls_of
from taxobayes.methods.rdp.model import Priors, table_memory, train
from taxobayes.methods.rdp.search import TRIALS, Trials, Winners, find_winners, round_starts
from taxobayes.methods.rdp.store import (
    CHUNK_BYTES,
    holders_in,
    letters_in,
    sequences_in,
    write_sequences,
)
from taxobayes.methods.rdp.ties import Ties
from taxobayes.methods.rdp.words import WORD_LENGTH, encode, leanings_of, query_words

# A reference this long holds nearly every word. Below it, the trainer keeps one in one segment.
LONGEST_SEQUENCE = 500_000


def priors_of(snapshot: Snapshot) -> Priors:
    return Priors.of(holders_in(snapshot), len(snapshot.catalogue.genomes))


class Rdp(Method):
    name = "rdp"
    takes: ClassVar[Mapping[str, Parameter]] = {"k": Parameter(*[WORD_LENGTH] * 3)}
    rule = Rule(mu=0, min_confidence=0.8)
    options = ("min_confidence", "min_words", "details")
    lowest_rank = None
    by_sequence = True
    block_bytes = 256 << 10

    def sketch(self, records: ReadBatch) -> Sketch:
        if records.bases.size > LONGEST_SEQUENCE:
            raise InputError(
                f"has more than {LONGEST_SEQUENCE:,} letters. The rdp method is for marker genes; "
                "use another method for genomes."
            )
        return Sketch(*encode(records))

    def write(
        self, sketches: Sequence[tuple[int, Sketch]], out: SegmentWriter, resources: Resources
    ) -> None:
        slots: dict[int, list[U8]] = defaultdict(list)
        for slot, sketch in sketches:
            slots[slot].append(sketch.data)
        write_sequences([np.concatenate(slots[slot]) for slot in range(len(slots))], out)

    def merge(self, sources: Sequence[Source], out: SegmentWriter, resources: Resources) -> None:
        found = sequences_in(sources, resources.threads)
        write_sequences([found.codes_of(slot) for slot in found.numbers], out)

    def merge_memory(self, segment: Segment) -> int:
        return letters_in(segment) + 200 * segment.serials.size + CHUNK_BYTES

    def scorer_memory(self, segment: Segment, rule: Rule) -> int:
        """A letter brings at most one entry, which is also listed while the model loads."""
        return self.merge_memory(segment) + 8 * letters_in(segment)

    def class_memory(self, classes: int) -> int:
        return table_memory(classes)

    def fits(self, features: Features, runs: Runs, rule: Rule) -> bool:
        whole = not runs.species.size or np.array_equal(runs.starts, round_starts(features, TRIALS))
        return whole and features.strands.size == features.starts.size - 1

    def scorer(self, snapshot: Snapshot, shard: int, resources: Resources) -> Scorer:
        return _Scorer(snapshot, shard, resources.threads)

    def judge(self, snapshot: Snapshot) -> Judge:
        return _Judge(snapshot)


class _Scorer:
    """A run is the shard's best class in one round: first the whole read, then each trial."""

    def __init__(self, snapshot: Snapshot, shard: int, threads: int) -> None:
        catalogue = snapshot.catalogue
        sequences = sequences_in(snapshot.sources_of(shard), threads)
        self._model = train(sequences, catalogue.nodes, priors_of(snapshot), threads)
        self._ties = Ties.of(catalogue.tree)

    def score(self, features: Features, rule: Rule) -> Runs:
        trials = Trials(TRIALS, rule.min_words, self._ties)
        starts, nodes, scores = find_winners(self._model, features, trials)
        if not self._model.nodes.size:
            starts, nodes, scores = np.zeros_like(starts), nodes[:0], scores[:0]
        return Runs(starts, nodes, np.ones_like(nodes), np.zeros_like(nodes), scores, scores)


class _Judge:
    def __init__(self, snapshot: Snapshot) -> None:
        self._leanings = leanings_of(priors_of(snapshot).logs)
        self._clades, self._ties = (
            Clades.of(snapshot.catalogue.tree),
            Ties.of(snapshot.catalogue.tree),
        )

    def featurise(self, batch: ReadBatch) -> Features:
        if (long := np.flatnonzero(np.diff(batch.starts) > LONGEST_SEQUENCE)).size:
            raise InputError(
                f"read {batch.id_of(long[0] // batch.mates)!r} has more than {LONGEST_SEQUENCE:,} "
                "letters. The rdp method is for marker genes; use another for contigs and genomes."
            )
        return query_words(batch, self._leanings)

    def decide(self, features: Features, scores: Sequence[Runs], rule: Rule) -> Calls:
        answers = [runs for runs in scores if runs.species.size] or scores[:1]
        shards = [Winners(runs.starts, runs.species, runs.high) for runs in answers]
        return calls_of(features, best_of(shards, self._ties), self._clades)
