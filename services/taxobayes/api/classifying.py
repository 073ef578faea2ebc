"""Classifying reads."""

import contextlib
import functools
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from taxobayes.coordinator.coordinator import Coordinator
from taxobayes.coordinator.lanes import Jobs, write_samples
from taxobayes.coordinator.results import Run, Summary, output_paths
from taxobayes.coordinator.turns import Turns, fits
from taxobayes.core.batch import ReadBatch
from taxobayes.core.errors import InputError
from taxobayes.core.files import check_writable, prefix_of
from taxobayes.core.parallel import ordered_map
from taxobayes.core.progress import Progress, silent
from taxobayes.core.resources import Resources
from taxobayes.core.scores import Rule
from taxobayes.database.snapshot import Snapshot, split_version
from taxobayes.methods import method_of
from taxobayes.reports.read_calls import ReadCall, read_calls
from taxobayes.sequences.parsing import checked_letters
from taxobayes.sequences.reads import ReadFiles, check_readable
from taxobayes.sequences.samples import Sample, read_sample_sheet
from taxobayes.shard.shard import LocalShard


class BaseClassifier(ABC):
    """What a folder and a server can both do."""

    _rule: Rule

    @property
    @abstractmethod
    def version(self) -> str: ...

    @abstractmethod
    def _call(self, batch: ReadBatch) -> Iterator[ReadCall]: ...

    @abstractmethod
    def _write(self, samples: Mapping[Path, Sample], problems: list[str]) -> Iterator[Summary]:
        """Writes each sample's files under its prefix, or adds to `problems`."""

    def call(
        self, sequences: Sequence[str | bytes], mates: Sequence[str | bytes] | None = None
    ) -> list[ReadCall]:
        """The calls for reads in memory, each on its own evidence."""
        return list(self._call(checked_letters(ReadBatch.unnamed(sequences, mates))))

    def classify(
        self,
        reads: str | Path,
        out: str | Path,
        *,
        mates: str | Path | None = None,
        interleaved: bool = False,
    ) -> Summary:
        """Classifies one sample into files whose names begin with `out`."""
        prefix = prefix_of(out)
        files = ReadFiles(Path(reads), None if mates is None else Path(mates), interleaved)
        return self._classify({prefix: Sample(prefix.name, (files,))})[0]

    def classify_samples(self, sheet: str | Path, out: str | Path) -> list[Summary]:
        """Classifies the samples of a sheet into the folder `out`.

        A sample with bad reads has no outputs, and is reported once the others are done.
        """
        return self._classify({Path(out, it.name): it for it in read_sample_sheet(Path(sheet))})

    def _classify(self, samples: Mapping[Path, Sample]) -> list[Summary]:
        problems: list[str] = []
        for files in (files for sample in samples.values() for files in sample.runs):
            with noting(problems):
                check_readable(files)
        if problems:
            raise InputError.listing(problems)
        paths = [path for it in samples for path in output_paths(it, self._rule).values()]
        check_writable([paths[0], *filter(os.path.lexists, paths)])  # they share one folder
        summaries = list(self._write(samples, problems))
        if problems:
            raise InputError.listing(problems)
        return summaries


class Classifier(BaseClassifier):
    """One version of a database, and a rule. The index loads on first use, and stays loaded."""

    def __init__(
        self,
        database: str | Path,
        *,
        mu: float | None = None,
        phi: float | None = None,
        theta: float | None = None,
        details: bool = False,
        all_scores: bool = False,
        min_log_odds: float | None = None,
        per_read: bool = False,
        min_confidence: float | None = None,
        min_words: int | None = None,
        threads: int | None = None,
        max_memory: int | str | None = None,
        progress: Progress = silent,
    ) -> None:
        self._resources = Resources.of(threads, max_memory)
        self._snapshot = Snapshot.open(*split_version(database))
        rule = self._rule = method_of(self._snapshot).rule_with(
            mu=mu,
            phi=phi,
            theta=theta,
            details=details,
            per_read=per_read,
            min_confidence=min_confidence,
            all_scores=all_scores,
            min_log_odds=min_log_odds,
            min_words=min_words,
        )
        self._run = Run(
            str(database), self._snapshot.legend, rule, self._resources.threads, progress
        )

    @property
    def version(self) -> str:
        return self._run.legend.version

    @functools.cached_property
    def _coordinator(self) -> Coordinator:
        self._run.progress("Loading the database", 0, 0)
        shards = range(self._snapshot.manifest.shards)
        loaded = [LocalShard(self._snapshot, shard, self._resources) for shard in shards]
        return Coordinator(self._snapshot, loaded)

    def _call(self, batch: ReadBatch) -> Iterator[ReadCall]:
        call, legend = functools.partial(self._coordinator.call, rule=self._rule), self._run.legend
        parts = list(batch.parts(self._coordinator.method.block_for(self._rule, legend) // 2))
        for calls in ordered_map(call, parts, self._resources.threads if len(parts) > 1 else 1):
            yield from read_calls(legend.catalogue, calls)

    def _write(self, samples: Mapping[Path, Sample], problems: list[str]) -> Iterator[Summary]:
        with self._jobs(samples, problems) as (jobs, ready):
            for outcome in write_samples(self._run, ready, jobs):
                if isinstance(outcome, InputError):
                    problems.append(str(outcome))
                else:
                    yield outcome

    @contextlib.contextmanager
    def _jobs(
        self, samples: Mapping[Path, Sample], problems: list[str]
    ) -> Iterator[tuple[Jobs, Mapping[Path, Sample]]]:
        """Where each sample's jobs come from, and the samples that have not failed yet."""
        rule = self._run.rule
        if fits(self._snapshot, rule, self._resources):
            coordinator = self._coordinator
            yield lambda sample, threads: coordinator.jobs(sample, rule, threads), samples
            return
        scratch, ready = next(iter(samples)).parent, {}
        with contextlib.closing(Turns(self._snapshot, rule, self._resources, scratch)) as turns:
            for prefix, sample in samples.items():
                with noting(problems):
                    turns.read(sample)
                    ready[prefix] = sample
            turns.score(self._run.progress)
            yield lambda sample, _: turns.jobs(sample), ready


@contextlib.contextmanager
def noting(problems: list[str]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        problems.append(str(error))
