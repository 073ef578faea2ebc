"""What the trainer, the shards and the coordinator ask of a method."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple, Protocol

from taxobayes.core.arrays import Array
from taxobayes.core.batch import ReadBatch
from taxobayes.core.errors import UsageError
from taxobayes.core.resources import Resources
from taxobayes.core.scores import Calls, Features, Rule, Runs
from taxobayes.database.segment import Segment, SegmentWriter
from taxobayes.database.snapshot import Legend, Snapshot, Source

_SCORED_BYTES = 32 << 20  # of reads' text, times the taxa: about 200,000 scores for short reads
_LEAST_BLOCK = 4096


class Parameter(NamedTuple):
    default: int
    least: int
    most: int


class Sketch(NamedTuple):
    """What a method keeps of some records of one genome until it writes a segment."""

    data: Array
    total: int  # their part of the genome's T


class Scorer(Protocol):
    """One shard's index, in memory. Safe to call from several threads."""

    def score(self, features: Features, rule: Rule) -> Runs: ...


class Judge(Protocol):
    """The coordinator's half of a method. Safe to call from several threads."""

    def featurise(self, batch: ReadBatch) -> Features: ...

    def decide(self, features: Features, scores: Sequence[Runs], rule: Rule) -> Calls: ...


class Method(ABC):
    name: ClassVar[str]
    takes: ClassVar[Mapping[str, Parameter]]  # fixed when a database is built
    rule: ClassVar[Rule]  # the default
    options: ClassVar[tuple[str, ...]] = ("mu", "phi", "theta", "details")  # of the rule, in use
    sample_step: ClassVar[bool] = False  # whether its calls are weighed by the whole sample
    block_bytes: ClassVar[int] = 4 << 20  # of the text of a batch of reads
    lowest_rank: ClassVar[str | None] = "species"  # of the classes; None for the labels' own
    by_sequence: ClassVar[bool] = False  # whether each record of one FASTA file is a reference

    def __init__(self, given: Mapping[str, int]) -> None:
        for name, value in given.items():
            option = f"--{name.replace('_', '-')}"
            if name not in self.takes:
                raise UsageError(f"the {self.name} method has no {option}")
            _, least, most = self.takes[name]
            if not least <= value <= most:
                raise UsageError(f"{option} must be from {least} to {most} for {self.name}")
        self.parameters = {name: given.get(name, it.default) for name, it in self.takes.items()}

    def rule_with(self, **options: float | None) -> Rule:
        """The default rule with the options that are given. One that has no effect is refused."""
        given = {name: it for name, it in options.items() if it is not None and it is not False}
        for name in given:
            if name not in (*self.options, "per_read"):  # which is true of any other method
                raise UsageError(f"the {self.name} method has no --{name.replace('_', '-')}")
        return self.rule.changed(**given)

    def block_for(self, rule: Rule, legend: Legend) -> int:
        """`block_bytes`, or less where each read brings a score for every species."""
        fitting = _SCORED_BYTES // len(legend.catalogue.tree) if rule.all_scores else math.inf
        return int(min(self.block_bytes, max(fitting, _LEAST_BLOCK)))

    def kept_records(self, records: ReadBatch) -> ReadBatch:
        """The records of a reference that the method trains on."""
        return records

    @abstractmethod
    def sketch(self, records: ReadBatch) -> Sketch: ...

    @abstractmethod
    def write(
        self, sketches: Sequence[tuple[int, Sketch]], out: SegmentWriter, resources: Resources
    ) -> None:
        """Indexes sketches, each under its slot. A slot may have several."""

    @abstractmethod
    def merge(self, sources: Sequence[Source], out: SegmentWriter, resources: Resources) -> None:
        """Indexes the content of segments under new slots. A new slot may be in several."""

    @abstractmethod
    def merge_memory(self, segment: Segment) -> int:
        """The bytes that `merge` holds for one of its sources."""

    @abstractmethod
    def scorer_memory(self, segment: Segment, rule: Rule) -> int:
        """The bytes that a scorer holds for one of its segments."""

    def class_memory(self, classes: int) -> int:
        """The bytes that a scorer holds besides, for so many classes."""
        return 0

    @abstractmethod
    def scorer(self, snapshot: Snapshot, shard: int, resources: Resources) -> Scorer: ...

    def fits(self, features: Features, runs: Runs, rule: Rule) -> bool:
        """Whether the judge can safely take scores that came from the wire or a file.

        Their offsets, species and genomes are already checked; the method's own arrays are not.
        """
        return True

    @abstractmethod
    def judge(self, snapshot: Snapshot) -> Judge: ...
