"""Shows an update as it goes, and tells what it did."""

import contextlib
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from taxobayes import api
from taxobayes.audit.limits import ImpactError
from taxobayes.cli.display import counted, echo_table, progress_bar
from taxobayes.core.errors import OutputError

if TYPE_CHECKING:
    from taxobayes.api import Change, Impact
    from taxobayes.api.databases import BaseDatabase
    from taxobayes.database.diff import Diff
    from taxobayes.taxonomy.tree import Taxon


@contextlib.contextmanager
def updating(
    database: str, threads: int | None, max_memory: str | None
) -> Iterator["BaseDatabase"]:
    """A folder or a server."""
    with progress_bar() as progress:
        yield api.open_database(database, threads=threads, max_memory=max_memory, progress=progress)


@contextlib.contextmanager
def after_update() -> Iterator[None]:
    """A summary that cannot be shown must not pass for an update that failed."""
    try:
        yield
    except OutputError as error:
        raise OutputError(f"{error}. The database was updated all the same.") from error


def _named(taxon: "Taxon") -> str:
    return f"{taxon.name} ({taxon.taxid})"


def diff_rows(diff: "Diff") -> Iterator[tuple[str, str, str, str]]:
    """What changed, which genome or taxon, from what, and to what."""
    for kind in ("added", "removed", "replaced"):
        yield from ((kind, id, "", "") for id in getattr(diff, kind))
    for id, old, new in diff.relabelled:
        yield "relabelled", id, _named(old), _named(new)
    for old, new in diff.renumbered:
        yield "renumbered", new.name, str(old.taxid), str(new.taxid)
    for old, new in diff.revised:
        was, now = (f"{it.name}, {it.rank}, under {it.parent}" for it in (old, new))
        yield "revised", f"taxid {new.taxid}", was, now


def echo_impact(impact: "Impact") -> None:
    from taxobayes.audit.changes import Transition

    echo_table([Transition._fields, *impact.transitions])
    kinds: Counter[str] = Counter()
    for transition in impact.transitions:
        kinds[transition.change] += transition.probes
    listed = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items()) or "none changed"
    probes = counted(impact.probes, "probe")
    click.echo(f"{probes} under {impact.before} and {impact.after}: {listed}", err=True)
    click.echo(f"impact: {impact.summary}", err=True)


@contextlib.contextmanager
def showing_refusal() -> Iterator[None]:
    try:
        yield
    except ImpactError as error:
        echo_impact(error.impact)
        raise


def echo_change(change: "Change", *, each_added: bool = True, dry_run: bool = False) -> None:
    """With an impact, its table has standard output to itself."""
    lines = [
        f"{kind} {what}{f': {old} -> {new}' if old else ''}"
        for kind, what, old, new in diff_rows(change.diff)
        if each_added or kind != "added"
    ]
    lines += [f"skipped {id}: {why}" for id, why in change.skipped]
    lines += [f"kept {id}, which has the same sequence as {it}" for id, it in change.duplicates]
    diff, skipped = change.diff, len(change.skipped)
    lines.append(f"{len(diff.added):,} added, {skipped:,} skipped, {len(diff.removed):,} removed")
    size = counted(change.genomes, "genome")
    lines.append(f"version {change.version} (number {change.number}), {size}")
    if dry_run:
        lines.append("this was a dry run: the database is unchanged")
    with contextlib.nullcontext() if dry_run else after_update():
        if change.impact:
            echo_impact(change.impact)
        click.echo("\n".join(lines), err=bool(change.impact))
