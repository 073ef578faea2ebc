"""Times whole processes, start-up included. Needs GNU time (Debian's package `time`)."""

import argparse
import json
import shlex
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

Command = Sequence[object]


class Cost(NamedTuple):
    wall: float  # seconds
    cpu: float  # seconds
    memory: float  # bytes resident at the peak, mapped files included

    def cells(self) -> list[str]:
        return [f"{self.wall:.2f}", f"{self.cpu:.2f}", megabytes(self.memory)]


COST_COLUMNS = ("Wall s", "CPU s", "Peak MB")


class Comparison(NamedTuple):
    """Medians over alternating runs of two commands."""

    first: Cost
    second: Cost
    ratio: float  # the first's wall time over the second's


def measure(command: Command) -> Cost:
    """The cost of one run, which must succeed."""
    words = list(map(str, command))
    with tempfile.NamedTemporaryFile("r") as report:
        # A direct child would inherit this process's peak memory as its own.
        timed = ["time", "--format", "%U %S %M", "--output", report.name, *words]
        start = time.perf_counter()
        run = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        wall = time.perf_counter() - start
        if run.returncode:
            raise SystemExit(f"{shlex.join(words)}: exit status {run.returncode}\n{run.stderr}")
        user, system, kilobytes = map(float, report.read().split())
    return Cost(wall, user + system, kilobytes * 1024)


def median(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def summarise(pairs: Sequence[tuple[Cost, Cost]]) -> Comparison:
    firsts, seconds = zip(*pairs, strict=True)
    ratio = statistics.median(first.wall / second.wall for first, second in pairs)
    return Comparison(median(firsts), median(seconds), ratio)


def alternate(first: Command, second: Command, repeats: int, outputs: Path) -> Comparison:
    """Runs two commands in turn. The folder `outputs` is emptied before each run."""

    def afresh(command: Command) -> Cost:
        emptied(outputs)
        return measure(command)

    return summarise([(afresh(first), afresh(second)) for _ in range(repeats)])


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def files_in(*paths: Path) -> list[Path]:
    return [file for path in paths for file in (path, *path.rglob("*")) if file.is_file()]


def bytes_in(*paths: Path) -> int:
    return sum(file.stat().st_size for file in files_in(*paths))


def warm(*paths: Path) -> None:
    """Brings files into the page cache."""
    for path in files_in(*paths):
        with path.open("rb") as file:
            while file.read(1 << 24):
                pass


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.0f}"


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*columns: str) -> None:
    """Starts a Markdown table."""
    print()
    print_row(*columns)
    print("|" + "---|" * len(columns))


class Taxobayes(NamedTuple):
    """The command lines that the benchmarks time."""

    threads: int

    def command(self, *arguments: object) -> Command:
        return ["taxobayes", *arguments, "--threads", self.threads]

    def train(
        self, verb: str, db: Path, table: Path, taxonomy: Path | None, *more: object
    ) -> Command:
        """`build` or `add`."""
        taxdump = ["--taxonomy", taxonomy] if taxonomy else []
        return self.command(verb, db, "--genomes", table, *taxdump, *more)

    def classify(self, db: Path, reads: Sequence[Path], outputs: Path) -> Command:
        mates = ["--mates", reads[1]] if len(reads) > 1 else []
        return self.command("classify", db, reads[0], *mates, "--out", outputs / "sample")

    def info(self, db: Path) -> dict[str, int]:
        return json.loads(subprocess.check_output(["taxobayes", "db", "info", db, "--json"]))


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    """The arguments that every benchmark takes."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("yardstick", type=Path, help="a prepared yardstick folder")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3, help="runs of each timed command")
    parser.add_argument("--scratch", type=Path, help="where to make the temporary folder")
    return parser


def first_reads(fastq: Path, count: int, out: Path) -> Path:
    """A tiny input, for timing start-up and for compiling kernels before a timed run."""
    with fastq.open("rb") as file:
        out.write_bytes(b"".join(file.readline() for _ in range(4 * count)))
    return out
