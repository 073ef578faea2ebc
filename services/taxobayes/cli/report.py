"""`taxobayes report` and `taxobayes merge`."""

from typing import Any

import click

from taxobayes import api
from taxobayes.cli.common import counted, options, progress_bar

saved_options = options(
    click.option(
        "--min-confidence",
        type=float,
        help="Move each call up until it is this sure, from 0 to 1. By default, as classified.",
    ),
    click.option("--threads", type=int, help="By default, the CPUs that this process may use."),
)
table_options = options(
    click.option("--out", required=True, metavar="PREFIX", help="The start of the outputs' names."),
    click.option("--rank", help="Of the tables. By default species, or the database's lowest."),
)


@click.command()
@click.argument("result")
@table_options
@click.option(
    "--format",
    "formats",
    multiple=True,
    metavar="NAME,...",
    help="calls, kreport, abundance, bracken, cami, cami-binning, metaphlan, biom, krona, mnbc, "
    "html or all [kreport,abundance,html].",
)
@saved_options
def report(result: str, out: str, **settings: Any) -> None:
    """Write another format, rank or threshold from a saved result.

    RESULT is the PREFIX that classify wrote, or the file PREFIX.evidence. No database is needed.
    """
    paths = api.report(result, out, **settings)
    click.echo(f"wrote {', '.join(map(str, paths))}", err=True)


@click.command()
@click.argument("results", metavar="RESULT...", nargs=-1, required=True)
@table_options
@click.option("--mixed-databases", is_flag=True, help="Allow different database versions.")
@saved_options
def merge(results: tuple[str, ...], out: str, **settings: Any) -> None:
    """Put samples into one table, with their distances and a report.

    Each RESULT is a PREFIX that classify wrote, a PREFIX.evidence, or a folder of those.
    """
    with progress_bar() as progress:
        merged = api.merge(results, out, progress=progress, **settings)
    for caveat in merged.caveats:
        click.echo(caveat, err=True)
    click.echo(f"merged {counted(len(merged.samples), 'sample')}; see {out}.*", err=True)
