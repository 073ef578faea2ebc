"""Measures how the database scales, on grown genomes that are deleted after use.

large: feeds batches through `add` under a memory cap, with one species of very many strains spread
over all of them; then classifies reads of ordinary species, and of that one.
tiny: builds from very many tiny genomes, and classifies reads from them.
wide: writes one segment of more than 2^32 made-up keys, and looks some up. It takes 20 GB of disk.
"""

import functools
import itertools
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks import timing
from benchmarks.grow import READ, Grower, Strain, batches, write_table
from benchmarks.timing import Taxobayes
from taxobayes.core.arrays import I64
from taxobayes.core.resources import Resources
from taxobayes.database.segment import Segment, write_segment
from taxobayes.methods.minimizer.colours import singletons
from taxobayes.methods.minimizer.lookup import load_pages, look_up
from taxobayes.methods.minimizer.merging import Plan, write_pages

CASES = ("large", "tiny", "wide")
COUNTS = ("genomes", "species", "keys", "colours")


def interleaved(*groups: Sequence[Strain]) -> list[Strain]:
    """One list, over which each group is spread evenly and in order."""
    placed = [(at / len(group), strain) for group in groups for at, strain in enumerate(group)]
    return [strain for _, strain in sorted(placed, key=lambda pair: pair[0])]


class Scale:
    def __init__(
        self, yardstick: Path, scratch: Path, threads: int, repeats: int, cap: str
    ) -> None:
        self.yardstick, self.scratch, self.repeats, self.cap = yardstick, scratch, repeats, cap
        self.ours = Taxobayes(threads)
        self.outputs = timing.emptied(scratch / "outputs")
        self.yardstick_db = scratch / "yardstick"
        self.yardstick_reads = yardstick / "timing.fq"
        references = yardstick / "references.tsv", yardstick / "taxonomy"
        timing.measure(self.ours.train("build", self.yardstick_db, *references))
        timing.measure(self.ours.classify(self.yardstick_db, [self.yardstick_reads], self.outputs))

    def feed(self, grower: Grower, runs: Sequence[Sequence[Strain]], db: Path) -> None:
        """Prints a row for each batch. Old versions are pruned, untimed, to spare the disk."""
        taxonomy = grower.write_taxonomy(self.scratch / "taxonomy")
        counts = map(str.capitalize, COUNTS)
        timing.print_header("Gbp", *counts, "Database MB", *timing.COST_COLUMNS, "Total wall s")
        total = 0.0
        for number, strains in enumerate(runs):
            folder = self.scratch / "batch"
            rows = grower.write_genomes(strains, folder)
            table = write_table(folder / "genomes.tsv", rows)
            verb = "add" if number else "build"
            cost = timing.measure(
                self.ours.train(verb, db, table, taxonomy, "--max-memory", self.cap)
            )
            total += cost.wall
            shutil.rmtree(folder)
            if number:
                timing.measure(["taxobayes", "db", "prune", db])
            info = self.ours.info(db)
            timing.print_row(
                f"{info['bases'] / 1e9:.2f}",
                *(f"{info[name]:,}" for name in COUNTS),
                timing.megabytes(info["bytes"]),
                *cost.cells(),
                f"{total:.1f}",
            )

    def classify(self, grower: Grower, db: Path, samples: dict[str, list[Strain]]) -> None:
        """Times as many reads as the yardstick's timing set has, in turn with that set."""
        with self.yardstick_reads.open("rb") as file:
            count = sum(map(len, itertools.islice(file, 1, None, 4))) // (READ + 1)
        baseline = self.ours.classify(self.yardstick_db, [self.yardstick_reads], self.outputs)
        timing.print_header("Reads", *timing.COST_COLUMNS, "Yardstick wall s", "Relative speed")
        for name, strains in samples.items():
            reads = grower.write_reads(strains, count, self.scratch / "reads.fq")
            timing.warm(db, reads, self.yardstick_db, self.yardstick_reads)
            command = self.ours.classify(db, [reads], self.outputs)
            result = timing.alternate(baseline, command, self.repeats, self.outputs)
            timing.print_row(
                name, *result.second.cells(), f"{result.first.wall:.2f}", f"{result.ratio:.2f}"
            )

    def large(self, bases: float, batch: float, strains: int, length: int) -> None:
        grower, db = Grower(self.yardstick), self.scratch / "large"
        grower.founders.sort(key=lambda founder: grower.lengths[founder] < length)
        crowd = grower.new_species(strains, length)
        ordinary = grower.plan(bases - sum(strain.species.length for strain in crowd))
        if not ordinary:
            raise SystemExit("The large species alone exceeds --bases. Lower --strains.")
        self.feed(grower, list(batches(interleaved(crowd, ordinary), batch)), db)
        self.classify(grower, db, {"Ordinary species": ordinary, f"{strains:,} strains": crowd})
        shutil.rmtree(db)

    def tiny(self, genomes: int, length: int) -> None:
        grower, db = Grower(self.yardstick), self.scratch / "tiny"
        strains = list(itertools.islice(grower.ordinary_strains(length), genomes))
        self.feed(grower, [strains], db)
        self.classify(grower, db, {f"{genomes:,} tiny genomes": strains})


def wide(folder: Path, keys: int, resources: Resources) -> None:
    """The keys are the multiples of a step, and each is held by one of seven genomes in turn."""
    bits, slots = 42, np.arange(7)
    step, plan = (1 << bits) // keys, Plan.of(singletons(slots), slots, bits, keys)

    def entries(page: int) -> I64:
        low, high = page << plan.inner_bits, (page + 1) << plan.inner_bits
        numbers = np.arange(-(-low // step), -(-high // step))
        return (numbers * step - low) << plan.colour_bits | numbers % slots.size

    pages = (functools.partial(entries, page) for page in range(plan.pages))
    entry = write_segment(
        folder, 0, slots.tolist(), lambda out: write_pages(plan, pages, out, resources)
    )
    segment, numbers = Segment(folder, entry), np.arange(keys - 100_000, keys)
    table, found = load_pages(segment, resources.threads), np.empty((2, numbers.size), np.int64)
    for shift, row in enumerate(found):
        look_up(table, numbers * step + shift, row)
    right = (found[0] == numbers % slots.size + 1) & (found[1] == 0)
    timing.print_header("Keys", "Segment MB", "Of the last keys and their neighbours, right")
    size = timing.megabytes(entry.size)
    timing.print_row(f"{segment.facts['keys']:,}", size, f"{right.sum():,} of {right.size:,}")


def main() -> None:
    parser = timing.argument_parser(__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--bases", type=float, default=20e9, help="in the large database")
    parser.add_argument("--batch", type=float, default=2e9, help="bases in one addition")
    parser.add_argument("--strains", type=int, default=2000, help="of the large species")
    parser.add_argument("--strain-length", type=int, default=4_000_000, help="bases in each")
    parser.add_argument("--tiny-genomes", type=int, default=70_000)
    parser.add_argument("--tiny-length", type=int, default=3000, help="bases in each")
    parser.add_argument("--wide-keys", type=float, default=4.4e9)
    parser.add_argument("--max-memory", default="8G")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=args.scratch) as scratch:
        scale = Scale(args.yardstick, Path(scratch), args.threads, args.repeats, args.max_memory)
        if "large" in args.cases:
            scale.large(args.bases, args.batch, args.strains, args.strain_length)
        if "tiny" in args.cases:
            scale.tiny(args.tiny_genomes, args.tiny_length)
        if "wide" in args.cases:
            wide(Path(scratch), int(args.wide_keys), Resources.of(args.threads, args.max_memory))


if __name__ == "__main__":
    main()
