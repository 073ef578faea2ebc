"""The arguments and options that several commands share, so that each has one name and meaning."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from taxobayes.methods import METHODS

Command = TypeVar("Command", bound=Callable[..., Any])

PATH = click.Path(path_type=Path, readable=False)


def options(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """Several options as one decorator."""

    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def part_of(text: str) -> tuple[int, int]:
    """The type of an option such as `--shard 2/8`."""
    if not (match := re.fullmatch(r"(\d{1,9})/(\d{1,9})", text.strip())):
        raise ValueError(f"write which part of how many, such as 2/8, not {text[:40]!r}")
    return int(match[1]), int(match[2])


database_argument = click.argument("database", metavar="DB")
threads_option = click.option(
    "--threads", type=int, metavar="N", help="By default, the CPUs that this process may use."
)
resource_options = options(
    threads_option,
    click.option(
        "--max-memory", metavar="SIZE", help="Such as 8G. By default, all that it may use."
    ),
)
prefix_option = click.option(
    "--out", required=True, metavar="PREFIX", help="The start of the outputs' names."
)
rank_option = click.option(
    "--rank", metavar="RANK", help="Such as genus. By default species, or the database's lowest."
)
reason_option = click.option("--reason", default="", help="Why, for the database's log.")
interleaved_option = click.option("--interleaved", is_flag=True, help="Mates alternate in READS.")
mate_options = options(
    click.option("--mates", type=PATH, metavar="READS2", help="The second file of pairs."),
    interleaved_option,
)
per_read_option = click.option(
    "--per-read", is_flag=True, help="Call each read alone, without weighing the whole sample."
)
confidence_option = click.option(
    "--min-confidence",
    type=float,
    metavar="X",
    help="Move each call up the taxonomy until it is this sure, from 0 to 1.",
)
rule_options = options(
    confidence_option,
    per_read_option,
    click.option("--details", is_flag=True, help="Also write lineages, scores and genomes."),
    click.option(
        "--mu", type=float, metavar="X", help="The least share of a read's minimizers in a match."
    ),
    click.option(
        "--phi", type=float, metavar="X", help="The score of a minimizer with no match [-2000]."
    ),
    click.option(
        "--theta", type=float, metavar="X", help="The widest gap between candidates' scores [1500]."
    ),
    click.option("--all-scores", is_flag=True, help="For nbc: also write every species' score."),
    click.option(
        "--min-log-odds", type=float, metavar="X", help="For nbc: below this, a read is unknown."
    ),
    click.option(
        "--min-words", type=int, metavar="N", help="For rdp: the fewest words in a trial [5]."
    ),
)
source_options = options(
    click.option(
        "--genomes",
        type=PATH,
        required=True,
        help="A table (id, path, and taxid or lineage), a folder, a Datasets zip or one FASTA.",
    ),
    click.option(
        "--taxonomy",
        type=PATH,
        help="NCBI's taxdump, as a folder or an archive; for rdp, a training set's taxonomy.",
    ),
    click.option(
        "--labels",
        type=PATH,
        metavar="TABLE",
        help="The taxids or lineages of the genomes in a folder or a FASTA.",
    ),
)
method_option = click.option(
    "--method",
    type=click.Choice(list(METHODS), case_sensitive=False),
    default="minimizer",
    help="rdp is for marker genes; mnbc and nbc are as published [minimizer].",
)
k_option = click.option(
    "--k", "-k", type=int, metavar="N", help="The k-mer length; each method has its default."
)
duplicates_option = click.option(
    "--skip-duplicates", is_flag=True, help="Leave out sequence that is there under another id."
)
impact_options = options(
    click.option("--probes", type=PATH, metavar="READS", help="The reads to measure impact on."),
    click.option(
        "--max-impact", metavar="SHARE", help="Fail if more of the probes are harmed, such as 5%."
    ),
)
