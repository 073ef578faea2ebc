"""`taxobayes demo`."""

from pathlib import Path

import click

from taxobayes import api
from taxobayes.cli.display import echo_summaries, progress_bar
from taxobayes.cli.options import (
    PATH,
)

_DATA = Path(__file__).parent.parent / "demo_data"


@click.command()
@click.argument("folder", type=PATH, default="taxobayes-demo", metavar="[DIR]")
def demo(folder: Path) -> None:
    """Build a small database and classify example reads.

    The first run on a machine also compiles the kernels.
    """
    database, references = folder / "db", (_DATA / "genomes.tsv", _DATA / "taxonomy")
    with progress_bar() as progress:
        if not (database / "manifest.json").exists():
            api.build(database, *references, progress=progress)
        classifier = api.Classifier(database, progress=progress)
        summary = classifier.classify(_DATA / "reads.fq.gz", folder / "demo")
    click.echo(Path(f"{summary.prefix}.abundance.tsv").read_text(), nl=False)
    echo_summaries([summary])
