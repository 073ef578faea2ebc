"""Grows seeded genomes on a tree from real ones, and simulates reads from them.

Each real genome founds a line of new species in its genus. A new species descends from the founder
or from an earlier species of the line, with 12 to 20% of its bases changed. Its strains descend
from each other, with gene gain and loss, and any two differ at 0.1 to 1% of the bases they share.
A genome depends on the seed and its place in the tree alone, so batches can be written separately.
"""

import argparse
import csv
import functools
import itertools
import math
import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from xopen import xopen

from taxobayes.core.arrays import U8
from taxobayes.core.batch import ReadBatch
from taxobayes.core.parallel import ordered_map
from taxobayes.core.resources import available_threads
from taxobayes.sequences.simulation import MODELS, draw_reads, fastq_text

FIRST_TAXID = 100_000_000  # far above NCBI's
GENE = 1000  # bases
LINE = 80  # bases
READ = 150  # bases
SPECIES_STEP = (0.12, 0.20)
STRAIN_DISTANCES = (0.001, 0.01)
STRAIN_FAN = 8  # children of a strain: 4,680 strains lie within four steps of their ancestor
TURNOVER = 0.01  # the share of genes lost, and gained, in one step between strains
STRAINS = (1, 1, 1, 1, 1, 1, 2, 2, 3, 4, 12)  # of an ordinary species; most have one genome

_LETTERS = np.frombuffer(b"ACGT", np.uint8)
_CODES = bytes.maketrans(b"ACGTacgt", bytes([0, 1, 2, 3] * 2))
_NOT_BASES = bytes(set(range(256)) - set(b"ACGTacgt"))


class Reference(NamedTuple):
    """A row of a genome table."""

    id: str
    path: Path
    taxid: int


class Species(NamedTuple):
    number: int
    founder: Reference
    parent: "Species | None"
    length: int  # bases taken from the start of the founder
    strains: int

    @property
    def taxid(self) -> int:
        return FIRST_TAXID + self.number

    @property
    def strain_step(self) -> tuple[float, float]:
        """The range of one step, such that the longest path between strains stays in bounds."""
        depth = max(1, math.ceil(math.log(self.strains, STRAIN_FAN)))
        return STRAIN_DISTANCES[0], STRAIN_DISTANCES[1] / (2 * depth)


class Strain(NamedTuple):
    species: Species
    number: int  # from 1; 0 is the species' ancestor

    @property
    def id(self) -> str:
        return f"grown_{self.species.number}_{self.number}"


def read_table(table: Path) -> list[Reference]:
    with table.open(newline="") as file:
        return [
            Reference(row["id"], (table.parent / row["path"]).resolve(), int(row["taxid"]))
            for row in csv.DictReader(file, delimiter="\t")
        ]


def write_table(table: Path, references: Iterable[Reference]) -> Path:
    rows = (f"{row.id}\t{row.path.resolve()}\t{row.taxid}\n" for row in references)
    table.write_text("id\tpath\ttaxid\n" + "".join(rows))
    return table


def read_codes(path: Path) -> U8:
    """The unambiguous bases of a FASTA file, end to end, as numbers from 0 to 3."""
    with xopen(path, "rb", threads=0) as file:
        records = (b"\n" + file.read()).split(b"\n>")
    text = b"".join(record.partition(b"\n")[2] for record in records)
    return np.frombuffer(text.translate(_CODES, _NOT_BASES), np.uint8)


def substituted(rng: np.random.Generator, codes: U8, share: float) -> U8:
    """A copy in which each base has changed with probability `share`."""
    changed = codes.copy()
    flat = changed.reshape(-1)
    at = rng.integers(0, flat.size, rng.poisson(-np.log1p(-share) * flat.size))
    flat[at] ^= rng.integers(1, 4, at.size, np.uint8)
    return changed


