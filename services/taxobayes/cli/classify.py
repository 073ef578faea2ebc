"""`taxobayes classify`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from taxobayes import api
from taxobayes.cli.common import PATH, counted, options, progress_bar, resource_options

mate_options = options(
    click.option("--mates", type=PATH, metavar="READS2", help="The second file of pairs."),
    click.option("--interleaved", is_flag=True, help="Mates alternate in READS."),
)
sample_options = options(
    click.option("--per-read", is_flag=True, help="Call each read alone, with no sample step."),
    click.option("--min-confidence", type=float, help="Trace calls back until they are this sure."),
)
rule_options = options(
    click.option("--mu", type=float, help="The least fraction of minimizers shared with a call."),
    click.option("--phi", type=float, help="The score of a minimizer that is not shared [-2000]."),
    click.option("--theta", type=float, help="The widest gap between candidates' scores [1500]."),
    sample_options,
    click.option("--details", is_flag=True, help="Also write lineages, scores and genomes."),
    click.option("--all-scores", is_flag=True, help="For nbc: also write every species' score."),
    click.option("--min-log-odds", type=float, help="For nbc: below this, a read is unknown."),
    click.option("--min-words", type=int, help="For rdp: the fewest words in a trial [5]."),
)


def echo_summaries(summaries: Iterable["api.Summary"]) -> None:
    for it in summaries:
        share = f"{it.classified:,} classified ({it.classified / max(it.reads, 1):.1%})"
        click.echo(
            f"{it.sample}: {counted(it.reads, 'read')}, {share}; see {it.prefix}.*", err=True
        )


@click.command()
@click.argument("database", metavar="DB")
@click.argument("reads", type=PATH, required=False)
@mate_options
@click.option("--samples", type=PATH, metavar="SHEET", help="Many samples, in place of READS.")
@click.option("--out", required=True, metavar="PREFIX", help="With --samples, a folder.")
@rule_options
@resource_options
def classify(
    database: str,
    reads: Path | None,
    mates: Path | None,
    interleaved: bool,
    samples: Path | None,
    out: str,
    **settings: Any,
) -> None:
    """Classify reads against a database.

    DB is a folder, FOLDER@VERSION or grpc://HOST:PORT. READS is FASTA or FASTQ, compressed or not,
    SAM, BAM or CRAM; - is standard input.
    """
    if (reads is None) == (samples is None) or (samples and (mates or interleaved)):
        raise click.UsageError("give either READS, with any --mates or --interleaved, or --samples")
    with progress_bar() as progress:
        classifier = api.open_classifier(database, progress=progress, **settings)
        if reads is not None:
            summaries = [classifier.classify(reads, out, mates=mates, interleaved=interleaved)]
        elif samples is not None:
            summaries = classifier.classify_samples(samples, out)
    echo_summaries(summaries)
