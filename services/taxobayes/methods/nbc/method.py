"""The `nbc` method: P(k-mer | species) = (f + 1) / D, where D is Σ f plus the possible k-mers."""

import math
from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np

from taxobayes.core.batch import ReadBatch
from taxobayes.core.resources import Resources
from taxobayes.core.scores import Calls, Features, Rule, Runs
from taxobayes.database.catalogue import Catalogue
from taxobayes.database.segment import Segment, SegmentWriter
from taxobayes.database.snapshot import Snapshot, Source
from taxobayes.methods.method import Judge, Method, Parameter, Scorer, Sketch
from taxobayes.methods.minimizer.lexicographic import MOST_K
from taxobayes.methods.minimizer.merging import merge_memory
from taxobayes.methods.nbc.kmers import all_kmers, canonical_kmers
from taxobayes.methods.nbc.planes import merge_counts, write_counts
from taxobayes.methods.nbc.posterior import Clades, most_probable, score_table
from taxobayes.methods.nbc.ranking import BINS
from taxobayes.methods.nbc.scoring import Classes, CountScorer


class Nbc(Method):
    name = "nbc"
    takes: ClassVar[Mapping[str, Parameter]] = {"k": Parameter(15, 1, MOST_K)}
    rule = Rule(mu=0.0)
    options = ("details", "all_scores", "min_log_odds", "min_confidence")
    block_bytes = 1 << 20  # each base becomes a key of eight bytes

    @property
    def k(self) -> int:
        return self.parameters["k"]

    def sketch(self, records: ReadBatch) -> Sketch:
        keys = all_kmers(records, self.k, np.int32).keys
        return Sketch(keys, keys.size)

    def write(
        self, sketches: Sequence[tuple[int, Sketch]], out: SegmentWriter, resources: Resources
    ) -> None:
        write_counts(sketches, 2 * self.k, out, resources)

    def merge(self, sources: Sequence[Source], out: SegmentWriter, resources: Resources) -> None:
        merge_counts(sources, 2 * self.k, out, resources)

    def merge_memory(self, segment: Segment) -> int:
        return merge_memory(segment)

    def scorer_memory(self, segment: Segment, rule: Rule) -> int:
        return sum(segment.chunk_sizes("pages")) + merge_memory(segment)

    def scorer(self, snapshot: Snapshot, shard: int, resources: Resources) -> Scorer:
        catalogue = snapshot.catalogue
        counted = np.bincount(catalogue.nodes, [genome.total for genome in catalogue.genomes])
        species = np.unique(catalogue.nodes[snapshot.placement == shard])
        # NumPy's logarithm may differ in the last bit from one processor to another.
        logs = [math.log(total + canonical_kmers(self.k)) for total in counted[species].tolist()]
        classes = Classes(species, np.array(logs, np.float64))
        return CountScorer(snapshot.sources_of(shard), classes, catalogue.nodes, resources.threads)

    def fits(self, features: Features, runs: Runs, rule: Rule) -> bool:
        return runs.masses.size == BINS * (features.starts.size - 1)

    def judge(self, snapshot: Snapshot) -> Judge:
        return _Judge(self.k, snapshot.catalogue)


class _Judge:
    def __init__(self, k: int, catalogue: Catalogue) -> None:
        self._k, self._species = k, np.unique(catalogue.nodes)
        self._clades = Clades.of(catalogue.tree)

    def featurise(self, batch: ReadBatch) -> Features:
        return all_kmers(batch, self._k)

    def decide(self, features: Features, scores: Sequence[Runs], rule: Rule) -> Calls:
        totals = np.diff(features.starts).astype(np.int32)
        least = np.full(totals.size, -math.inf)
        if rule.min_log_odds is not None:
            least = totals * (rule.min_log_odds - math.log(canonical_kmers(self._k)))
        calls = most_probable(totals, scores, least, self._clades)
        if rule.details:  # a species' genomes are pooled, so none is named
            calls = calls._replace(genome_starts=np.zeros_like(calls.starts))
        if rule.all_scores:
            calls = calls._replace(all_scores=score_table(scores, self._species).ravel())
        return calls