def turned_over(rng: np.random.Generator, codes: U8) -> U8:
    """A copy that has lost some genes and gained as many new ones elsewhere."""
    whole = codes.size // GENE
    count = rng.binomial(whole, TURNOVER)
    lost = rng.choice(whole, count, replace=False)
    kept = np.delete(codes[: whole * GENE].reshape(whole, GENE), lost, axis=0)
    gained = rng.integers(0, 4, (count, GENE), np.uint8)
    genes = np.insert(kept, rng.integers(0, len(kept) + 1, count), gained, axis=0)
    return np.concatenate([genes.ravel(), codes[whole * GENE :]])


def fasta_text(name: str, codes: U8) -> bytes:
    letters = _LETTERS[codes]
    whole = letters.size // LINE
    lines = np.full((whole, LINE + 1), ord("\n"), np.uint8)
    lines[:, :LINE] = letters[: whole * LINE].reshape(whole, LINE)
    rest = letters[whole * LINE :].tobytes()
    return f">{name}\n".encode() + lines.tobytes() + (rest and rest + b"\n")


def batches(strains: Sequence[Strain], bases: float) -> Iterator[list[Strain]]:
    """Runs of strains of about `bases` each."""
    starts = itertools.accumulate((strain.species.length for strain in strains), initial=0)
    for _, run in itertools.groupby(zip(starts, strains, strict=False), lambda p: p[0] // bases):
        yield [strain for _, strain in run]


def _dump_rows(path: Path) -> Iterator[list[str]]:
    return ([field.strip() for field in line.split("|")] for line in path.read_text().splitlines())


class Grower:
    """Plans species and strains from the genomes of a yardstick folder, and writes them."""

    def __init__(self, yardstick: Path, seed: int = 1, shortest: int = 500_000) -> None:
        self.seed = seed
        self.taxonomy = yardstick / "taxonomy"
        self.real = read_table(yardstick / "references.tsv")
        self.lengths = {row: read_codes(row.path).size for row in self.real}
        # One founder for a real species, so that the lines start apart.
        founders = {row.taxid: row for row in self.real if self.lengths[row] >= shortest}
        self.founders = list(founders.values())
        self.species: list[Species] = []
        self._lines: dict[Reference, list[Species]] = {row: [] for row in self.founders}
        self._rng = np.random.default_rng(seed)
        self._remembered = functools.lru_cache(maxsize=64)(self.sequence)
        self._founding = functools.cache(read_codes)

    def new_species(self, strains: int, longest: int | None = None) -> list[Strain]:
        """A species on the next founder in turn, of at most `longest` bases."""
        founder = self.founders[len(self.species) % len(self.founders)]
        line = self._lines[founder]
        length = min(self.lengths[founder], longest or self.lengths[founder])
        parent = line[(len(line) - 1) // 2] if line else None
        if parent and parent.length < length:
            parent = None
        line.append(Species(len(self.species), founder, parent, length, strains))
        self.species.append(line[-1])
        return [Strain(line[-1], number + 1) for number in range(strains)]

    def ordinary_strains(self, longest: int | None = None) -> Iterator[Strain]:
        """The strains of ever more new species."""
        while True:
            yield from self.new_species(int(self._rng.choice(STRAINS)), longest)

    def plan(self, bases: float, longest: int | None = None) -> list[Strain]:
        """Strains of new species that come to `bases` or just over."""
        strains, source = [], self.ordinary_strains(longest)
        while bases > 0:
            strains.append(next(source))
            bases -= strains[-1].species.length
        return strains

    def further(self, count: int, longest: int | None = None) -> list[Strain]:
        """Genomes for updates: in turn a new species, and one more strain of a known one."""
        known = [self.species[at] for at in self._rng.permutation(len(self.species))]
        return [
            Strain(old := known.pop(), old.strains + 1)
            if number % 2 and known
            else self.new_species(1, longest)[0]
            for number in range(count)
        ]

    def sequence(self, strain: Strain) -> U8:
        species = strain.species
        rng = np.random.default_rng([self.seed, species.number, strain.number])
        if strain.number:
            parent = self._remembered(Strain(species, (strain.number - 1) // STRAIN_FAN))
            return turned_over(rng, substituted(rng, parent, rng.uniform(*species.strain_step)))
        if species.parent:
            parent = self._remembered(Strain(species.parent, 0))
        else:
            parent = self._founding(species.founder.path)
        return substituted(rng, parent[: species.length], rng.uniform(*SPECIES_STEP))

    def write_genomes(
        self, strains: Iterable[Strain], folder: Path, suffix: str = ".fna.gz"
    ) -> list[Reference]:
        def write(strain: Strain) -> Reference:
            path = folder / f"{strain.id}{suffix}"
            with xopen(path, "wb", compresslevel=1, threads=0) as file:
                file.write(fasta_text(strain.id, self.sequence(strain)))
            return Reference(strain.id, path, strain.species.taxid)

        folder.mkdir(parents=True, exist_ok=True)
        return list(ordered_map(write, strains, available_threads()))

    def write_taxonomy(self, folder: Path) -> Path:
        """The real taxdump, with every species planned so far beside its founder's species."""
        shutil.copytree(self.taxonomy, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
        parents = {int(row[0]): row[1] for row in _dump_rows(folder / "nodes.dmp")}
        with (folder / "nodes.dmp").open("a") as nodes, (folder / "names.dmp").open("a") as names:
            for species in self.species:
                node = [str(species.taxid), parents[species.founder.taxid], "species", "", "0"]
                name = [str(species.taxid), f"Grown sp. {species.number}", "", "scientific name"]
                nodes.write("\t|\t".join(node + [""] * 8) + "\t|\n")
                names.write("\t|\t".join(name) + "\t|\n")
        return folder

    def write_reads(self, strains: Sequence[Strain], count: int, path: Path) -> Path:
        """Short reads in random order, from up to 100 of the strains, as in a mixed sample."""
        rng = np.random.default_rng(self.seed)
        chosen = np.sort(rng.permutation(len(strains))[:100])
        genomes = [_LETTERS[self.sequence(strains[index])].tobytes() for index in chosen]
        pool = ReadBatch.of([b""] * len(genomes), genomes)
        with path.open("wb") as file:
            for first in range(0, count, 100_000):
                reads = draw_reads(pool, min(100_000, count - first), MODELS[str(READ)], rng)
                file.write(fastq_text(reads, "r", first))
        return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("yardstick", type=Path, help="a folder with references.tsv and taxonomy/")
    parser.add_argument("out", type=Path, help="gets references.tsv, extra.tsv and taxonomy/")
    parser.add_argument("--bases", type=float, default=2.2e9, help="in all, real ones included")
    parser.add_argument("--longest", type=int, help="bases in a grown genome, at most")
    parser.add_argument("--extra", type=int, default=50, help="further genomes, for extra.tsv")
    parser.add_argument("--reads", type=int, default=0, help="reads to simulate, for reads.fq")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()

    grower = Grower(args.yardstick, args.seed)
    strains = grower.plan(args.bases - sum(grower.lengths.values()), args.longest)
    extra = grower.further(args.extra, args.longest)
    grown = grower.write_genomes(strains, args.out / "genomes")
    write_table(args.out / "references.tsv", grower.real + grown)
    write_table(args.out / "extra.tsv", grower.write_genomes(extra, args.out / "genomes"))
    grower.write_taxonomy(args.out / "taxonomy")
    if args.reads:
        grower.write_reads(strains, args.reads, args.out / "reads.fq")
    for name, planned in (("grown", strains), ("extra", extra)):
        bases = sum(strain.species.length for strain in planned)
        species = len({strain.species.number for strain in planned})
        print(f"{name}: {len(planned):,} genomes, {species:,} species, {bases:,} bases")


if __name__ == "__main__":
    main()
