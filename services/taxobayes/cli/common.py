"""Options and displays that several commands share."""

import contextlib
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import click

from taxobayes.core.progress import Progress, silent

Command = TypeVar("Command", bound=Callable[..., Any])

PATH = click.Path(path_type=Path, readable=False)


def options(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """Several options as one decorator."""

    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


resource_options = options(
    click.option("--threads", type=int, help="By default, the CPUs that this process may use."),
    click.option("--max-memory", metavar="SIZE", help="Such as 8G. By default, all it may use."),
)
impact_options = options(
    click.option("--probes", type=PATH, metavar="READS", help="The reads to measure impact on."),
    click.option("--max-impact", metavar="SHARE", help="Fail if more are harmed, such as 5%."),
)
reason_option = click.option("--reason", default="", help="Why, for the database's log.")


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
