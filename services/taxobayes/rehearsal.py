"""Runs every method and command on tiny inputs in the current folder, to compile their kernels."""

import contextlib
import io
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from xopen import xopen

from taxobayes.cli import run
from taxobayes.methods import METHODS, method_named
from taxobayes.reports.evidence import load_evidence
from taxobayes.rpc import answers, checks
from taxobayes.rpc.v1.coordinator_pb2 import ClassifyRequest, Read
from taxobayes.trainer import compaction

_DEMO = Path(__file__).parent / "demo_data"
_READS = 200
_OPTIONS = {"details": "", "all_scores": "", "min_confidence": "0.5", "min_log_odds": "1"}


def _write_inputs() -> None:
    shutil.copytree(_DEMO / "taxonomy", "taxonomy", copy_function=shutil.copyfile)
    header, *rows = (_DEMO / "genomes.tsv").read_text().splitlines(keepends=True)
    Path("genomes").symlink_to(_DEMO / "genomes")
    Path("all.tsv").write_text("".join([header, *rows]))
    Path("first.tsv").write_text("".join([header, *rows[:-1]]))
    with xopen(_DEMO / "reads.fq.gz") as file:
        lines = file.read().splitlines()[: 4 * _READS]
    reads = list(zip(lines[1::4], lines[3::4], strict=True))
    shapes = {
        "reads.fq": "@{0}\n{1}\n+\n{2}\n",
        "mates.fq": "@{0}\n{1}\n+\n{2}\n",
        "reads.fa": ">{0}\n{1}\n",
        "pairs.fq": "@{0}/1\n{1}\n+\n{2}\n@{0}/2\n{1}\n+\n{2}\n",
        "reads.sam": "{0}\t4\t*\t0\t0\t*\t*\t0\t0\t{1}\t{2}\n",
        "pairs.sam": "".join(
            f"{{0}}\t{flag}\t*\t0\t0\t*\t*\t0\t0\t{{1}}\t{{2}}\n" for flag in (77, 141)
        ),
    }
    for name, shape in shapes.items():
        records = (shape.format(f"read{number}", *read) for number, read in enumerate(reads))
        Path(name).write_text(
            "@HD\tVN:1.6\tSO:coordinate\n" * name.endswith(".sam") + "".join(records)
        )
    _write_markers(reads[0][0])


def _write_markers(gene: str) -> None:
    """Relatives of one short sequence, in two genera."""
    rows = ["id\tpath\tlineage\n"]
    for number, genus in enumerate("AABB"):
        changed = 20 * number
        Path(f"marker{number}.fa").write_text(f">gene\n{gene[:changed][::-1]}{gene[changed:]}\n")
        rows.append(f"marker{number}\tmarker{number}.fa\td__Bacteria;f__F;g__{genus}\n")
    Path("markers.tsv").write_text("".join(rows))


def _method_commands(name: str) -> Iterator[str]:
    yield f"build {name} --genomes first.tsv --taxonomy taxonomy --method {name} --shards 2"
    for shard in (1, 2):
        yield f"score {name} reads.fq --shard {shard} --out part{shard}"
    yield f"combine {name} part1 part2 --out {name}-combined"
    yield f"classify {name} reads.fq --out {name}-plain"
    yield f"classify {name} reads.fq --per-read --out {name}-alone"
    taken = (it for it in method_named(name, {}).options if it in _OPTIONS)
    options = " ".join(f"--{it.replace('_', '-')} {_OPTIONS[it]}" for it in taken)
    yield f"classify {name} reads.fq --mates mates.fq {options} --out {name}-full"
    for result in ("plain", "full"):
        yield f"report {name}-{result} --format all --out report"
    yield f"db reshard {name} 1"
    yield f"add {name} --genomes all.tsv"
    yield f"audit impact {name} --probes reads.fq --out audit"
    if not method_named(name, {}).by_sequence:
        yield f"audit impact {name} --genomes all.tsv"
    yield f"audit labels {name} --out audit"
    yield f"remove {name} NC_002951.2"
    yield f"classify {name} reads.fq --out {name}-updated"
    for action in ("compact", "prune", "verify"):
        yield f"db {action} {name}"


def _commands() -> Iterator[str]:
    yield "demo demo"
    for name in METHODS:
        yield from _method_commands(name)
    for reads in ("reads.fq", "reads.fa", "reads.sam", "pairs.sam", "pairs.fq --interleaved"):
        yield f"classify demo/db {reads} --out sample"
        yield f"extract sample {reads} --drop unclassified --out kept"
    yield "build markers --genomes markers.tsv --method rdp"
    yield "audit boundary markers --pairs 2 --paths 1 --out boundary"
    yield "simulate --genomes all.tsv --taxonomy taxonomy --reads 5 --out simulated"
    yield "merge sample demo/demo --out merged"
    yield "db retax demo/db --taxonomy taxonomy --label NC_002951.2 562"
    yield "db list demo/db Bacteria"
    yield "db export demo/db --out exported"


def _answer_listed_reads() -> None:
    """As a server does for clients in other languages."""
    checks.listed_reads(ClassifyRequest(reads=[Read(id="read", sequence="ACGT")]))
    list(answers.sample_results(load_evidence("sample")))


def rehearse() -> None:
    compaction.SMALL_BYTES = 0  # an update then keeps a segment of its own, as in a large database
    _write_inputs()
    for command in _commands():
        said = io.StringIO()
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(said):
            status = run(command.split())
        if status:
            sys.exit(f"taxobayes {command}\n{said.getvalue()}")
    _answer_listed_reads()


if __name__ == "__main__":
    rehearse()
