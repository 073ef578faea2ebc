"""The `minimizer` and `mnbc` methods, which differ in their keys and in who votes."""

import functools
import threading
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np

from taxobayes.core.batch import ReadBatch
from taxobayes.core.errors import UsageError
from taxobayes.core.resources import Resources
from taxobayes.core.scores import Calls, Features, Rule, Runs
from taxobayes.database.catalogue import Catalogue
from taxobayes.database.segment import Segment, SegmentWriter
from taxobayes.database.snapshot import Snapshot, Source
from taxobayes.methods.method import Judge, Method, Parameter, Scorer, Sketch
from taxobayes.methods.minimizer import lexicographic, syncmers
from taxobayes.methods.minimizer.candidates import chained_genomes, closest_genomes
from taxobayes.methods.minimizer.counting import Bar, Membership, count_shared, held_fits
from taxobayes.methods.minimizer.keys import distinct, sorted_set
from taxobayes.methods.minimizer.lookup import load_shard
from taxobayes.methods.minimizer.merging import merge_memory, merge_segments, write_sketches
from taxobayes.methods.minimizer.mixture import prior_of, unseen_sample
from taxobayes.methods.minimizer.posterior import Prior, resolve
from taxobayes.methods.minimizer.voting import Election, Voters, held_by_best, link, vote


class _Engine(Method):
    by_species: ClassVar[bool]  # a species' genomes are pooled and have one vote between them

    @property
    def k(self) -> int:
        return self.parameters["k"]

    @abstractmethod
    def keys(self, batch: ReadBatch) -> Features:
        """The keys of each sequence of some reads."""

    @abstractmethod
    def bar(self, rule: Rule) -> Bar: ...

    def write(
        self, sketches: Sequence[tuple[int, Sketch]], out: SegmentWriter, resources: Resources
    ) -> None:
        write_sketches(sketches, 2 * self.k, out, resources)

    def merge(self, sources: Sequence[Source], out: SegmentWriter, resources: Resources) -> None:
        merge_segments(sources, 2 * self.k, out, resources)

    def merge_memory(self, segment: Segment) -> int:
        return merge_memory(segment)

    def scorer_memory(self, segment: Segment, rule: Rule) -> int:
        pooled = self.by_species and not rule.details
        colours = 16 * segment.facts["colours"] if pooled else self.merge_memory(segment)
        return sum(segment.chunk_sizes("pages")) + colours

    def scorer(self, snapshot: Snapshot, shard: int, resources: Resources) -> Scorer:
        return _Scorer(self, snapshot.catalogue, snapshot.sources_of(shard), resources.threads)

    def fits(self, features: Features, runs: Runs, rule: Rule) -> bool:
        if self.sample_step and not rule.per_read and not held_fits(features.starts, runs.held):
            return False
        totals = np.repeat(np.diff(features.starts), np.diff(runs.starts))
        named = not rule.details or runs.genome_starts.size > 0
        return named and bool(((runs.shared > 0) & (runs.shared <= totals)).all())

    def judge(self, snapshot: Snapshot) -> Judge:
        return _Judge(self, snapshot.catalogue)


class Minimizer(_Engine):
    name = "minimizer"
    takes: ClassVar[Mapping[str, Parameter]] = {
        "k": Parameter(21, syncmers.LEAST_K, syncmers.MOST_K)
    }
    rule = Rule(mu=0.005)
    options = (*Method.options, "min_confidence")
    sample_step = by_species = True

    def __init__(self, given: Mapping[str, int]) -> None:
        super().__init__(given)
        if self.k % 2 == 0:
            raise UsageError("--k must be odd for minimizer, so that a k-mer has a centre")

    def keys(self, batch: ReadBatch) -> Features:
        return syncmers.syncmers(batch, self.k, masked=False)

    def sketch(self, records: ReadBatch) -> Sketch:
        keys = syncmers.syncmers(records, self.k, masked=True).keys
        return Sketch(sorted_set(keys), keys.size)

    def bar(self, rule: Rule) -> Bar:
        return Bar.of(2, rule.mu, within=2)


