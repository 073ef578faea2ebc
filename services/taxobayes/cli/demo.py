"""`taxobayes demo`."""

from pathlib import Path

import click

from taxobayes import api
from taxobayes.cli.display import echo_summaries, progress_bar
from taxobayes.cli.options import PATH
from taxobayes.core.files import write_files

_DATA = Path(__file__).parent.parent / "demo_data"


@click.command()
@click.argument("folder", type=PATH, default="taxobayes-demo", metavar="[DIR]")
def demo(folder: Path) -> None:
    """Build a small database and classify example reads.

    DIR, by default taxobayes-demo, also gets a copy of the inputs, to try other commands on.
    The first run on a machine also compiles the kernels.
    """
    database, inputs = folder / "db", folder / "inputs"
    if not (inputs / "genomes.tsv").exists():
        files = filter(Path.is_file, _DATA.rglob("*"))
        write_files({inputs / it.relative_to(_DATA): [it.read_bytes()] for it in files})
    with progress_bar() as progress:
        if not (database / "manifest.json").exists():
            api.build(database, _DATA / "genomes.tsv", _DATA / "taxonomy", progress=progress)
        classifier = api.Classifier(database, progress=progress)
        summary = classifier.classify(_DATA / "reads.fq.gz", folder / "demo")
    click.echo(Path(f"{summary.prefix}.abundance.tsv").read_text(), nl=False)
    echo_summaries([summary])
