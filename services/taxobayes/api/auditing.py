"""Auditing updates and labels."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from taxobayes.api.arguments import optional_path, writable_paths
from taxobayes.audit import limits, probes
from taxobayes.audit.changes import Impact, Transition, probe_table
from taxobayes.audit.holders import keeps_sequences
from taxobayes.audit.impact import Trial, measure
from taxobayes.audit.labels import ClassSupport, LabelAudit, LabelCheck, check_labels
from taxobayes.core.errors import InputError, UsageError
from taxobayes.core.files import write_files
from taxobayes.core.progress import Progress, silent
from taxobayes.core.resources import Resources
from taxobayes.database.diff import compare
from taxobayes.database.snapshot import Snapshot, split_version
from taxobayes.methods import method_of
from taxobayes.references.reference import Reference
from taxobayes.references.sources import open_references
from taxobayes.reports.cells import table_lines
from taxobayes.sequences.reads import ReadFiles, check_readable

if TYPE_CHECKING:
    from taxobayes.audit.boundary import Effect, PathRow, Turn
    from taxobayes.audit.boundary_claims import Finding

_MOST_PATHS = 100_000  # of `audit boundary`, which keeps them all in memory


class Boundaries(NamedTuple):
    """What `audit boundary` found. Each list holds the rows of the table of that name."""

    probes: int  # long enough to classify
    claims: "list[Finding]"
    paths: "list[PathRow]"
    additions: "list[Effect]"
    series: "list[Turn]"
    worst: "Effect"  # the addition that relabels most


def _tables(out: str | Path | None, *kinds: str) -> list[Path]:
    return [] if out is None else writable_paths(out, *(f"{kind}.tsv" for kind in kinds))


class ImpactAudit:
    """What to measure and where to write it, checked before any work is done."""

    def __init__(
        self,
        reads: str | Path | None,
        max_impact: float | str | None,
        out: str | Path | None,
        resources: Resources,
        progress: Progress,
    ) -> None:
        self._limit, self._reads = limits.limit_of(max_impact), optional_path(reads)
        if self._reads:
            check_readable(ReadFiles(self._reads))
        self._paths = _tables(out, "changes", "probes")
        self._resources, self._progress = resources, progress

    def run(
        self,
        before: Snapshot,
        after: Snapshot,
        *,
        references: Sequence[Reference] | None,
        min_confidence: float | None = None,
        outcome: str = "",
    ) -> Impact:
        """Writes the tables, and then refuses an impact over the limit, adding `outcome`."""
        rule = method_of(after).rule_with(min_confidence=min_confidence)
        diff = compare(before.catalogue, after.catalogue)
        if self._reads:
            chosen = probes.from_file(self._reads)
        else:
            chosen = probes.by_default(before, after, diff, references, self._resources.threads)
        trial = Trial(before, after, diff, rule, self._resources, self._progress)
        impact, changed = measure(trial, chosen)
        rows = impact.transitions
        tables = table_lines(Transition._fields, rows), probe_table(rows, changed)
        write_files(dict(zip(self._paths, tables, strict=False)))
        limits.check(impact, self._limit, own_probes=bool(self._reads), outcome=outcome)
        return impact


def audit_impact(
    database: str | Path,
    before: str | int | None = None,
    after: str | int | None = None,
    *,
    probes: str | Path | None = None,
    genomes: str | Path | None = None,
    taxonomy: str | Path | None = None,
    labels: str | Path | None = None,
    out: str | Path | None = None,
    max_impact: float | str | None = None,
    min_confidence: float | None = None,
    threads: int | None = None,
    max_memory: int | str | None = None,
    progress: Progress = silent,
) -> Impact:
    """What changes from one version to another; by default, in the last update.

    `probes` is a file of reads. Without it, they are cut from `genomes`, the references that were
    added, or for `rdp` are the earlier version's own sequences.
    """
    folder, version = split_version(database)
    new = Snapshot.open(folder, version if after is None else str(after))
    if before is None and new.entry.number == 1:
        raise UsageError(f"{database}: no version comes before this one, so nothing has changed")
    old = Snapshot.open(folder, str(new.entry.number - 1 if before is None else before))
    if genomes is not None and (probes is not None or keeps_sequences(old)):
        raise UsageError("--genomes has no use with --probes, or with an rdp database")
    if (labels or taxonomy) and genomes is None:
        raise UsageError("--labels and --taxonomy go with --genomes")
    audit = ImpactAudit(probes, max_impact, out, Resources.of(threads, max_memory), progress)
    with contextlib.ExitStack() as stack:
        references = None
        if genomes is not None:
            listed = open_references(Path(genomes), optional_path(taxonomy), optional_path(labels))
            references, _, problems = stack.enter_context(listed)
            if problems:
                raise InputError.listing(problems)
            if not _brings_genomes(old, new):
                raise UsageError("this update added no genome to cut probes from. Give --probes.")
        return audit.run(old, new, references=references, min_confidence=min_confidence)


def _brings_genomes(before: Snapshot, after: Snapshot) -> bool:
    diff = compare(before.catalogue, after.catalogue)
    return bool(diff.added or diff.replaced or diff.relabelled)


def audit_labels(
    database: str | Path,
    *,
    out: str | Path | None = None,
    min_references: int = 3,
    threads: int | None = None,
    max_memory: int | str | None = None,
    progress: Progress = silent,
) -> LabelAudit:
    """Checks each reference's label against all the other references.

    A class with fewer than `min_references` distinct, undoubted references has little support.
    """
    if min_references < 1:
        raise UsageError(f"--min-references must be at least 1, not {min_references}")
    resources, snapshot = Resources.of(threads, max_memory), Snapshot.open(*split_version(database))
    paths = _tables(out, "labels", "classes")
    found = check_labels(snapshot, min_references, resources, progress)
    tables = (
        table_lines(LabelCheck._fields, found.references),
        table_lines(ClassSupport._fields, found.classes),
    )
    write_files(dict(zip(paths, tables, strict=False)))
    return found


def audit_boundary(
    database: str | Path,
    out: str | Path,
    *,
    probes: str | Path | None = None,
    pairs: int = 50,
    paths: int = 3,
    seed: int = 1,
    threads: int | None = None,
    progress: Progress = silent,
) -> Boundaries:
    """Measures what sequences near an rdp database's decision boundaries would do if added.

    `probes` is a file of reads; by default they are cut from the references.
    """
    from taxobayes.audit import boundary, boundary_claims, boundary_plots, whatif

    if min(pairs, paths) < 1 or pairs * paths > _MOST_PATHS or seed < 0:
        raise UsageError(
            f"--pairs times --paths must be from 1 to {_MOST_PATHS:,}, and --seed at least 0"
        )
    threads, snapshot = Resources.of(threads, None).threads, Snapshot.open(*split_version(database))
    if (method := snapshot.manifest.method) != "rdp":
        raise UsageError(f"{database}: `audit boundary` is for marker genes (rdp), not {method}")
    tables = _tables(out, "claims", "paths", "additions", "series", "worst")
    files = writable_paths(out, "worst.fasta", "paths.png", "impact.png")
    reads = None if probes is None else boundary.read_probes(Path(probes))
    progress("Loading the database", 0, 0)
    engine, design = whatif.WhatIf(snapshot, threads), boundary.Design(pairs, paths, seed)
    found = boundary.audit_boundaries(engine, reads, design, threads, progress)
    findings = boundary_claims.findings(found)
    contents = (
        table_lines(boundary_claims.Finding._fields, findings),
        table_lines(boundary.PathRow._fields, found.paths),
        table_lines(boundary.Effect._fields, found.effects),
        table_lines(boundary.Turn._fields, found.series),
        table_lines(boundary.Move._fields, found.worst_moves),
        [found.worst_record.encode()],
        [boundary_plots.paths_plot(found)],
        [boundary_plots.impact_plot(found)],
    )
    write_files(dict(zip([*tables, *files], contents, strict=True)))
    return Boundaries(found.probes, findings, found.paths, found.effects, found.series, found.worst)
