"""Measures what updates cost, on a folder that benchmarks.grow wrote.

percent: adding 1% more sequence, against a full build.
singles: classifying after many single additions, against a fresh build of the same genomes.
taxdump: building and classifying with a taxdump of NCBI's size, against a small one.
"""

import shutil
import tempfile
from pathlib import Path

from benchmarks import timing
from benchmarks.grow import read_codes, read_table, write_table
from benchmarks.timing import Comparison, Taxobayes

CASES = ("percent", "singles", "taxdump")


def print_comparison(title: str, result: Comparison) -> None:
    first, second = result.first.wall, result.second.wall
    timing.print_row(
        title, f"{first:.2f}", f"{second:.2f}", f"{result.ratio:.3f}", f"{first - second:+.2f}"
    )


class Updates:
    def __init__(
        self, yardstick: Path, grown: Path, scratch: Path, threads: int, repeats: int
    ) -> None:
        self.yardstick, self.scratch, self.repeats = yardstick, scratch, repeats
        self.ours = Taxobayes(threads)
        self.table, self.taxonomy = grown / "references.tsv", grown / "taxonomy"
        self.extra = read_table(grown / "extra.tsv")
        self.outputs = scratch / "outputs"
        self.reads = yardstick / "timing.fq"

    def compile_kernels(self) -> None:
        db = timing.emptied(self.outputs) / "db"
        for verb, row in zip(("build", "add", "add"), self.extra, strict=False):
            table = write_table(self.outputs / "one.tsv", [row])
            timing.measure(self.ours.train(verb, db, table, self.taxonomy))
        tiny = timing.first_reads(self.reads, 1000, self.outputs / "tiny.fq")
        timing.measure(self.ours.classify(db, [tiny], self.outputs))

    def build(self, name: str, table: Path) -> tuple[Path, timing.Cost]:
        db = self.scratch / name
        shutil.rmtree(db, ignore_errors=True)
        timing.warm(*(row.path for row in read_table(table)))
        return db, timing.measure(self.ours.train("build", db, table, self.taxonomy))

    def classify(self, first: Path, second: Path, reads: Path) -> Comparison:
        timing.warm(first, second, reads)
        commands = (self.ours.classify(db, [reads], self.outputs) for db in (first, second))
        return timing.alternate(*commands, self.repeats, self.outputs)

    def one_percent(self, bases: int) -> tuple[Path, float]:
        """A table of the first extra genomes that come to 1% of `bases`, and their true share."""
        added = 0
        for count, row in enumerate(self.extra, 1):
            added += read_codes(row.path).size
            if added >= bases / 100:
                return write_table(self.scratch / "percent.tsv", self.extra[:count]), added / bases
        raise SystemExit("extra.tsv holds under 1% of the references. Grow with a larger --extra.")

    def percent(self) -> None:
        pairs = []
        for _ in range(self.repeats):
            db, build = self.build("updated", self.table)
            table, share = self.one_percent(self.ours.info(db)["bases"])
            pairs.append((timing.measure(self.ours.train("add", db, table, self.taxonomy)), build))
        print_comparison(f"Adding {share:.2%}; a full build", timing.summarise(pairs))

    def singles(self) -> None:
        updated, _ = self.build("updated", self.table)
        seconds = []
        for row in self.extra:
            table = write_table(self.scratch / "one.tsv", [row])
            command = self.ours.train("add", updated, table, self.taxonomy)
            seconds.append(timing.measure(command).wall)
        everything = write_table(self.scratch / "all.tsv", read_table(self.table) + self.extra)
        fresh, _ = self.build("fresh", everything)
        adds = f"{len(seconds)} additions ({sum(seconds):.0f} s, the slowest {max(seconds):.1f} s)"
        result = self.classify(updated, fresh, self.reads)
        print_comparison(f"Classifying after {adds}; after a fresh build", result)

    def taxdump(self) -> None:
        from benchmarks.taxdump import write_large_taxdump

        small, large = self.yardstick / "taxonomy", timing.emptied(self.scratch / "taxdump")
        write_large_taxdump(small, large)
        table = self.yardstick / "references.tsv"
        dbs = {large: self.scratch / "large", small: self.scratch / "small"}

        def build(taxonomy: Path) -> timing.Cost:
            shutil.rmtree(dbs[taxonomy], ignore_errors=True)
            return timing.measure(self.ours.train("build", dbs[taxonomy], table, taxonomy))

        builds = timing.summarise([(build(large), build(small)) for _ in range(self.repeats)])
        print_comparison("Building with a full taxdump; with a small one", builds)
        tiny = timing.first_reads(self.reads, 100, self.scratch / "tiny.fq")
        starts = self.classify(dbs[large], dbs[small], tiny)
        print_comparison("Classifying 100 reads with a full taxdump; with a small one", starts)


def main() -> None:
    parser = timing.argument_parser(__doc__)
    parser.add_argument("grown", type=Path, help="a folder that benchmarks.grow wrote")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=args.scratch) as scratch:
        updates = Updates(args.yardstick, args.grown, Path(scratch), args.threads, args.repeats)
        updates.compile_kernels()
        timing.print_header("First; second", "First s", "Second s", "Ratio", "Difference s")
        for case in args.cases:
            getattr(updates, case)()


if __name__ == "__main__":
    main()
