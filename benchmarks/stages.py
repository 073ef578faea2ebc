"""Where the CPU time of a read goes, what of it is serial, and the floors under it."""

import argparse
import collections
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from taxobayes.core.process import tune_process

tune_process()  # as the command line does

import numpy as np  # noqa: E402

from benchmarks import timing  # noqa: E402
from taxobayes import api  # noqa: E402
from taxobayes.core.intrinsics import prefetch  # noqa: E402
from taxobayes.core.kernels import Kernel, kernel  # noqa: E402
from taxobayes.sequences.reads import ReadFiles, read_blocks  # noqa: E402


def time_kernels() -> collections.Counter[str]:
    """From now on, each kernel that has run adds its nanoseconds to its module's count."""
    spent: collections.Counter[str] = collections.Counter()

    def timed(function: Any) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            start = time.thread_time_ns()
            result = function(*arguments)
            spent[function.py_func.__module__] += time.thread_time_ns() - start
            return result

        return call

    for module in [it for name, it in sys.modules.items() if name.startswith("taxobayes.")]:
        for name, value in vars(module).copy().items():
            if isinstance(value, Kernel) and value.entries:
                setattr(module, name, timed(value))
    return spent


def cpu_time(work: Callable[[], object], clock: Callable[[], int] = time.process_time_ns) -> int:
    start = clock()
    work()
    return clock() - start


@kernel
def _touch(memory: Any, places: Any) -> int:
    total = 0
    for i in range(places.size - 32):
        prefetch(memory, places[i + 32])
        total += memory[places[i]]
    return total


def line_time(size: int) -> float:
    """Nanoseconds for each random cache line of `size` bytes, with the loads overlapped."""
    memory, places = np.ones(size, np.uint8), np.random.default_rng(1).integers(size, size=1 << 22)
    _touch(memory, places[:64])
    return cpu_time(lambda: _touch(memory, places)) / places.size


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("db", type=Path)
    parser.add_argument("reads", type=Path, nargs="+", help="the same reads, in several forms")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        classifier = api.Classifier(args.db, threads=2)
        reads = classifier.classify(args.reads[0], f"{scratch}/warm").reads
        line = line_time(timing.bytes_in(args.db))
        spent, start = time_kernels(), time.process_time_ns()
        serial = cpu_time(
            lambda: classifier.classify(args.reads[0], f"{scratch}/out"), time.thread_time_ns
        )
        whole = time.process_time_ns() - start
    timing.print_header("Stage", "CPU ns a read")
    for module, nanoseconds in spent.most_common():
        timing.print_row(module.removeprefix("taxobayes."), round(nanoseconds / reads))
    timing.print_row("The system, NumPy and Python", round((whole - spent.total()) / reads))
    timing.print_row("All", round(whole / reads))
    timing.print_header("Serial stage, or floor", "CPU ns a read")
    timing.print_row("The main thread: spool, survey, fit and writer", round(serial / reads))
    for path in args.reads:
        alone = cpu_time(lambda: collections.deque(read_blocks(ReadFiles(path)), 0))  # noqa: B023
        timing.print_row(f"The reader of {path.name}", round(alone / reads))
    timing.print_row("One random cache line for each minimizer", f"{line:.1f} each")


if __name__ == "__main__":
    main()
