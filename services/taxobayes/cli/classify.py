"""`taxobayes classify`."""

from pathlib import Path
from typing import Any

import click

from taxobayes import api
from taxobayes.cli.display import echo_summaries, progress_bar
from taxobayes.cli.options import (
    PATH,
    database_argument,
    mate_options,
    resource_options,
    rule_options,
)


@click.command()
@database_argument
@click.argument("files", type=PATH, nargs=-1, metavar="[READS]")
@mate_options
@click.option(
    "--samples",
    type=PATH,
    metavar="SHEET",
    help="In place of READS: a table of sample, reads and mates.",
)
@click.option(
    "--out",
    required=True,
    metavar="PREFIX",
    help="The start of the outputs' names; with --samples, a folder.",
)
@rule_options
@resource_options
def classify(
    database: str,
    files: tuple[Path, ...],
    mates: Path | None,
    interleaved: bool,
    samples: Path | None,
    out: str,
    **settings: Any,
) -> None:
    """Classify reads against a database.

    DB is a folder, FOLDER@VERSION or grpc://HOST:PORT. READS is FASTA or FASTQ, compressed or not,
    SAM, BAM or CRAM; - is standard input.

    Writes PREFIX.calls.tsv, PREFIX.kreport.txt, PREFIX.abundance.tsv, PREFIX.run.json and, for
    `report`, `merge` and `extract`, PREFIX.evidence.
    """
    if len(files) > 1:
        raise click.UsageError("give one file of READS: its mates go in --mates, more in --samples")
    reads = next(iter(files), None)
    if (reads is None) == (samples is None) or (samples and (mates or interleaved)):
        raise click.UsageError("give either READS, with any --mates or --interleaved, or --samples")
    with progress_bar() as progress:
        classifier = api.open_classifier(database, progress=progress, **settings)
        if reads is not None:
            summaries = [classifier.classify(reads, out, mates=mates, interleaved=interleaved)]
        elif samples is not None:
            summaries = classifier.classify_samples(samples, out)
    echo_summaries(summaries)
