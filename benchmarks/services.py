"""Measures the gRPC services against the embedded run, and prints Markdown tables.

Every process runs on this machine, so the client, the coordinator and the shards share its CPUs.
"""

import contextlib
import filecmp
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import timing
from benchmarks.servers import Server
from benchmarks.timing import Taxobayes, megabytes, print_header, print_row
from taxobayes.api import Client

CASES = ("speed", "latency", "memory")


class Bench:
    def __init__(self, yardstick: Path, scratch: Path, databases: Path, threads: int) -> None:
        self.yardstick, self.scratch, self.databases = yardstick, scratch, databases
        self.ours, self.reads = Taxobayes(threads), yardstick / "timing.fq"
        self.tiny = timing.first_reads(self.reads, 1000, scratch / "tiny.fq")

    def built(self, shards: int) -> Path:
        db = self.databases / f"db{shards}"
        if not db.exists():
            references = self.yardstick / "references.tsv", self.yardstick / "taxonomy"
            timing.measure(self.ours.train("build", db, *references, "--shards", shards))
        return db

    @contextlib.contextmanager
    def served(self, shards: int) -> Iterator[tuple[Server, list[Server]]]:
        """A warm coordinator and its shards; with 0 shards, everything in one process."""
        db, threads = self.built(shards or 1), ("--threads", self.ours.threads)
        with contextlib.ExitStack() as stack:
            holders = [
                stack.enter_context(Server("shard", db, "--shard", shard + 1, *threads))
                for shard in range(shards)
            ]
            addresses = ",".join(it.ready().address for it in holders)
            role = ("coordinator", "--shard-addresses", addresses) if shards else ("all",)
            front = stack.enter_context(Server(*role, db, "--spool", self.scratch, *threads))
            timing.measure(self.ours.classify(front.ready().url, [self.tiny], self.scratch))
            yield front, holders

    def speed(self, repeats: int) -> None:
        outputs = self.scratch / "outputs"
        embedded = self.ours.classify(self.built(1), [self.reads], outputs)
        timing.warm(self.reads, self.built(1))
        timing.measure(self.ours.classify(self.built(1), [self.tiny], self.scratch))
        with self.served(2) as (front, shards):
            remote = self.ours.classify(front.url, [self.reads], outputs)
            servers = (front, *shards)
            idle = [it.metric("process_cpu_seconds_total") for it in servers]
            result = timing.alternate(remote, embedded, repeats, outputs)
            print_header("Two shards, s", "Embedded, s", "Ratio")
            print_row(
                *(f"{it:.2f}" for it in (result.first.wall, result.second.wall, result.ratio))
            )

            print_header("Process", "CPU s", "Peak MB", "Bytes in a read", "Bytes out a read")
            print_row("embedded", *result.second.cells()[1:], "", "")
            print_row("client", *result.first.cells()[1:], "", "")
            names = ("coordinator", "shard 1", "shard 2")
            for name, server, before in zip(names, servers, idle, strict=True):
                cpu = (server.metric("process_cpu_seconds_total") - before) / repeats
                reads = server.metric("taxobayes_reads_total")
                sizes = [
                    server.metric("taxobayes_message_bytes_total", direction=way) / reads
                    for way in ("in", "out")
                ]
                peak = megabytes(server.memory("VmHWM"))
                print_row(name, f"{cpu:.2f}", peak, *(f"{size:.0f}" for size in sizes))
            timing.measure(self.ours.classify(front.url, [self.reads], self.scratch))
        for name in ("sample.calls.tsv", "sample.kreport.txt", "sample.abundance.tsv"):
            if not filecmp.cmp(outputs / name, self.scratch / name, shallow=False):
                raise SystemExit(f"{name} differs between the services and the embedded run")

    def latency(self, _: int) -> None:
        sequences = self.tiny.read_text().splitlines()[1::4]
        print_header("One read", "Median ms", "99th percentile ms")
        for name, shards in (("one process", 0), ("two shards", 2)):
            with self.served(shards) as (front, _holders), Client(front.address) as client:
                times = []
                for sequence in sequences:
                    start = time.perf_counter()
                    client.call([sequence])
                    times.append(1000 * (time.perf_counter() - start))
            centiles = statistics.quantiles(times, n=100)
            print_row(name, f"{centiles[49]:.2f}", f"{centiles[98]:.2f}")

    def memory(self, _: int) -> None:
        print_header("Shards", "Index MB in each", "Resident MB in each")
        for count in (1, 2, 5):
            with self.served(count) as (_front, shards):
                index = self.ours.info(self.built(count))["shard_bytes"]
                resident = [it.memory() for it in shards]
            print_row(count, *(", ".join(map(megabytes, it)) for it in (index, resident)))


def main() -> None:
    parser = timing.argument_parser(__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--databases", type=Path, help="a folder in which to keep those it builds")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.scratch) as scratch:
        databases = arguments.databases or Path(scratch)
        bench = Bench(arguments.yardstick, Path(scratch), databases, arguments.threads)
        for case in arguments.cases:
            getattr(bench, case)(arguments.repeats)


if __name__ == "__main__":
    main()
