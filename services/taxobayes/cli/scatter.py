"""`taxobayes score` and `combine`."""

from pathlib import Path
from typing import Any

import click

from taxobayes import api
from taxobayes.cli.display import echo_summaries, progress_bar
from taxobayes.cli.options import (
    PATH,
    confidence_option,
    database_argument,
    mate_options,
    part_of,
    per_read_option,
    prefix_option,
    resource_options,
    rule_options,
)


@click.command()
@database_argument
@click.argument("reads", type=PATH)
@mate_options
@click.option("--shard", type=int, required=True, metavar="I", help="Which shard, from 1.")
@click.option("--out", type=PATH, required=True, metavar="FILE", help="For the partial scores.")
@click.option(
    "--run", type=part_of, metavar="J/M", help="These reads are run J of their sample's M."
)
@rule_options
@resource_options
def score(database: str, reads: Path, **settings: Any) -> None:
    """Score reads against one shard, for `combine`."""
    with progress_bar() as progress:
        api.score(database, reads, progress=progress, **settings)


@click.command()
@database_argument
@click.argument("files", type=PATH, nargs=-1, required=True, metavar="FILE...")
@prefix_option
@confidence_option
@per_read_option
@resource_options
def combine(database: str, files: tuple[Path, ...], **settings: Any) -> None:
    """Turn one sample's partial scores into results.

    Give every shard's file for every run of the sample. Runs go in the order of their --run, or
    else in that of their first files. The results are those of `classify`.
    """
    with progress_bar() as progress:
        summary = api.combine(database, files, progress=progress, **settings)
    echo_summaries([summary])
