"""Takes a sample's batches through to its output files."""

import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from taxobayes.coordinator.coordinator import Job
from taxobayes.core.files import Outputs
from taxobayes.core.parallel import ordered_map
from taxobayes.core.progress import Progress
from taxobayes.core.scores import Rule
from taxobayes.database.snapshot import Legend
from taxobayes.reports.abundance import abundance_table
from taxobayes.reports.calls import CallsFormat
from taxobayes.reports.counts import Counts
from taxobayes.reports.details import DetailsFormat
from taxobayes.reports.kreport import kraken_report
from taxobayes.reports.record import run_record
from taxobayes.sequences.samples import Sample


class Run(NamedTuple):
    """What the samples of one command have in common."""

    database: str
    legend: Legend
    rule: Rule
    threads: int
    progress: Progress


class Summary(NamedTuple):
    sample: str
    prefix: Path
    version: str
    reads: int  # a pair is one read
    classified: int


def output_paths(prefix: Path, rule: Rule) -> dict[str, Path]:
    """The run record is last, so that it appears last."""
    details = ["details.tsv"] if rule.details else []
    kinds = ["calls.tsv", *details, "kreport.txt", "abundance.tsv", "run.json"]
    return {kind: Path(f"{prefix}.{kind}") for kind in kinds}


def write_results(run: Run, sample: Sample, jobs: Iterable[Job], prefix: Path) -> Summary:
    started, paths = time.time(), output_paths(prefix, run.rule)
    tree = run.legend.catalogue.tree
    formats: dict[str, CallsFormat | DetailsFormat] = {"calls.tsv": CallsFormat(tree)}
    if run.rule.details:
        formats["details.tsv"] = DetailsFormat(run.legend.catalogue)

    def render(job: Job) -> tuple[list[memoryview], Counts, int]:
        heads, calls = job.run()
        rows = [each.rows(heads, calls) for each in formats.values()]
        return rows, Counts.of(tree, heads, calls), job.size

    counts, done, whole = Counts.empty(tree), 0, _size_of(sample)
    with Outputs() as outputs:
        for path in paths.values():
            outputs.open(path)
        for kind, each in formats.items():
            outputs.write(paths[kind], each.header)
        for rows, more, size in ordered_map(render, jobs, run.threads):
            for kind, text in zip(formats, rows, strict=True):
                outputs.write(paths[kind], text)
            counts.add(more)
            done += size
            run.progress(f"Classifying {sample.name}", done, whole)
        record = run_record(run.database, run.legend, run.rule, sample, counts, started)
        outputs.write(paths["kreport.txt"], kraken_report(tree, counts).encode())
        outputs.write(paths["abundance.tsv"], abundance_table(tree, counts).encode())
        outputs.write(paths["run.json"], record.encode())
    return Summary(sample.name, prefix, run.legend.version, counts.total, counts.classified)


def _size_of(sample: Sample) -> int:
    paths = [path for files in sample.runs for path in (files.reads, files.mates) if path]
    return sum(path.stat().st_size for path in paths if path.is_file())
