"""Takes a sample's batches through to its output files."""

import contextlib
import functools
import json
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from taxobayes.coordinator.coordinator import Job
from taxobayes.core.files import Outputs, writing
from taxobayes.core.parallel import ordered_map
from taxobayes.core.progress import Progress
from taxobayes.core.scores import Rule
from taxobayes.database.catalogue import Catalogue
from taxobayes.database.snapshot import Legend
from taxobayes.reports.abundance import abundance_table, abundances
from taxobayes.reports.bootstraps import BOOTSTRAP_FORMATS, LineageFormat
from taxobayes.reports.calls import CallsFormat
from taxobayes.reports.counts import Counts
from taxobayes.reports.details import DetailsFormat
from taxobayes.reports.evidence import SIGNATURE, evidence_ending
from taxobayes.reports.kreport import kraken_report
from taxobayes.reports.profile import chosen_rank
from taxobayes.reports.record import run_record
from taxobayes.reports.scores import ScoresFormat
from taxobayes.sample.step import Prepared, SampleStep
from taxobayes.sequences.samples import Sample

_Format = CallsFormat | DetailsFormat | ScoresFormat | LineageFormat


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


def output_paths(prefix: Path, rule: Rule, method: str = "") -> dict[str, Path]:
    """The run record is last, so that it appears last."""
    details = ["details.tsv"] if rule.details else []
    scores = ["scores.tsv"] if rule.all_scores else []
    rows = ["calls.tsv", *details, *scores, *(BOOTSTRAP_FORMATS if method == "rdp" else ())]
    kinds = [*rows, "kreport.txt", "abundance.tsv", "evidence", "run.json"]
    return {kind: Path(f"{prefix}.{kind}") for kind in kinds}


@contextlib.contextmanager
def superseding(prefix: Path, paths: dict[str, Path]) -> Iterator[None]:
    """Once `paths` are written, deletes the other files of the run that they replace."""
    earlier: dict[str, Path] = {}
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):  # none, or not ours
        if paths["run.json"].is_file():
            record = json.loads(paths["run.json"].read_bytes())
            rule = Rule(mu=0)._replace(**record["parameters"])  # which has its method's alone
            earlier = output_paths(prefix, rule, record["database"]["method"])
    yield
    for kind in earlier.keys() - paths.keys():
        with writing(earlier[kind]):
            if earlier[kind].is_file():
                earlier[kind].unlink()


def write_results(
    run: Run, sample: Sample, jobs: Iterable[Job], prefix: Path, size: int | None = None
) -> Summary:
    """The evidence file is also the spool, so the batches are written once.

    With `size`, the sum of the jobs' sizes, the sample's files are only names.
    """
    whole = sum(files.size for files in sample.runs) if size is None else size
    started, catalogue = time.time(), run.legend.catalogue
    paths = output_paths(prefix, run.rule, run.legend.method)
    with superseding(prefix, paths), Outputs() as outputs:
        files = {kind: outputs.open(path) for kind, path in paths.items()}
        outputs.write(paths["evidence"], SIGNATURE)
        step = SampleStep(run.legend, run.rule, files["evidence"])
        _take(run, sample, jobs, whole, step, paths["evidence"])
        counts = _write_rows(run, step, outputs, paths)
        record = run_record(run.database, run.legend, run.rule, sample, counts, started)
        rows = abundances(
            run.legend, counts, step.findings, chosen_rank(catalogue.tree, None), relatives=True
        )
        ending = evidence_ending(catalogue, record, counts, step.findings, step.offsets)
        outputs.write(paths["evidence"], ending)
        outputs.write(paths["kreport.txt"], kraken_report(catalogue.tree, counts).encode())
        outputs.write(paths["abundance.tsv"], abundance_table(rows).encode())
        outputs.write(paths["run.json"], record.encode())
    return Summary(sample.name, prefix, run.legend.version, counts.total, counts.classified)


def _take(
    run: Run, sample: Sample, jobs: Iterable[Job], whole: int, step: SampleStep, spool: Path
) -> None:
    def prepare(job: Job) -> tuple[Prepared, int]:
        return step.prepare(job.run()), job.size

    done = 0
    for batch, size in ordered_map(prepare, jobs, run.threads):
        with writing(spool):
            step.add(batch)
        done += size
        run.progress(f"Classifying {sample.name}", done, whole)
    with writing(spool):
        step.finish()


@functools.lru_cache(maxsize=2)
def _formats(catalogue: Catalogue, *kinds: str) -> dict[str, _Format]:
    """Each spells out every taxon, which takes longer than a small sample does."""
    formats: dict[str, _Format] = {"calls.tsv": CallsFormat(catalogue.tree)}
    if "details.tsv" in kinds:
        formats["details.tsv"] = DetailsFormat(catalogue)
    if "scores.tsv" in kinds:
        formats["scores.tsv"] = ScoresFormat(catalogue)
    return formats | {k: it(catalogue.tree) for k, it in BOOTSTRAP_FORMATS.items() if k in kinds}


def _write_rows(run: Run, step: SampleStep, outputs: Outputs, paths: dict[str, Path]) -> Counts:
    tree, formats = run.legend.catalogue.tree, _formats(run.legend.catalogue, *paths)

    def render(index: int) -> tuple[list[memoryview], Counts]:
        called = step.final(index)
        return [each.rows(*called) for each in formats.values()], Counts.of(tree, *called)

    counts, threads = Counts.empty(tree), run.threads if len(step) > 1 else 1
    for kind, each in formats.items():
        outputs.write(paths[kind], each.header)
    for done, (rows, more) in enumerate(ordered_map(render, range(len(step)), threads)):
        for kind, text in zip(formats, rows, strict=True):
            outputs.write(paths[kind], text)
        counts.add(more)
        run.progress("Writing the calls", done, len(step))
    return counts
