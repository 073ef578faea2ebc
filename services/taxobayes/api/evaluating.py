"""Simulating reads, and measuring a method on users' own references."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from taxobayes.api.arguments import Names, Paths, names_of, optional_path, paths_of, writable_paths
from taxobayes.api.classifying import Classifier
from taxobayes.api.databases import Database
from taxobayes.core.errors import UsageError
from taxobayes.core.files import Outputs, write_files
from taxobayes.core.progress import Progress, silent
from taxobayes.core.resources import Resources
from taxobayes.core.spool import scratch_folder
from taxobayes.evaluation.collection import Collection
from taxobayes.evaluation.folds import fold_rows
from taxobayes.evaluation.lab import Lab, Options
from taxobayes.evaluation.samples import Design, negatives_of, origins_of
from taxobayes.evaluation.strains import Holdout, Sweep, strain_rows
from taxobayes.evaluation.tables import Row, row_lines, truth_rows
from taxobayes.evaluation.versions import Drift
from taxobayes.evaluation.years import Replay
from taxobayes.methods import method_named
from taxobayes.methods.method import Method
from taxobayes.references.sources import open_references
from taxobayes.reports.matrix import distance_table, taxon_table
from taxobayes.sequences.reads import ReadFiles, check_readable
from taxobayes.sequences.simulation import MODELS

_DRIFT = ("versions.tsv", "shares.tsv", "braycurtis.tsv", "versions.png")


class Outcome(NamedTuple):
    rows: list[Row]  # those of the first table, by the columns' names
    paths: list[Path]
    predicted: int = 0  # references left out because their labels are predicted


def _rereadable(files: ReadFiles) -> ReadFiles:
    check_readable(files)
    for path in filter(None, (files.reads, files.mates)):
        if not path.is_file():
            raise UsageError(f"{path}: is read once for each version, so it must be a file")
    return files


class Evaluation:
    """Experiments, each of which writes tables and a plot whose names begin with `out`."""

    def __init__(
        self,
        out: str | Path,
        *,
        threads: int | None = None,
        max_memory: int | str | None = None,
        progress: Progress = silent,
    ) -> None:
        self._out, self._progress = out, progress
        self._resources = Resources.of(threads, max_memory)

    def _classify(self, database: str, files: ReadFiles, out: Path, options: Options) -> None:
        threads, memory = self._resources
        classifier = Classifier(database, threads=threads, max_memory=memory, **options)  # type: ignore[arg-type]
        classifier.classify(files.reads, out, mates=files.mates, interleaved=files.interleaved)

    @contextlib.contextmanager
    def _lab(self) -> Iterator[Lab]:
        """Its scratch folder is beside the outputs, where users expect large files."""
        with scratch_folder(Path(self._out).parent) as scratch:
            yield Lab(scratch, self._resources, self._progress, self._classify)

    def strains(
        self,
        genomes: str | Path,
        taxonomy: str | Path | None = None,
        *,
        labels: str | Path | None = None,
        method: str = "minimizer",
        k: int | None = None,
        hold_out: float = 0.2,
        negatives: Paths = (),
        kinds: Names = tuple(MODELS),
        reads: int = 1000,
        seed: int = 1,
        per_read: bool = False,
        mu: Sequence[float] = (),
        min_log_odds: Sequence[float] = (),
        min_confidence: Sequence[float] = (),
    ) -> Outcome:
        """Precision and recall on held-out strains, at each value of one threshold."""
        from taxobayes.evaluation.plots import plot_strains

        chosen, design = method_named(method, {"k": k}), Design.of(names_of(kinds), reads, seed)
        thresholds = {"mu": mu, "min_log_odds": min_log_odds, "min_confidence": min_confidence}
        sweep = Sweep.of(chosen, thresholds, per_read=per_read)
        paths = table, plot = writable_paths(self._out, "strains.tsv", "strains.png")
        split = Holdout(hold_out, paths_of(negatives))
        with _collected(genomes, taxonomy, labels, chosen) as given, self._lab() as lab:
            rows = list(strain_rows(lab, given, chosen, design, split, sweep))
        write_files({table: row_lines(rows), plot: [plot_strains(rows)]})
        return Outcome(rows, paths, given.predicted)

    def folds(
        self,
        genomes: str | Path,
        taxonomy: str | Path | None = None,
        *,
        labels: str | Path | None = None,
        method: str = "minimizer",
        k: int | Sequence[int] = (),
        folds: int = 5,
        kinds: Names = "150",
        reads: int = 1000,
        seed: int = 1,
    ) -> Outcome:
        """Accuracy under cross-validation by genome, at each `k`."""
        from taxobayes.evaluation.plots import plot_folds

        lengths: Sequence[int | None] = [k] if isinstance(k, int) else sorted(set(k))
        methods = [method_named(method, {"k": length}) for length in lengths or [None]]
        design = Design.of(names_of(kinds), reads, seed)
        paths = table, plot = writable_paths(self._out, "folds.tsv", "folds.png")
        with _collected(genomes, taxonomy, labels, methods[0]) as given, self._lab() as lab:
            rows = list(fold_rows(lab, given, methods, design, folds))
        write_files({table: row_lines(rows), plot: [plot_folds(rows)]})
        return Outcome(rows, paths, given.predicted)

    def years(
        self,
        genomes: str | Path,
        taxonomy: str | Path | None = None,
        *,
        labels: str | Path | None = None,
        method: str = "minimizer",
        k: int | None = None,
        folds: int = 5,
        sample: str | Path | None = None,
        kinds: Names = "150",
        reads: int = 1000,
        seed: int = 1,
    ) -> Outcome:
        """Accuracy and training time as genomes join by year; and `sample`'s profile, if given."""
        from taxobayes.evaluation.plots import plot_years

        chosen, design = method_named(method, {"k": k}), Design.of(names_of(kinds), reads, seed)
        files = None if sample is None else _rereadable(ReadFiles(Path(sample)))
        paths = writable_paths(self._out, "years.tsv", "years.png", *(_DRIFT if files else ()))
        with _collected(genomes, taxonomy, labels, chosen) as given, self._lab() as lab:
            replay = Replay(lab, given, chosen, design, folds)
            rows = list(replay.rows())
            drift = _drift_files(Drift.of(lab, replay.versions, files, None)) if files else []
        write_files(dict(zip(paths, [row_lines(rows), [plot_years(rows)], *drift], strict=True)))
        return Outcome(rows, paths, given.predicted)

    def versions(
        self,
        database: str | Path,
        reads: str | Path,
        *,
        mates: str | Path | None = None,
        interleaved: bool = False,
        rank: str | None = None,
    ) -> Outcome:
        """One sample's profile under each kept version of a database."""
        files = _rereadable(ReadFiles(Path(reads), optional_path(mates), interleaved))
        paths, source = writable_paths(self._out, *_DRIFT), Database(database)
        last = source.info()["number"]
        versions = {
            it.tags[0] if it.tags else str(it.number): f"{source.folder}@{it.number}"
            for it in source.log()
            if it.state == "kept" and it.number <= last
        }
        with self._lab() as lab:
            drift = Drift.of(lab, versions, files, rank)
        write_files(dict(zip(paths, _drift_files(drift), strict=True)))
        return Outcome(list(drift.rows()), paths)


