"""`taxobayes report` and `taxobayes merge`."""

from typing import Any

import click

from taxobayes import api
from taxobayes.cli.display import counted, progress_bar
from taxobayes.cli.options import confidence_option, prefix_option, rank_option, threads_option


@click.command()
@click.argument("result")
@prefix_option
@rank_option
@click.option(
    "--format",
    "formats",
    multiple=True,
    metavar="NAME,...",
    help="calls, kreport, abundance, bracken, cami, cami-binning, metaphlan, biom, krona, mnbc, "
    "html or all [kreport,abundance,html].",
)
@confidence_option
@threads_option
def report(result: str, out: str, **settings: Any) -> None:
    """Write another format, rank or threshold from a saved result.

    RESULT is the PREFIX that classify wrote, or the file PREFIX.evidence. No database is needed.
    """
    paths = api.report(result, out, **settings)
    click.echo(f"wrote {', '.join(map(str, paths))}", err=True)


@click.command()
@click.argument("results", metavar="RESULT...", nargs=-1, required=True)
@prefix_option
@rank_option
@click.option("--mixed-databases", is_flag=True, help="Allow different database versions.")
@confidence_option
@threads_option
def merge(results: tuple[str, ...], out: str, **settings: Any) -> None:
    """Put samples into one table, with distances and a report.

    Each RESULT is a PREFIX that classify wrote, a PREFIX.evidence, or a folder of those.
    """
    with progress_bar() as progress:
        merged = api.merge(results, out, progress=progress, **settings)
    for caveat in merged.caveats:
        click.echo(caveat, err=True)
    click.echo(f"merged {counted(len(merged.samples), 'sample')}; see {out}.*", err=True)