class Mnbc(_Engine):
    name = "mnbc"
    takes: ClassVar[Mapping[str, Parameter]] = {
        "k": Parameter(15, 1, lexicographic.MOST_K),
        "min_length": Parameter(0, 0, 1 << 40),
    }
    rule = Rule(mu=0.35)
    by_species = False

    def kept_records(self, records: ReadBatch) -> ReadBatch:
        lengths, headers = np.diff(records.starts), np.split(records.ids, records.id_starts[1:-1])
        kept = lengths >= max(self.parameters["min_length"], 2 * self.k - 1)
        kept &= [b"plasmid" not in header.tobytes().lower() for header in headers]
        return records if kept.all() else records.select(kept)

    def keys(self, batch: ReadBatch) -> Features:
        return lexicographic.minimizers(batch, self.k)[0]

    def sketch(self, records: ReadBatch) -> Sketch:
        features, kmers = lexicographic.minimizers(records, self.k)
        return Sketch(sorted_set(features.keys), 2 * kmers)  # T counts both strands

    def bar(self, rule: Rule) -> Bar:
        return Bar.of(1, rule.mu, within=0)


def _genome_voters(catalogue: Catalogue) -> Voters:
    return Voters.of(catalogue.nodes, np.array([g.total for g in catalogue.genomes], np.float64))


class _Scorer:
    def __init__(
        self, method: _Engine, catalogue: Catalogue, sources: Sequence[Source], threads: int
    ) -> None:
        self._method, self._catalogue = method, catalogue
        self._sources, self._threads = sources, threads
        self._tables = load_shard([each for each, _ in sources], threads)
        self._loading = threading.Lock()
        if not method.by_species:
            self._voters, self._members = _genome_voters(catalogue), self._genomes
            return
        species, member = np.unique(catalogue.nodes, return_inverse=True)
        totals = catalogue.species_means(genome.total for genome in catalogue.genomes)
        pooled = [Source(each, np.append(member, -1)[rows]) for each, rows in sources]
        self._voters = Voters.of(species, totals[species])
        self._members = Membership.of_species(pooled, species.size, threads)

    @functools.cached_property
    def _genomes(self) -> Membership:
        return Membership.of_genomes(self._sources, len(self._catalogue.genomes), self._threads)

    def score(self, features: Features, rule: Rule) -> Runs:
        hits = count_shared(features, self._tables, self._members, self._method.bar(rule))
        runs = link(hits, features.starts, self._voters, len(self._catalogue.tree), rule)
        if self._method.sample_step and not rule.per_read:
            runs = runs._replace(held=hits.held)
        if not rule.details:
            return runs
        if self._method.by_species:
            with self._loading:
                genomes = self._genomes
            hits = count_shared(features, self._tables, genomes, Bar.of(1, 0, within=0))
        return runs._replace(
            genome_starts=hits.starts, genomes=hits.members, genome_shared=hits.shared
        )


class _Judge:
    def __init__(self, method: _Engine, catalogue: Catalogue) -> None:
        self._method, self._tree = method, catalogue.tree
        self._counts = np.bincount(catalogue.nodes)
        self._genomes = _genome_voters(catalogue)

    @functools.cached_property
    def _unseen(self) -> Prior:
        return prior_of(unseen_sample(self._counts), self._tree)

    def featurise(self, batch: ReadBatch) -> Features:
        return distinct(self._method.keys(batch), batch.mates)

    def decide(self, features: Features, scores: Sequence[Runs], rule: Rule) -> Calls:
        by_species, parents = self._method.by_species, self._tree.parents
        election = Election(self._method.bar(rule), float(rule.theta), by_species, parents)
        calls, ballots = vote(features.starts, scores, election)
        if self._method.sample_step and rule.per_read:
            calls = resolve(calls, self._tree, self._unseen, ladder=True, voted=True)
        elif self._method.sample_step:
            held = held_by_best(features.starts, scores, calls)
            calls = calls._replace(key_starts=features.starts, keys=features.keys, held=held)
        if not rule.details:
            return calls
        if by_species:
            return closest_genomes(calls, ballots, scores, self._genomes)
        return chained_genomes(calls, ballots, scores, self._genomes, rule.phi)
