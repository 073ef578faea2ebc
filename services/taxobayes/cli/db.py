"""`taxobayes db ...`."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from taxobayes import api
from taxobayes.cli.changes import after_update, diff_rows, echo_change, updating
from taxobayes.cli.display import counted, echo_table, progress_bar
from taxobayes.cli.options import (
    PATH,
    database_argument,
    duplicates_option,
    reason_option,
    resource_options,
)
from taxobayes.core.errors import InputError
from taxobayes.core.resources import format_size


@contextlib.contextmanager
def _working_on(database: str, **resources: Any) -> Iterator["api.Database"]:
    with progress_bar() as progress:
        yield api.Database(database, progress=progress, **resources)


def _echo_layout(database: str, first: str = "") -> None:
    facts = api.Database(database).info()
    parts = f"{counted(facts['shards'], 'shard')}, {counted(facts['segments'], 'segment')}"
    with after_update():
        click.echo(f"{first}version {facts['version']}: {parts}, {format_size(facts['bytes'])}")


@click.group()
def db() -> None:
    """Inspect and maintain a database.

    A VERSION is a tag, a number from `db log`, or the start of a version id.
    """


@db.command()
@database_argument
@click.option("--json", "as_json", is_flag=True, help="As JSON, for programs.")
def info(database: str, as_json: bool) -> None:
    """Describe DB or DB@VERSION."""
    facts = api.Database(database).info()
    if as_json:
        click.echo(json.dumps(facts, indent=2))
        return
    facts["parameters"] = ", ".join(f"{k} = {v}" for k, v in facts["parameters"].items())
    facts["tags"] = ", ".join(facts["tags"])
    facts["shard_sizes"] = ", ".join(map(format_size, facts.pop("shard_bytes")))
    facts["size"] = format_size(facts.pop("bytes"))
    for name, value in facts.items():
        click.echo(f"{name.replace('_', ' '):14}{value:{',' if isinstance(value, int) else ''}}")


@db.command("list")
@database_argument
@click.argument("taxon", required=False)
def list_genomes(database: str, taxon: str | None) -> None:
    """List the genomes, or those within a TAXON.

    TAXON is a taxid or a name. The exit status is 1 if the database has none of it.
    """
    genomes = api.Database(database).genomes(taxon)
    if taxon is not None and not genomes:
        raise InputError(f"the database has no genome of {taxon}")
    echo_table([api.GenomeRow._fields, *genomes])


@db.command()
@database_argument
def log(database: str) -> None:
    """List the versions, oldest first."""
    rows = (it._asdict() | {"tags": ",".join(it.tags)} for it in api.open_database(database).log())
    echo_table([api.Version._fields, *(row.values() for row in rows)])


@db.command()
@database_argument
@click.argument("before", required=False)
@click.argument("after", required=False)
def diff(database: str, before: str | None, after: str | None) -> None:
    """Compare two versions; by default, the last two.

    Each is a tag, a number from `db log`, or the start of a version id.
    """
    rows = diff_rows(api.Database(database).diff(before, after))
    echo_table([("change", "what", "before", "after"), *rows])


@db.command()
@database_argument
@click.argument("name")
@click.argument("version", required=False)
@click.option("--delete", is_flag=True, help="Take the tag away.")
def tag(database: str, name: str, version: str | None, delete: bool) -> None:
    """Name a version, which `db prune` then keeps.

    By default, VERSION is the latest.
    """
    with _working_on(database) as target:
        target.tag(name, version, delete=delete)


@db.command()
@database_argument
@click.argument("version")
@reason_option
@resource_options
def rollback(database: str, version: str, reason: str, **resources: Any) -> None:
    """Make a kept version the latest again.

    VERSION is a tag, a number from `db log`, or the start of a version id.
    """
    with _working_on(database, **resources) as target:
        change = target.rollback(version, reason=reason)
    echo_change(change)


@db.command()
@database_argument
@click.option("--taxonomy", type=PATH, help="A taxdump, to replace the database's.")
@click.option("--labels", type=PATH, metavar="TABLE", help="A table of ids and their new labels.")
@click.option(
    "--label",
    type=(str, str),
    multiple=True,
    metavar="ID LABEL",
    help="One genome's. May be repeated.",
)
@reason_option
@resource_options
def retax(
    database: str,
    taxonomy: Path | None,
    labels: Path | None,
    label: tuple[tuple[str, str], ...],
    reason: str,
    **resources: Any,
) -> None:
    """Move to a newer taxonomy, or relabel genomes.

    A label is a taxid or a lineage. No genome file is needed.
    """
    if len(dict(label)) < len(set(label)):
        raise click.UsageError("--label gives one id two labels")
    if labels and label:
        raise click.UsageError("give either --labels or --label")
    with updating(database, **resources) as target:
        change = target.retax(taxonomy, labels=labels or dict(label), reason=reason)
    echo_change(change)


@db.command()
@database_argument
@resource_options
def verify(database: str, **resources: Any) -> None:
    """Check every checksum of every kept version."""
    click.echo(f"{counted(api.Database(database, **resources).verify(), 'file')}, all whole")


@db.command()
@database_argument
@resource_options
def compact(database: str, **resources: Any) -> None:
    """Merge each shard's segments into one."""
    with _working_on(database, **resources) as target:
        target.compact()
    _echo_layout(database)


@db.command()
@database_argument
@click.argument("shards", type=int)
@resource_options
def reshard(database: str, shards: int, **resources: Any) -> None:
    """Spread the species over another number of shards."""
    with _working_on(database, **resources) as target:
        target.reshard(shards)
    _echo_layout(database)


@db.command()
@database_argument
@click.option("--keep", type=int, metavar="N", default=1, help="Recent versions to keep [1].")
@resource_options
def prune(database: str, keep: int, **resources: Any) -> None:
    """Forget old untagged versions for good, and free space."""
    with _working_on(database, **resources) as target:
        forgotten = target.prune(keep)
    _echo_layout(database, f"pruned {counted(len(forgotten), 'version')}\n")


@db.command()
@database_argument
@click.option("--out", type=PATH, required=True, metavar="DIR", help="Where the .dmp files go.")
def export(database: str, out: Path) -> None:
    """Write the database's taxonomy as a taxdump."""
    api.Database(database).export_taxonomy(out)


@db.command()
@database_argument
@click.argument("others", type=PATH, nargs=-1, metavar="[FOLDER]...")
@duplicates_option
@resource_options
def finalise(database: str, **settings: Any) -> None:
    """Join the pieces of `build --shard I/N`.

    They may have been built in DB, or in other FOLDERs.
    """
    with progress_bar() as progress:
        change = api.finalise(database, progress=progress, **settings)
    echo_change(change, each_added=False)
