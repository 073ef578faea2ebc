"""`taxobayes fetch`."""

import shlex
from pathlib import Path
from typing import Any

import click

from taxobayes.cli.common import PATH, counted, echo_table, progress_bar
from taxobayes.references import fetch as fetching
from taxobayes.references.downloads import NCBI, Server
from taxobayes.references.selection import LEVELS, Choice


@click.command(context_settings={"show_default": True})
@click.argument("summary")
@click.option("--out", type=PATH, required=True, help="The folder to fill.")
@click.option("--taxon", "clades", multiple=True, help="A taxid or name; may be repeated.")
@click.option(
    "--level", type=click.Choice(LEVELS, False), default="contig", help="The worst to take."
)
@click.option("--reference-only", is_flag=True, help="Only NCBI's reference genomes.")
@click.option(
    "--per-species", type=click.IntRange(0), default=1, help="The best N of each; 0 for all."
)
@click.option("--taxonomy", type=PATH, help="A taxdump to use in place of the server's.")
@click.option("--server", default=NCBI, metavar="URL", help="NCBI or a mirror with its paths.")
@click.option("--connections", type=click.IntRange(1, 16), default=3, help="Downloads at once.")
@click.option("--retries", type=click.IntRange(0), default=5, help="For each file.")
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
    site = Server(server, retries)
    with progress_bar():
        plan = fetching.plan_fetch(summary, out, Choice(**choice), site, taxonomy)
    _echo_left_out(plan.skipped)
    if dry_run:
        echo_table(assembly[:3] for assembly in plan.assemblies)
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
