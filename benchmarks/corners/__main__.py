"""Times every feature through every interface, on grown inputs of two sizes, ten times apart.

Growth is the large run's CPU time over the small one's: over 10 is a fault. It includes start-up,
so use --scale 10 to judge a quick row. A server's time is counted with its client's.
Nextflow's rows need `nextflow` on the PATH.
"""

import argparse
import contextlib
import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import timing
from benchmarks.corners.inputs import write_inputs
from benchmarks.corners.rows import MADE, rows, taxobayes
from benchmarks.servers import Server

_NAMES = re.compile(rf"\b({'|'.join(MADE)})\b")


class Size:
    """The inputs of one size, and what is made of them when a row first needs it."""

    def __init__(self, folder: Path, yardstick: Path, scale: float, seed: int) -> None:
        self._folder, self._inputs = folder, folder / "inputs"
        if not (folder / "made").exists():
            with contextlib.chdir(timing.emptied(self._inputs)):
                write_inputs(yardstick, scale, seed)
            (folder / "made").mkdir()
        self._first = (self._inputs / "first.txt").read_text()

    def _made(self, name: str) -> Path:
        if not (path := self._folder / "made" / name).exists():
            commands = list(map(taxobayes, MADE[name]))
            with self._room(*commands, making=name):
                for command in commands:
                    self._measure(command)
                Path(name).rename(path)
        return path

    @contextlib.contextmanager
    def _room(self, *commands: list[str], making: str = "") -> Iterator[None]:
        """A row may change a database: hard links are enough, as no file is changed in place."""
        needed = {name for command in commands for name in _NAMES.findall(" ".join(command))}
        with tempfile.TemporaryDirectory(dir=self._folder) as room:
            for name in needed - {making}:
                shutil.copytree(self._made(name), Path(room, name), copy_function=os.link)
            for path in self._inputs.iterdir():
                Path(room, path.name).symlink_to(path)
            with contextlib.chdir(room):
                yield

    def _measure(self, command: list[str]) -> timing.Cost:
        words = [word.replace("FIRST", self._first) for word in command]
        if not (served := re.search(r"grpc://(\w+)", " ".join(words))):
            return timing.measure(words)
        with Server(served[1]) as server:
            before = server.ready().cpu()
            wall, cpu, memory = timing.measure([it.replace(served[0], server.url) for it in words])
            return timing.Cost(wall, cpu + server.cpu() - before, memory + server.memory("VmHWM"))

    def cost(self, command: list[str]) -> timing.Cost:
        with self._room(command):
            return self._measure(command)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("yardstick", type=Path, help="a prepared yardstick folder")
    parser.add_argument("--only", default="", help="a pattern for the names of the rows to run")
    parser.add_argument("--list", action="store_true", help="print those names, and run nothing")
    parser.add_argument("--scale", type=float, default=1, help="of the small size")
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument("--keep", type=Path, help="keeps inputs and databases between runs")
    parser.add_argument("--compiled", action="store_true", help="skip each row's run that compiles")
    args = parser.parse_args()
    chosen = {name: it for name, it in rows() if re.search(args.only, name)}
    if args.list:
        print(*chosen, sep="\n")
        return
    os.environ["TAXOBAYES_WRITE_TOKEN"] = secrets.token_hex()
    with tempfile.TemporaryDirectory() as scratch:
        top, yardstick = Path(args.keep or scratch).resolve(), args.yardstick.resolve()
        sizes = [
            Size(top / f"{args.seed}-{scale:g}", yardstick, scale, args.seed)
            for scale in (args.scale, 10 * args.scale)
        ]
        timing.print_header("Feature", "Small s", "Large s", "Large CPU s", "Peak MB", "Growth")
        for name, command in chosen.items():
            if not shutil.which(command[0]):
                timing.print_row(name, f"not run: there is no {command[0]}", *[""] * 4)
                continue
            if not args.compiled:
                sizes[0].cost(command)
            small, large = (size.cost(command) for size in sizes)
            growth = f"{large.cpu / small.cpu:.1f}"
            timing.print_row(name, f"{small.wall:.2f}", *large.cells(), growth)


if __name__ == "__main__":
    main()
