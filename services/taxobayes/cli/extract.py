"""`taxobayes extract`."""

from pathlib import Path
from typing import Any

import click

from taxobayes import api
from taxobayes.cli.display import counted
from taxobayes.cli.options import PATH, confidence_option, interleaved_option, threads_option


@click.command()
@click.argument("result")
@click.argument("reads", type=PATH, nargs=-1, required=True)
@click.option(
    "--mates", type=PATH, multiple=True, metavar="READS2", help="The second file of pairs."
)
@interleaved_option
@click.option("--keep", multiple=True, metavar="TAXON", help="Keep this clade. May be repeated.")
@click.option("--drop", multiple=True, metavar="TAXON", help="Drop this clade. May be repeated.")
@click.option(
    "--out",
    type=PATH,
    required=True,
    metavar="FILE",
    help="Such as kept.fq.gz; - is standard output.",
)
@click.option(
    "--out-mates", type=PATH, metavar="FILE", help="For second mates. Without it, mates alternate."
)
@click.option(
    "--out-singles", type=PATH, metavar="FILE", help="For single reads, beside runs of pairs."
)
@confidence_option
@threads_option
def extract(result: str, reads: tuple[Path, ...], out: Path, **settings: Any) -> None:
    """Keep or drop the reads of a clade, such as the host's.

    RESULT is the PREFIX that classify wrote, and READS what it read: one file for each run.
    TAXON is a taxid, a name or 'unclassified'. By default, calls are as classified.
    """
    done = api.extract(result, reads, out, **settings)
    click.echo(f"kept {done.kept:,} of {counted(done.reads, 'read')}", err=True)
