"""`taxobayes fetch`."""

import shlex
from pathlib import Path
from typing import Any

import click

from taxobayes.cli.display import counted, echo_table, progress_bar
from taxobayes.cli.options import PATH
from taxobayes.references import fetch as fetching
from taxobayes.references.downloads import NCBI, Mirror
from taxobayes.references.selection import LEVELS, Criteria


@click.command()
@click.argument("summary")
@click.option("--out", type=PATH, required=True, metavar="DIR", help="The folder to fill.")
@click.option(
    "--clade",
    "clades",
    multiple=True,
    metavar="TAXON",
    help="Only this clade, by taxid or name. May be repeated.",
)
@click.option(
    "--level",
    type=click.Choice(LEVELS, False),
    default="contig",
    help="The worst assembly level to take [contig].",
)
@click.option("--reference-only", is_flag=True, help="Only NCBI's reference genomes.")
@click.option(
    "--per-species",
    type=click.IntRange(0),
    default=1,
    metavar="N",
    help="The best N genomes of each species; 0 for all [1].",
)
@click.option("--taxonomy", type=PATH, help="A taxdump to use in place of the server's.")
@click.option("--server", default=NCBI, metavar="URL", help=f"Or a mirror with its paths [{NCBI}].")
@click.option(
    "--connections",
    type=click.IntRange(1, 16),
    default=3,
    metavar="N",
    help="Downloads at once [3].",
)
@click.option(
    "--retries", type=click.IntRange(0, 100), default=5, metavar="N", help="For each file [5]."
)
@click.option("--skip-unavailable", is_flag=True, help="Do without files that are gone or damaged.")
@click.option("--dry-run", is_flag=True, help="List the chosen genomes and download none.")
def fetch(
    summary: str,
    out: Path,
    taxonomy: Path | None,
    server: str,
    connections: int,
    retries: int,
    skip_unavailable: bool,
    dry_run: bool,
    **choice: Any,
) -> None:
    """Download reference genomes from NCBI.

    SUMMARY is an assembly summary file, or a section of the server such as refseq/viral.
    After a break, the same command goes on from where it stopped.
    """
    site = Mirror(server, retries)
    with progress_bar():
        plan = fetching.plan_fetch(summary, out, Criteria(**choice), site, taxonomy)
    _echo_left_out(plan.skipped)
    if dry_run:
        echo_table([("id", "taxid", "organism"), *(it[:3] for it in plan.assemblies)])
        return
    with progress_bar() as progress:
        unavailable = fetching.fetch(
            plan,
            site,
            connections=connections,
            skip_unavailable=skip_unavailable,
            progress=progress,
        )
    _echo_left_out(unavailable)
    arguments = shlex.join(["--genomes", str(plan.table), "--taxonomy", str(plan.taxonomy)])
    click.echo(f"{counted(len(plan.assemblies) - len(unavailable), 'genome')} in {out}. Next:")
    click.echo(f"taxobayes build DB {arguments}")


def _echo_left_out(reasons: list[str]) -> None:
    for reason in reasons:
        click.echo(f"left out: {reason}", err=True)
