"""`taxobayes simulate` and `taxobayes evaluate`."""

import re
from collections.abc import Callable
from typing import Any

import click

from taxobayes import api
from taxobayes.cli.classify import mate_options
from taxobayes.cli.common import PATH, counted, options, progress_bar, resource_options
from taxobayes.cli.updating import method_option, source_options


def _list_option(*names: str, of: "click.ParamType[Any]", help: str) -> Callable[[Any], Any]:
    """An option that takes values with commas between them, or comes several times."""

    def split(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> Any:
        words = re.findall(r"[^\s,;]+", ",".join(given))
        return [of.convert(word, option, context) for word in words] if given else None

    return click.option(*names, multiple=True, metavar="LIST", callback=split, help=help)


def _read_options(kinds: str) -> Callable[[Any], Any]:
    return options(
        _list_option("--kind", "kinds", of=click.STRING, help=f"Of 150, 300 and long [{kinds}]."),
        click.option("--reads", type=int, help="Of each kind, from each genome [1000]."),
        click.option("--seed", type=int, help="Decides the split and the reads [1]."),
    )


_out = click.option("--out", required=True, metavar="PREFIX", help="The start of outputs' names.")
_k = click.option("--k", "-k", type=int, help="The k-mer length; each method has its default.")
_negatives = click.option(
    "--negatives", type=PATH, multiple=True, metavar="FASTA", help="A genome that is not to match."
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
@_out
@method_option
@click.option("--hold-out", type=float, help="Only this share of each species' strains.")
@_negatives
@_read_options("all")
@click.option("--threads", type=int, help="By default, the CPUs that this process may use.")
def simulate(**settings: Any) -> None:
    """Simulate reads from genomes, with a table of their sources."""
    with progress_bar() as progress:
        outcome = api.simulate(progress=progress, **_given(settings))
    _echo(outcome)


@click.group()
def evaluate() -> None:
    """Measure a method on your own references, with tables and plots."""


@evaluate.command()
@source_options
@_out
@method_option
@_k
@click.option("--hold-out", type=float, help="The share of each species' strains to test [0.2].")
@_negatives
@_read_options("all")
@_list_option("--mu", of=click.FLOAT, help="The values to sweep, such as 0.1,0.2,0.35.")
@_list_option("--min-log-odds", of=click.FLOAT, help="Or sweep this, as for nbc.")
@_list_option("--min-confidence", of=click.FLOAT, help="Or sweep this.")
@click.option("--per-read", is_flag=True, help="Leave out the sample step.")
@resource_options
def strains(**settings: Any) -> None:
    """Precision and recall on held-out strains, over a threshold."""
    _run("strains", **settings)


@evaluate.command()
@source_options
@_out
@method_option
@_list_option("--k", "-k", of=click.INT, help="The k-mer lengths to compare, such as 9,12,15.")
@click.option("--folds", type=int, help="How many parts to split the genomes into [5].")
@_read_options("150")
@resource_options
def folds(**settings: Any) -> None:
    """Accuracy against k, by cross-validation."""
    _run("folds", **settings)


@evaluate.command()
@source_options
@_out
@method_option
@_k
@click.option("--folds", type=int, help="One genome in this many gives test reads [5].")
@click.option("--sample", type=PATH, metavar="READS", help="Also follow this sample's profile.")
@_read_options("150")
@resource_options
def years(**settings: Any) -> None:
    """Accuracy and training time, year of release by year."""
    _run("years", **settings)


@evaluate.command()
@click.argument("database", metavar="DB")
@click.argument("reads", type=PATH)
@mate_options
@_out
@click.option("--rank", help="Of the profiles. By default species, or the database's lowest.")
@resource_options
def versions(**settings: Any) -> None:
    """One sample's profile under each version of a database."""
    _run("versions", **settings)
