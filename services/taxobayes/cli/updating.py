"""`taxobayes build`, `add` and `remove`."""

import re
from pathlib import Path
from typing import Any

import click

from taxobayes import api
from taxobayes.cli.changes import echo_change, showing_refusal
from taxobayes.cli.common import (
    PATH,
    impact_options,
    options,
    progress_bar,
    reason_option,
    resource_options,
)
from taxobayes.methods import METHODS

duplicates_option = click.option(
    "--skip-duplicates", is_flag=True, help="Leave out sequence that is there under another id."
)
source_options = options(
    click.option(
        "--genomes",
        type=PATH,
        required=True,
        help="A table (id, path, and taxid or lineage), a folder, a Datasets zip or one FASTA.",
    ),
    click.option("--taxonomy", type=PATH, help="A taxdump or, for rdp, a training set's taxonomy."),
    click.option("--labels", type=PATH, help="The labels of a folder's or a FASTA's genomes."),
)
method_option = click.option(
    "--method", type=click.Choice(list(METHODS), False), default="minimizer"
)
reference_options = options(
    source_options,
    duplicates_option,
    click.option("--include-predicted", is_flag=True, help="Also train on predicted labels."),
)


@click.command()
@click.argument("database", type=PATH, metavar="DB")
@reference_options
@method_option
@click.option("--k", "-k", type=int, help="The k-mer length; each method has its default.")
@click.option("--min-length", type=int, help="For mnbc: drop shorter records [0].")
@click.option("--shards", type=int, help="Spread the species over this many shards [1].")
@click.option("--shard", metavar="I/N", help="Build one piece; `db finalise` joins all N.")
@resource_options
def build(database: Path, shards: int | None, shard: str | None, **settings: Any) -> None:
    """Make a database from reference genomes.

    After a kill, the same command goes on from the last finished batch.
    """
    piece = None
    if shard is not None:
        match = re.fullmatch(r"(\d+)/(\d+)", shard)
        if not match or shards not in (None, int(match[2])):
            raise click.UsageError("write --shard as I/N, such as 2/8, and leave out --shards")
        piece, shards = int(match[1]), int(match[2])
    with progress_bar() as progress:
        shards = 1 if shards is None else shards
        change = api.build(database, shards=shards, shard=piece, progress=progress, **settings)
    if piece is None:
        echo_change(change, each_added=False)
    else:
        for id, why in change.skipped:
            click.echo(f"skipped {id}: {why}")
        click.echo(f"built piece {shard}; run `taxobayes db finalise` when all are built")


@click.command()
@click.argument("database", metavar="DB")
@reference_options
@click.option("--replace", is_flag=True, help="Let known ids take new sequence or labels.")
@click.option("--out", type=PATH, metavar="NEWDB", help="Write there, and leave DB untouched.")
@click.option("--dry-run", is_flag=True, help="Show the update's impact, and change nothing.")
@impact_options
@click.option("--impact-out", metavar="PREFIX", help="Write the tables of `audit impact`.")
@reason_option
@resource_options
def add(database: str, threads: int | None, max_memory: str | None, **settings: Any) -> None:
    """Add genomes to a database."""
    with showing_refusal(), progress_bar() as progress:
        target = api.open_database(
            database, threads=threads, max_memory=max_memory, progress=progress
        )
        change = target.add(**settings)
    echo_change(change, dry_run=settings["dry_run"])


@click.command()
@click.argument("database", metavar="DB")
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--clade", "clades", multiple=True, metavar="TAXON", help="A taxid or a name.")
@reason_option
@resource_options
def remove(database: str, threads: int | None, max_memory: str | None, **settings: Any) -> None:
    """Remove genomes from a database.

    Earlier versions keep them until `db prune`.
    """
    with progress_bar() as progress:
        target = api.open_database(
            database, threads=threads, max_memory=max_memory, progress=progress
        )
        change = target.remove(**settings)
    echo_change(change)
