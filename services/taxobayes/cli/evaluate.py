"""`taxobayes simulate` and `taxobayes evaluate`."""

import re
from collections.abc import Callable
from typing import Any

import click

from taxobayes import api
from taxobayes.cli.display import counted, progress_bar
from taxobayes.cli.options import (
    PATH,
    database_argument,
    k_option,
    mate_options,
    method_option,
    options,
    per_read_option,
    prefix_option,
    rank_option,
    resource_options,
    source_options,
    threads_option,
)


def _list_option(*names: str, of: "click.ParamType[Any]", help: str) -> Callable[[Any], Any]:
    """An option that takes values with commas between them, or comes several times."""

    def split(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> Any:
        words = re.findall(r"[^\s,;]+", ",".join(given))
        return [of.convert(word, option, context) for word in words] if given else None

    return click.option(*names, multiple=True, metavar="LIST", callback=split, help=help)


def _read_options(kinds: str) -> Callable[[Any], Any]:
    return options(
        _list_option(
            "--kind", "kinds", of=click.STRING, help=f"Kinds of read: 150, 300 or long [{kinds}]."
        ),
        click.option(
            "--reads", type=int, metavar="N", help="Reads of each kind, from each genome [1000]."
        ),
        click.option("--seed", type=int, metavar="N", help="Decides the split and the reads [1]."),
    )


_negatives = click.option(
    "--negatives",
    type=PATH,
    multiple=True,
    metavar="FASTA",
    help="A genome whose reads should match nothing. May be repeated.",
)


def _given(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}


def _echo(outcome: "api.Outcome") -> None:
    if outcome.predicted:
        click.echo(f"left out {counted(outcome.predicted, 'predicted label')}", err=True)
    click.echo(f"wrote {', '.join(map(str, outcome.paths))}", err=True)


def _run(experiment: str, out: str, threads: int, max_memory: str, **settings: Any) -> None:
    with progress_bar() as progress:
        evaluation = api.Evaluation(out, threads=threads, max_memory=max_memory, progress=progress)
        outcome = getattr(evaluation, experiment)(**_given(settings))
    _echo(outcome)


@click.command()
@source_options
@prefix_option
@method_option
@click.option(
    "--hold-out", type=float, metavar="SHARE", help="Only this share of each species' strains."
)
@_negatives
@_read_options("all")
@threads_option
def simulate(**settings: Any) -> None:
    """Simulate reads from genomes, with a table of their sources."""
    with progress_bar() as progress:
        outcome = api.simulate(progress=progress, **_given(settings))
    _echo(outcome)


@click.group()
def evaluate() -> None:
    """Measure a method's accuracy on your own references."""


@evaluate.command()
@source_options
@prefix_option
@method_option
@k_option
@click.option(
    "--hold-out",
    type=float,
    metavar="SHARE",
    help="The share of each species' strains to test [0.2].",
)
@_negatives
@_read_options("all")
@_list_option("--mu", of=click.FLOAT, help="The values to sweep, such as 0.1,0.2,0.35.")
@_list_option("--min-log-odds", of=click.FLOAT, help="For nbc: the values to sweep.")
@_list_option("--min-confidence", of=click.FLOAT, help="The values to sweep, in place of --mu.")
@per_read_option
@resource_options
def strains(**settings: Any) -> None:
    """Precision and recall on held-out strains, over a threshold."""
    _run("strains", **settings)


@evaluate.command()
@source_options
@prefix_option
@method_option
@_list_option("--k", "-k", of=click.INT, help="The k-mer lengths to compare, such as 9,12,15.")
@click.option(
    "--folds", type=int, metavar="N", help="How many parts to split the genomes into [5]."
)
@_read_options("150")
@resource_options
def folds(**settings: Any) -> None:
    """Accuracy against k, by cross-validation."""
    _run("folds", **settings)


@evaluate.command()
@source_options
@prefix_option
@method_option
@k_option
@click.option(
    "--folds", type=int, metavar="N", help="One genome in this many gives test reads [5]."
)
@click.option("--sample", type=PATH, metavar="READS", help="Also follow this sample's profile.")
@_read_options("150")
@resource_options
def years(**settings: Any) -> None:
    """Accuracy and training time, year of release by year."""
    _run("years", **settings)


@evaluate.command()
@database_argument
@click.argument("reads", type=PATH)
@mate_options
@prefix_option
@rank_option
@resource_options
def versions(**settings: Any) -> None:
    """One sample's profile under each version of a database."""
    _run("versions", **settings)
