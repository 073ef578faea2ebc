"""`taxobayes audit`."""

from collections import Counter
from typing import Any

import click

from taxobayes import api
from taxobayes.cli.changes import echo_impact, showing_refusal
from taxobayes.cli.display import counted, echo_table, progress_bar
from taxobayes.cli.options import (
    PATH,
    confidence_option,
    database_argument,
    impact_options,
    prefix_option,
    resource_options,
    threads_option,
)
from taxobayes.core.errors import InputError


@click.group()
def audit() -> None:
    """Find harmful updates and doubtful labels."""


@audit.command()
@database_argument
@click.argument("before", required=False)
@click.argument("after", required=False)
@impact_options
@click.option("--genomes", type=PATH, help="In place of --probes: the genomes that were added.")
@click.option("--taxonomy", type=PATH, help="As it was given to `add` with those genomes.")
@click.option(
    "--labels", type=PATH, metavar="TABLE", help="As it was given to `add` with those genomes."
)
@confidence_option
@click.option("--out", metavar="PREFIX", help="Write PREFIX.changes.tsv and PREFIX.probes.tsv.")
@resource_options
def impact(**settings: Any) -> None:
    """Show which labels differ between two versions, and why.

    By default, the versions are the last two.
    """
    with showing_refusal(), progress_bar() as progress:
        found = api.audit_impact(progress=progress, **settings)
    echo_impact(found)


@audit.command()
@database_argument
@click.option("--out", metavar="PREFIX", help="Write PREFIX.labels.tsv and PREFIX.classes.tsv.")
@click.option(
    "--min-references", default=3, metavar="N", help="A class with fewer is weakly supported [3]."
)
@click.option("--strict", is_flag=True, help="Fail if a label is mislabelled or in conflict.")
@resource_options
def labels(strict: bool, **settings: Any) -> None:
    """Find mislabelled references, and classes with little support."""
    from taxobayes.audit.labels import LabelCheck

    with progress_bar() as progress:
        found = api.audit_labels(progress=progress, **settings)
    echo_table([LabelCheck._fields, *found.doubtful])
    verdicts = Counter(it.verdict for it in found.references)
    listed = "".join(f", {count:,} {verdict}" for verdict, count in verdicts.items())
    weak = sum(it.support != "good" for it in found.classes)
    click.echo(f"{counted(len(found.references), 'reference')}{listed}", err=True)
    click.echo(f"classes with little support: {weak:,} of {len(found.classes):,}", err=True)
    if strict and (wrong := verdicts["mislabelled"] + verdicts["conflict"]):
        raise InputError(f"{counted(wrong, 'label')} failed the audit")


@audit.command()
@database_argument
@prefix_option
@click.option("--probes", type=PATH, metavar="READS", help="By default, pieces of the references.")
@click.option(
    "--pairs", default=50, metavar="N", help="Pairs of neighbouring references to try [50]."
)
@click.option("--paths", default=3, metavar="N", help="Edit paths for each pair [3].")
@click.option("--seed", default=1, metavar="N", help="Decides the pairs, paths and probes [1].")
@threads_option
def boundary(**settings: Any) -> None:
    """For rdp: measure the harm of additions near boundaries."""
    with progress_bar() as progress:
        found = api.audit_boundary(progress=progress, **settings)
    for claim, verdict, evidence in found.claims:
        click.echo(f"{claim}: {verdict}\n  {evidence}")
    worst, last = found.worst, found.series[-1]
    click.echo(
        f"the worst addition, labelled {worst.label}, relabels {worst.changed:,} of "
        f"{counted(found.probes, 'probe')}\n{counted(last.additions, 'addition')} in turn: "
        f"{last.changed:,} relabelled; see {settings['out']}.*"
    )
