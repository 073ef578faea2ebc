"""Progress, tables and counts as the commands show them."""

import contextlib
import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import click

from taxobayes.core.progress import Progress, silent

if TYPE_CHECKING:
    from taxobayes.api import Summary


@contextlib.contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on a terminal, and nothing in a log."""
    if not sys.stderr.isatty():
        yield silent
        return
    from rich import console, progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        tasks = {"": bar.add_task("Starting", total=None)}

        def show(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                bar.remove_task(tasks.popitem()[1])
                tasks[stage] = bar.add_task(stage, total=total or None)
            bar.update(tasks[stage], completed=done)

        yield show


def echo_table(rows: Iterable[Iterable[object]]) -> None:
    from taxobayes.core.tables import line_of

    click.echo("".join(line_of(*row) for row in rows), nl=False)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def echo_summaries(summaries: Iterable["Summary"]) -> None:
    for it in summaries:
        share = f"{it.classified:,} classified ({it.classified / max(it.reads, 1):.1%})"
        click.echo(
            f"{it.sample}: {counted(it.reads, 'read')}, {share}; see {it.prefix}.*", err=True
        )
