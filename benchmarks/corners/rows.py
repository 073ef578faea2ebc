"""What is timed. Each row runs alone, in a folder that has the inputs and what it names of MADE.

In a row, grpc://NAME stands for a server of that database, and FIRST for a genome's id.
"""

import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.corners.inputs import FILES

_GENOMES, _PYTHON_GENOMES = "--genomes genomes.tsv --taxonomy taxonomy", "'genomes.tsv', 'taxonomy'"
_MARKERS = "--genomes markers.tsv --taxonomy taxonomy"
_PIPELINE = Path(__file__).parents[2] / "nextflow"

MADE = {
    "db": [f"build db {_GENOMES}"],
    "mnbc": [f"build mnbc {_GENOMES} --method mnbc"],
    "nbc": [f"build nbc {_GENOMES} --method nbc"],
    "rdp": [f"build rdp {_MARKERS} --method rdp"],
    "sharded": [f"build sharded {_GENOMES} --shards 4"],
    "pieces": [f"build pieces {_GENOMES} --shard {shard}/2" for shard in (1, 2)],
    "next": ["add db --genomes extra.tsv --out next", "remove next FIRST"],
    "saved": ["classify db reads.fq --out saved/s"],
    "many": ["classify db --samples samples.csv --out many"],
    "scored": ["score db reads.fq --shard 1 --out scored/s"],
}

# The database, the reads and the options.
_CLASSIFYING = {
    "FASTQ": ("db", "reads.fq", {}),
    **{file: ("db", file, {}) for file in FILES},
    "pairs": ("db", "R1.fq.gz", {"mates": "R2.fq.gz"}),
    "interleaved": ("db", "both.fq.gz", {"interleaved": True}),
    "--details": ("db", "reads.fq", {"details": True}),
    "--per-read": ("db", "reads.fq", {"per_read": True}),
    "four shards": ("sharded", "reads.fq", {}),
    "mnbc": ("mnbc", "reads.fq", {}),
    "nbc": ("nbc", "reads.fq", {}),
    "rdp": ("rdp", "amplicons.fq", {}),
}
_SEQUENCES = "open('reads.fa').read().split()[1::2]"