def _drift_files(drift: Drift) -> list[Iterable[str | bytes]]:
    from taxobayes.evaluation.plots import plot_versions

    return [
        row_lines(list(drift.rows())),
        taxon_table(drift.tree, drift.names, drift.matrix, drift.matrix.shares),
        distance_table(drift.names, drift.distances),
        [plot_versions(drift)],
    ]


@contextlib.contextmanager
def _collected(
    genomes: str | Path, taxonomy: str | Path | None, labels: str | Path | None, method: Method
) -> Iterator[Collection]:
    others = map(optional_path, (taxonomy, labels))
    with open_references(Path(genomes), *others, by_sequence=method.by_sequence) as given:
        yield Collection(given, method.lowest_rank)


def simulate(
    genomes: str | Path,
    taxonomy: str | Path | None = None,
    *,
    out: str | Path,
    labels: str | Path | None = None,
    method: str = "minimizer",
    hold_out: float | None = None,
    negatives: Paths = (),
    kinds: Names = tuple(MODELS),
    reads: int = 1000,
    seed: int = 1,
    threads: int | None = None,
    progress: Progress = silent,
) -> Outcome:
    """Reads of every genome or, with `hold_out`, of the strains that `strains` would test.

    `method` says only how references are read: `rdp` takes each sequence as one.
    """
    design = Design.of(names_of(kinds), reads, seed)
    paths = truth, *fastqs = writable_paths(out, "truth.tsv", *(f"{it}.fq" for it in design.kinds))
    files = dict(zip(design.kinds, fastqs, strict=True))
    with (
        _collected(genomes, taxonomy, labels, method_named(method, {})) as given,
        Outputs() as outputs,
    ):
        chosen = np.ones(len(given), bool)
        if hold_out is not None:
            chosen = given.held_out_strains(hold_out, seed)
        origins = origins_of(given, chosen) + negatives_of(paths_of(negatives))
        for path in paths:
            outputs.open(path)
        rows = list(truth_rows(given, origins))
        outputs.write(truth, "".join(row_lines(rows)).encode())
        progress("Simulating reads", 0, 0)
        threads = Resources.of(threads).threads
        design.write(origins, lambda kind, text: outputs.write(files[kind], text), threads)
    return Outcome(rows, paths, given.predicted)
