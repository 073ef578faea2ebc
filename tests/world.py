"""Small seeded genomes, taxonomies and reads, and a way to run the command line."""

import subprocess
import sys
from pathlib import Path

import numpy as np

from taxobayes.taxonomy.taxdump import write_taxdump
from taxobayes.taxonomy.tree import ROOT, Taxon

COMMAND = [sys.executable, "-m", "taxobayes"]
RESULTS = ("calls.tsv", "kreport.txt", "abundance.tsv")

GENERA = {10: "Alpha", 20: "Beta", 30: "Gamma"}
SPECIES = [11, 12, 13, 21, 22, 31]
TAXA = [
    ROOT,
    Taxon(2, 1, "superkingdom", "Bacteria"),
    Taxon(5, 2, "family", "Exampleaceae"),
    *(Taxon(taxid, 5, "genus", name) for taxid, name in GENERA.items()),
    *(Taxon(it, it // 10 * 10, "species", f"{GENERA[it // 10 * 10]} sp{it}") for it in SPECIES),
    Taxon(111, 11, "strain", "Alpha sp11 str. 1"),
]


def random_dna(rng, size):
    return rng.choice(np.frombuffer(b"ACGT", np.uint8), size).tobytes()


def mutated(rng, dna, rate):
    letters = np.frombuffer(dna, np.uint8).copy()
    hit = rng.random(letters.size) < rate
    letters[hit] = np.frombuffer(random_dna(rng, hit.sum()), np.uint8)
    return letters.tobytes()


def reverse_complement(dna):
    return dna.translate(bytes.maketrans(b"ACGTacgt", b"TGCAtgca"))[::-1]


def write_fasta(path, records):
    path.write_bytes(b"".join(b">%s\n%s\n" % (id.encode(), dna) for id, dna in records.items()))
    return path


class World:
    """Three strains of each species, with ids such as "s11-0". Siblings share much sequence."""

    def __init__(self, folder, seed=1, length=6000, reads=600):
        self.folder, rng = Path(folder), np.random.default_rng(seed)
        self.taxonomy = self.folder / "taxonomy"
        self.taxonomy.mkdir(parents=True)
        write_taxdump(TAXA, self.taxonomy)
        common = random_dna(rng, length // 10)
        genera = {genus: common + random_dna(rng, length) for genus in GENERA}
        self.dna, self.labels = {}, {}
        for species in SPECIES:
            ancestor = mutated(rng, genera[species // 10 * 10], 0.02) + random_dna(rng, length // 3)
            for strain in range(3):
                id = f"s{species}-{strain}"
                self.dna[id] = mutated(rng, ancestor, 0.005)[strain * length // 8 :]
                self.labels[id] = species
                write_fasta(self.folder / f"{id}.fa", {id: self.dna[id]})
        sources = {**self.dna, "absent": random_dna(rng, length)}
        drawn = {}
        for number, id in enumerate(rng.choice(list(sources), reads)):
            start, size = rng.integers(len(sources[id]) - 150), rng.choice([40, 150, 150, 1500])
            read = mutated(rng, sources[id][start : start + size], 0.01)
            drawn[f"{id}:{number}"] = reverse_complement(read) if number % 2 else read
        self.reads = write_fasta(self.folder / "reads.fa", drawn)
        self._tables = 0

    def table(self, labels=None):
        """A table of all genomes, of a list of ids, or of a mapping from ids to taxids."""
        if not isinstance(labels, dict):
            labels = {id: self.labels[id] for id in (self.labels if labels is None else labels)}
        self._tables += 1
        path = self.folder / f"genomes{self._tables}.tsv"
        rows = (f"{id}\t{id}.fa\t{taxid}\n" for id, taxid in labels.items())
        path.write_text("id\tpath\ttaxid\n" + "".join(rows))
        return path


def results(prefix, kinds=RESULTS):
    return {kind: Path(f"{prefix}.{kind}").read_text() for kind in kinds}


def rows_of(path):
    return [line.split("\t") for line in Path(path).read_text().splitlines()]


def taxobayes(*arguments, **options):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