# The command line, and Python. Where there is {at}, a server can do it too.
_OTHERS = {
    **{
        f"build {method}": (
            f"build out {_GENOMES} --method {method}",
            f"build('out', {_PYTHON_GENOMES}, method='{method}')",
        )
        for method in ("minimizer", "mnbc", "nbc")
    },
    "build rdp": (
        f"build out {_MARKERS} --method rdp",
        "build('out', 'markers.tsv', 'taxonomy', method='rdp')",
    ),
    "build tiny genomes": (f"build out {_MARKERS}", "build('out', 'markers.tsv', 'taxonomy')"),
    "classify --samples": (
        "classify {at}db --samples samples.csv --out out",
        "open_classifier('db').classify_samples('samples.csv', 'out')",
    ),
    "score": (
        "score db reads.fq --shard 1 --out out",
        "score('db', 'reads.fq', 'out', shard=1)",
    ),
    "combine": ("combine db scored/s --out out", "combine('db', ['scored/s'], 'out')"),
    "report": ("report saved/s --format all --out out", "report('saved/s', 'out', formats='all')"),
    "merge": ("merge many --out out", "merge('many', 'out')"),
    "extract": (
        "extract saved/s reads.fq --drop unclassified --out out.fq.gz",
        "extract('saved/s', 'reads.fq', 'out.fq.gz', drop='unclassified')",
    ),
    "add": ("add {at}db --genomes extra.tsv", "Database('db').add('extra.tsv')"),
    "add --out": (
        "add db --genomes extra.tsv --out out",
        "Database('db').add('extra.tsv', out='out')",
    ),
    "add --dry-run": (
        "add db --genomes extra.tsv --dry-run",
        "Database('db').add('extra.tsv', dry_run=True)",
    ),
    "remove": ("remove {at}db FIRST", "Database('db').remove('FIRST')"),
    "db retax": ("db retax {at}db --taxonomy taxonomy", "Database('db').retax('taxonomy')"),
    "db log": ("db log {at}next", "Database('next').log()"),
    **{
        f"db {verb}": (f"db {verb} next", f"Database('next').{verb}()")
        for verb in ("info", "diff", "verify", "compact", "prune")
    },
    "db list": ("db list next", "Database('next').genomes()"),
    "db tag": ("db tag next first 1", "Database('next').tag('first', 1)"),
    "db rollback": ("db rollback next 1", "Database('next').rollback(1)"),
    "db export": ("db export next --out out", "Database('next').export_taxonomy('out')"),
    "db reshard": ("db reshard next 4", "Database('next').reshard(4)"),
    "db finalise": ("db finalise pieces", "finalise('pieces')"),
    "audit impact": (
        "audit impact next 1 2 --probes reads.fq",
        "audit_impact('next', 1, 2, probes='reads.fq')",
    ),
    **{
        f"audit labels {name}": (f"audit labels {name}", f"audit_labels('{name}')")
        for name in ("db", "mnbc", "nbc", "rdp")
    },
    "audit boundary": (
        "audit boundary rdp --pairs 5 --out out",
        "audit_boundary('rdp', 'out', pairs=5)",
    ),
    "simulate": (
        f"simulate {_GENOMES} --reads 200 --out out",
        f"simulate({_PYTHON_GENOMES}, reads=200, out='out')",
    ),
    **{
        f"evaluate {kind}": (
            f"evaluate {kind} {_GENOMES} --reads 200 --out out",
            f"Evaluation('out').{kind}({_PYTHON_GENOMES}, reads=200)",
        )
        for kind in ("strains", "folds", "years")
    },
    "evaluate versions": (
        "evaluate versions next reads.fq --out out",
        "Evaluation('out').versions('next', 'reads.fq')",
    ),
}
_PYTHON_ONLY = {
    "Python call": f"Classifier('db').call({_SEQUENCES})",
    "gRPC call": f"open_classifier('grpc://db').call({_SEQUENCES})",
    "gRPC lineages": "Client('grpc://db').lineages([2] * len(list(open('markers.tsv'))) * 5)",
}
_NEXTFLOW = {
    **{
        f"classify {mode}": f"--db sharded --input one.csv --mode {mode}"
        for mode in ("embedded", "scatter", "service")
    },
    **{f"classify {name}": f"--db {name} --input one.csv" for name in ("mnbc", "nbc")},
    "classify rdp": "--db rdp --input amplicons.csv",
    "classify every format": "--db db --input formats.csv",
    "report and merge": "--db db --input some.csv --formats all",
    "extract": "--db db --input one.csv --drop unclassified",
    "build": _GENOMES,
    "build in pieces": f"{_GENOMES} --shards 2 --mode scatter",
    "add and audit": "--db db --genomes extra.tsv --input one.csv --audit",
}


def taxobayes(arguments: str) -> list[str]:
    return ["taxobayes", *shlex.split(arguments)]


def _python(expression: str) -> list[str]:
    return [sys.executable, "-c", f"from taxobayes import api; api.{expression}"]


def _features() -> Iterator[tuple[str, tuple[str, str]]]:
    for name, (database, reads, options) in _CLASSIFYING.items():
        flags = (
            f"--{key.replace('_', '-')} {'' if it is True else it}" for key, it in options.items()
        )
        layout = {key: options[key] for key in options.keys() & {"mates", "interleaved"}}
        rule = {key: options[key] for key in options.keys() - layout.keys()}
        command = f"classify {{at}}{database} {reads} {' '.join(flags)} --out out"
        program = f"Classifier('{database}', **{rule}).classify('{reads}', 'out', **{layout})"
        yield f"classify {name}", (command, program)
    yield from _OTHERS.items()


def rows() -> Iterator[tuple[str, list[str]]]:
    """Each name begins with its interface."""
    for name, (command, program) in _features():
        yield f"CLI {name}", taxobayes(command.format(at=""))
        yield f"Python {name}", _python(program)
        if "{at}" in command:
            yield f"gRPC {name}", taxobayes(command.format(at="grpc://"))
    piped = "cat reads.fq | taxobayes classify db - --out out"
    yield "CLI classify standard input", ["sh", "-c", piped]
    yield from ((name, _python(program)) for name, program in _PYTHON_ONLY.items())
    for name, parameters in _NEXTFLOW.items():
        words = f"{parameters} --skip_multiqc --outdir out".split()
        yield f"Nextflow {name}", ["nextflow", "run", str(_PIPELINE), *words]
