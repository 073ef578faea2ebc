"""Times taxobayes and Kraken 2 side by side on the yardstick, and prints a Markdown table.

Both write per-read calls and a report. A taxobayes database that is not named is built afresh.
"""

import functools
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks import timing
from benchmarks.timing import Command, Comparison, Cost, Taxobayes

READS = {
    "plain": ["timing.fq"],
    "gzipped": ["timing.fq.gz"],
    "pairs": ["timing_R1.fq", "timing_R2.fq"],
    "long": ["timing_long.fq"],
    "mnbc": ["timing.fq"],
}
CASES = (*READS, "start", "build")


class Contest:
    def __init__(
        self, yardstick: Path, scratch: Path, kraken2: Path, threads: int, repeats: int
    ) -> None:
        self.yardstick, self.scratch, self.kraken2 = yardstick, scratch, kraken2
        self.threads, self.repeats = threads, repeats
        self.ours = Taxobayes(threads)
        self.outputs = scratch / "outputs"
        self.tiny = timing.first_reads(yardstick / "timing.fq", 100, scratch / "tiny.fq")

    def build_command(self, db: Path, *options: str) -> Command:
        references = self.yardstick / "references.tsv", self.yardstick / "taxonomy"
        return self.ours.train("build", db, *references, *options)

    def built(self, method: str) -> Path:
        db = self.scratch / method
        if not db.exists():
            timing.measure(self.build_command(db, "--method", method))
        return db

    def classify(self, db: Path, reads: Sequence[Path]) -> Comparison:
        theirs = ["kraken2", "--db", self.kraken2, "--threads", self.threads]
        theirs += ["--output", self.outputs / "calls", "--report", self.outputs / "report"]
        theirs += ["--paired", *reads] if len(reads) > 1 else reads
        ours = self.ours.classify(db, reads, self.outputs)
        timing.warm(*self.kraken2.glob("*.k2d"), db, *reads)
        timing.emptied(self.outputs)
        timing.measure(ours)  # compiles whatever these reads need
        return timing.alternate(theirs, ours, self.repeats, self.outputs)

    def build(self) -> Comparison:
        """Kraken's time leaves out inflating and masking the genomes; ours has both."""

        def theirs() -> Cost:
            timing.emptied(self.outputs)
            for part in ("library", "taxonomy"):
                shutil.copytree(self.yardstick / "kraken2" / part, self.outputs / part)
            return timing.measure(
                ["kraken2-build", "--build", "--db", self.outputs, "--threads", self.threads]
            )

        def ours() -> Cost:
            return timing.measure(self.build_command(timing.emptied(self.outputs) / "db"))

        self.built("minimizer")  # compiles the kernels
        return timing.summarise([(theirs(), ours()) for _ in range(self.repeats)])


def main() -> None:
    parser = timing.argument_parser(__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--db", type=Path, help="a taxobayes database of the default method")
    parser.add_argument("--mnbc-db", type=Path, help="a taxobayes database of the mnbc method")
    parser.add_argument("--kraken2-db", type=Path, help="default: kraken2/ in the yardstick")
    args = parser.parse_args()
    kraken2 = args.kraken2_db or args.yardstick / "kraken2"
    if not (kraken2 / "hash.k2d").exists():
        parser.error(f"{kraken2} is not a Kraken 2 database")

    with tempfile.TemporaryDirectory(dir=args.scratch) as scratch:
        contest = Contest(args.yardstick, Path(scratch), kraken2, args.threads, args.repeats)
        named = {"minimizer": args.db, "mnbc": args.mnbc_db}
        database = functools.cache(lambda method: named[method] or contest.built(method))
        columns = [f"{tool} {c}" for tool in ("Kraken 2", "taxobayes") for c in timing.COST_COLUMNS]
        timing.print_header("Case", *columns, "Times as fast")
        for case in args.cases:
            if case == "build":
                result = contest.build()
            elif case == "start":
                result = contest.classify(database("minimizer"), [contest.tiny])
            else:
                reads = [args.yardstick / name for name in READS[case]]
                result = contest.classify(
                    database("mnbc" if case == "mnbc" else "minimizer"), reads
                )
            timing.print_row(
                case, *result.first.cells(), *result.second.cells(), f"{result.ratio:.1f}"
            )

        sizes = timing.bytes_in(*kraken2.glob("*.k2d")), timing.bytes_in(database("minimizer"))
        timing.print_header("Kraken 2 database MB", "taxobayes database MB", "Share")
        timing.print_row(*map(timing.megabytes, sizes), f"{sizes[1] / sizes[0]:.2f}")


if __name__ == "__main__":
    main()
