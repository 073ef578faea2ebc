"""Classifying in pieces, for clusters whose jobs cannot talk to each other."""

from collections.abc import Iterable
from pathlib import Path

from taxobayes.coordinator.results import Run, Summary, output_paths, write_results
from taxobayes.core.errors import UsageError
from taxobayes.core.files import check_writable, prefix_of
from taxobayes.core.progress import Progress, silent
from taxobayes.core.resources import Resources
from taxobayes.database.snapshot import Snapshot, split_version
from taxobayes.methods import method_of
from taxobayes.rpc.scatter import Gatherer, Scatterer
from taxobayes.sequences.reads import ReadFiles, check_readable
from taxobayes.sequences.samples import Sample
from taxobayes.shard.shelf import load


def score(
    database: str | Path,
    reads: str | Path,
    out: str | Path,
    *,
    shard: int,
    mates: str | Path | None = None,
    interleaved: bool = False,
    run: tuple[int, int] | None = None,
    threads: int | None = None,
    max_memory: int | str | None = None,
    progress: Progress = silent,
    **options: float | None,
) -> None:
    """Writes the partial scores of one shard, counted from 1. `options` are `Classifier`'s.

    `run` says which of how many sequencing runs of a sample these reads are, such as (1, 2).
    """
    if run and not 1 <= run[0] <= run[1] < 2**31:
        raise UsageError(f"--run counts from 1, up to the number of runs; not {run[0]}/{run[1]}")
    resources, snapshot = Resources.of(threads, max_memory), Snapshot.open(*split_version(database))
    rule = method_of(snapshot).rule_with(**options)
    files = ReadFiles(Path(reads), None if mates is None else Path(mates), interleaved)
    check_readable(files)
    if Path(out).resolve() in (path.resolve() for path in files.paths):
        raise UsageError(f"--out would overwrite the reads in {out}")
    check_writable([Path(out)])
    progress("Loading the shard", 0, 0)
    scatterer = Scatterer(snapshot, load(snapshot, [shard - 1], 0, resources)[0], rule)
    scatterer.write(files, run or (0, 0), Path(out), resources.threads, progress)


def combine(
    database: str | Path,
    files: Iterable[str | Path],
    out: str | Path,
    *,
    per_read: bool = False,
    min_confidence: float | None = None,
    threads: int | None = None,
    max_memory: int | str | None = None,
    progress: Progress = silent,
) -> Summary:
    """Turns the partial scores of all shards, for all of a sample's runs, into its results."""
    resources, prefix, paths = (
        Resources.of(threads, max_memory),
        prefix_of(out),
        [*map(Path, files)],
    )
    if not paths:
        raise UsageError("give the files that `score` wrote")
    snapshot = Snapshot.open(*split_version(database))
    method_of(snapshot).rule_with(per_read=per_read, min_confidence=min_confidence)
    gatherer = Gatherer(snapshot, paths)
    rule = gatherer.rule.changed(per_read=per_read or None, min_confidence=min_confidence)
    check_writable(output_paths(prefix, rule, snapshot.manifest.method).values())
    run = Run(str(database), snapshot.legend, rule, resources.threads, progress)
    sample = Sample(prefix.name, gatherer.inputs)
    return write_results(run, sample, gatherer.jobs(rule), prefix, size=gatherer.batches)
