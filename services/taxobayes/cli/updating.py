"""`taxobayes build`, `add` and `remove`."""

from typing import Any

import click

from taxobayes import api
from taxobayes.cli.changes import echo_change, showing_refusal, updating
from taxobayes.cli.display import progress_bar
from taxobayes.cli.options import (
    PATH,
    database_argument,
    duplicates_option,
    impact_options,
    k_option,
    method_option,
    options,
    part_of,
    reason_option,
    resource_options,
    source_options,
)

reference_options = options(
    source_options,
    duplicates_option,
    click.option("--include-predicted", is_flag=True, help="Also train on predicted labels."),
)


@click.command()
@database_argument
@reference_options
@method_option
@k_option
@click.option("--min-length", type=int, metavar="N", help="For mnbc: drop shorter records [0].")
@click.option("--shards", type=int, metavar="N", help="Spread the species over N shards [1].")
@click.option(
    "--shard", type=part_of, metavar="I/N", help="Build one piece; `db finalise` joins all N."
)
@resource_options
def build(
    database: str, shards: int | None, shard: tuple[int, int] | None, **settings: Any
) -> None:
    """Make a database from reference genomes.

    DB is a new or empty folder. After a kill, the same command goes on from the last finished
    batch.
    """
    piece, count = shard or (None, 1 if shards is None else shards)
    if shards not in (None, count):
        raise click.UsageError("leave out --shards: it is the N of --shard I/N")
    with progress_bar() as progress:
        change = api.build(database, shards=count, shard=piece, progress=progress, **settings)
    if piece is None:
        echo_change(change, each_added=False)
    else:
        for id, why in change.skipped:
            click.echo(f"skipped {id}: {why}")
        click.echo(f"built piece {piece}/{count}; run `taxobayes db finalise` when all are built")


@click.command()
@database_argument
@reference_options
@click.option("--replace", is_flag=True, help="Let known ids take new sequence or labels.")
@click.option("--out", type=PATH, metavar="NEWDB", help="Write there, and leave DB untouched.")
@click.option("--dry-run", is_flag=True, help="Show the update's impact, and change nothing.")
@impact_options
@click.option("--impact-out", metavar="PREFIX", help="Write the tables of `audit impact`.")
@reason_option
@resource_options
def add(database: str, threads: int | None, max_memory: str | None, **settings: Any) -> None:
    """Add genomes to a database.

    DB is a folder or grpc://HOST:PORT. The update makes a new version, and needs none of the
    earlier genome files.
    """
    with showing_refusal(), updating(database, threads, max_memory) as target:
        change = target.add(**settings)
    echo_change(change, dry_run=settings["dry_run"])


@click.command()
@database_argument
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option(
    "--clade",
    "clades",
    multiple=True,
    metavar="TAXON",
    help="All of this clade, by taxid or name. May be repeated.",
)
@reason_option
@resource_options
def remove(database: str, threads: int | None, max_memory: str | None, **settings: Any) -> None:
    """Remove genomes from a database.

    `db list` gives the IDs. Earlier versions keep them until `db prune`.
    """
    with updating(database, threads, max_memory) as target:
        change = target.remove(**settings)
    echo_change(change)
