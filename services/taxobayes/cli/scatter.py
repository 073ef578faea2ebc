"""`taxobayes score` and `combine`."""

import re
from pathlib import Path
from typing import Any

import click

from taxobayes import api
from taxobayes.cli.classify import echo_summaries, mate_options, rule_options, sample_options
from taxobayes.cli.common import PATH, progress_bar, resource_options


@click.command()
@click.argument("database", metavar="DB")
@click.argument("reads", type=PATH)
@mate_options
@click.option("--shard", type=int, required=True, metavar="I", help="Which shard, from 1.")
@click.option("--out", type=PATH, required=True, metavar="FILE")
@click.option("--run", metavar="J/M", help="These reads are run J of their sample's M.")
@rule_options
@resource_options
def score(database: str, reads: Path, run: str | None, **settings: Any) -> None:
    """Score reads against one shard, for `combine`."""
    if run is not None:
        if not (match := re.fullmatch(r"(\d+)/(\d+)", run)):
            raise click.UsageError("write --run as J/M, such as 1/2")
        settings["run"] = int(match[1]), int(match[2])
    with progress_bar() as progress:
        api.score(database, reads, progress=progress, **settings)


@click.command()
@click.argument("database", metavar="DB")
@click.argument("files", type=PATH, nargs=-1, required=True, metavar="FILE...")
@click.option("--out", required=True, metavar="PREFIX")
@sample_options
@resource_options
def combine(database: str, files: tuple[Path, ...], **settings: Any) -> None:
    """Turn one sample's partial scores into results.

    Give every shard's file for every run of the sample. Runs go in the order of their --run, or
    else in that of their first files. The results are those of `classify`.
    """
    with progress_bar() as progress:
        summary = api.combine(database, files, progress=progress, **settings)
    echo_summaries([summary])
