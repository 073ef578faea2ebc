"""Scores taxobayes beside Kraken 2 on the yardstick, and prints Markdown tables.

sets:   the yardstick's figures, the abundances' L1 error, and how often confident calls are right
rare:   for held-out strains of one genus, 20 reads of one among 200,000 of the other
copies: a species' recall before and after 50 near copies of its sibling join the references
"""

import argparse
import itertools
import runpy
import subprocess
import tarfile
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import grow, timing
from taxobayes import api
from taxobayes.coordinator.coordinator import Coordinator
from taxobayes.core.arrays import I64, U8
from taxobayes.core.batch import ReadBatch
from taxobayes.core.resources import Resources
from taxobayes.core.scores import Called
from taxobayes.database.snapshot import Snapshot
from taxobayes.methods.minimizer.keys import sorted_set
from taxobayes.methods.minimizer.syncmers import syncmers
from taxobayes.reports.evidence import load_evidence
from taxobayes.sample.step import SampleStep
from taxobayes.sequences.simulation import MODELS, draw_reads, fastq_text
from taxobayes.shard.shard import LocalShard

PARTS = ("sets", "rare", "copies")
RANKS = ("species", "genus", "family", "order", "class", "phylum")
FIGURES = {
    "species_f1": "Species F1",
    "genus_f1": "Genus F1",
    "species_missed": "Missed",
    "species_falsely_reported": "False species",
    "genus_falsely_reported": "False genera",
    "species_wrong_calls": "Wrong species",
    "genus_wrong_calls": "Wrong genus",
    "negatives_classified": "Negatives",
}
CONFIDENT = 0.9
COMMON, RARE, COPIES = 200_000, 20, 50
K = 21
BANDS = ((0, 80), (80, 85), (85, 90), (90, 100), (0, 100))  # of identity


def show(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    timing.print_header(*columns)
    for row in rows:
        timing.print_row(*row)


def taxids_in(calls: Path) -> I64:
    with calls.open() as file:
        return np.array([int(line.split("\t", 3)[2]) for line in file])


def l1_error(found: dict[int, int], actual: dict[int, int]) -> float:
    """Between the shares of the reads by species."""
    totals = max(sum(found.values()), 1), sum(actual.values())
    return sum(
        abs(found.get(taxid, 0) / totals[0] - actual.get(taxid, 0) / totals[1])
        for taxid in found.keys() | actual.keys()
    )


class Strain(NamedTuple):
    taxid: int
    common: Called
    rare: Called
    kraken_common: Counter[int]  # reads by species
    kraken_rare: Counter[int]
    keys: I64


class Trial:
    def __init__(self, args: argparse.Namespace, scratch: Path) -> None:
        self.work, self.db, self.kraken2, self.scratch = args.work, args.db, args.kraken2, scratch
        self.yardstick = runpy.run_path(str(args.script))
        nodes = self.work / "taxonomy" / "nodes.dmp"
        self.ancestors = {rank: self.yardstick["ancestors_at"](nodes, rank) for rank in RANKS}
        self.rng = np.random.default_rng(args.seed)

    def lifted(self, taxids: I64, rank: str = "species") -> I64:
        distinct, places = np.unique(taxids, return_inverse=True)
        return np.array([self.ancestors[rank][taxid] for taxid in distinct.tolist()])[places]

    def by_species(self, taxids: I64) -> Counter[int]:
        species = self.lifted(taxids)
        return Counter(species[species > 0].tolist())

    def kraken(self, reads: Path) -> Path:
        calls = self.scratch / "kraken.tsv"
        command = ["kraken2", "--db", self.kraken2, "--output", calls, reads]
        subprocess.run(command, check=True, capture_output=True)
        return calls

    def ours(self, db: Path, name: str) -> Path:
        api.Classifier(db).classify(self.work / f"{name}.fq", self.scratch / name)
        return self.scratch / f"{name}.calls.tsv"

    def truth(self, name: str) -> tuple[I64, I64]:
        """The taxids of all reads, and of those from known species."""
        rows = self.yardstick["rows"](self.work / f"{name}.truth.tsv")
        taxids = np.array([int(row["taxid"]) for row in rows])
        return taxids, taxids[[row["role"] == "strain" for row in rows]]

    def sets(self) -> None:
        scores, confidences = [], []
        for name in self.yardstick["SCORED_SETS"]:
            theirs, ours = self.kraken(self.work / f"{name}.fq"), self.ours(self.db, name)
            table = {
                row.taxid: row.reads for row in load_evidence(self.scratch / name).abundances()
            }
            actual = self.by_species(self.truth(name)[1])
            tools = ("Kraken 2", theirs, self.by_species(taxids_in(theirs))), ("ours", ours, table)
            for tool, calls, found in tools:
                figures = self.yardstick["score"](self.work, name, calls)
                error = f"{l1_error(found, actual):.3f}"
                scores.append([name, tool, *map(figures.get, FIGURES), error])
            confidences.append([name, *self.calibration(name, taxids_in(ours))])
        show(["Set", "Tool", *FIGURES.values(), "L1"], scores)
        columns = [f"Right {rank}" for rank in RANKS]
        show([f"At {CONFIDENT}", *columns, "Right species calls kept"], confidences)

    def calibration(self, name: str, called: I64) -> Iterator[str]:
        evidence, truth = load_evidence(self.scratch / name, CONFIDENT), self.truth(name)[0]
        nodes = np.concatenate([calls.nodes for _, calls in evidence.batches()])
        sure = np.append(evidence.tree.taxids, 0)[nodes]
        for rank in RANKS:
            said = self.lifted(sure, rank)
            yield f"{(said == self.lifted(truth, rank))[said > 0].mean():.1%}"
        right = (self.lifted(called) == self.lifted(truth)) & (truth > 0)
        yield f"{(sure == called)[right].mean():.1%}"

    def held_out(self) -> Iterator[tuple[int, U8]]:
        corpus = self.yardstick["CORPUS"]
        rows = {f"{row['id']}.fna": row for row in self.yardstick["rows"](corpus / "manifest.tsv")}
        for archive in sorted((corpus / "genomes").iterdir()):
            with tarfile.open(archive, "r|*") as tar:
                for member in (it for it in tar if rows[it.name]["role"] == "strain"):
                    fasta = tar.extractfile(member).read()
                    yield int(rows[member.name]["taxid"]), self.yardstick["joined"](fasta)

    def strain(self, coordinator: Coordinator, taxid: int, letters: U8) -> Strain:
        genome = ReadBatch.of([b""], [letters.tobytes()])
        batches = [draw_reads(genome, size, MODELS["150"], self.rng) for size in (COMMON, RARE)]
        (self.scratch / "reads.fq").write_bytes(b"".join(fastq_text(it, "r") for it in batches))
        theirs = taxids_in(self.kraken(self.scratch / "reads.fq"))
        counts = map(self.by_species, np.split(theirs, [COMMON]))
        rule = coordinator.method.rule
        called = [Called(it.heads(), coordinator.decide(it, rule)) for it in batches]
        return Strain(taxid, *called, *counts, sorted_set(syncmers(genome, K, masked=True).keys))

    def sampled(self, coordinator: Coordinator, *batches: Called) -> Counter[int]:
        with tempfile.TemporaryFile(dir=self.scratch) as spool:
            step = SampleStep(coordinator.legend, coordinator.method.rule, spool)
            for called in batches:
                step.add(step.prepare(called))
            step.finish()
            nodes = np.concatenate([step.final(index).calls.nodes for index in range(len(step))])
        return self.by_species(np.append(coordinator.legend.catalogue.tree.taxids, 0)[nodes])

    def pairs(self) -> Iterator[tuple[float, bool, bool]]:
        """Each pair's identity, and whether Kraken and we found the rare one only when there."""
        snapshot, least = Snapshot.open(self.db), self.yardstick["REPORTED_READS"]
        shards = range(snapshot.manifest.shards)
        resources = Resources.of(None, None)
        coordinator = Coordinator(snapshot, [LocalShard(snapshot, it, resources) for it in shards])
        genera: dict[int, list[tuple[int, U8]]] = {}
        for taxid, letters in self.held_out():
            genera.setdefault(self.ancestors["genus"][taxid], []).append((taxid, letters))
        for genomes in (it for it in genera.values() if len(it) > 1):
            strains = [self.strain(coordinator, *genome) for genome in genomes]
            alone = {it.taxid: self.sampled(coordinator, it.common) for it in strains}
            for host, guest in itertools.permutations(strains, 2):
                shared = np.isin(guest.keys, host.keys, assume_unique=True).mean()
                stray = host.kraken_common[guest.taxid]
                both = self.sampled(coordinator, host.common, guest.rare)
                yield (
                    100 * shared ** (1 / K),
                    stray < least <= stray + guest.kraken_rare[guest.taxid],
                    alone[host.taxid][guest.taxid] < least <= both[guest.taxid],
                )

    def rare(self) -> None:
        identity, *successes = np.array(list(self.pairs())).T
        bands = {f"{low}–{high}%": (low <= identity) & (identity < high) for low, high in BANDS}
        rows = [
            [name, band.sum(), *(f"{tool[band].mean():.0%}" for tool in successes)]
            for name, band in bands.items()
            if band.any()
        ]
        show(["Identity by shared 21-mers", "Pairs", "Kraken 2", "Ours"], rows)

    def copies(self, copied: int, sibling: int) -> None:
        rows = [it for it in grow.read_table(self.work / "references.tsv") if it.taxid == copied]
        genomes, copies = itertools.cycle([grow.read_codes(row.path) for row in rows]), []
        for id, codes in zip(map("copy{}".format, range(COPIES)), genomes, strict=False):
            copies.append(grow.Reference(id, self.scratch / f"{id}.fna", copied))
            mutated = grow.substituted(self.rng, codes, 0.005)
            copies[-1].path.write_bytes(grow.fasta_text(id, mutated))
        table, larger = grow.write_table(self.scratch / "copies.tsv", copies), self.scratch / "db"
        api.Database(self.db).add(table, out=larger)
        own = self.truth("illumina")[0] == sibling
        calls = (taxids_in(self.ours(db, "illumina"))[own] for db in (self.db, larger))
        recalls = [f"{(self.lifted(it) == sibling).mean():.1%}" for it in calls]
        show(["Copied", "Sibling", "Recall before", "After"], [[copied, sibling, *recalls]])


def main() -> None:
    text = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=text)
    parser.add_argument("work", type=Path, help="a prepared yardstick")
    parser.add_argument("--script", type=Path, required=True, help="its yardstick.py")
    parser.add_argument("--db", type=Path, help="default: WORK/db")
    parser.add_argument("--kraken2", type=Path, help="default: WORK/kraken2")
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    taxids = "taxids of the species to copy and its sibling; default: C. jejuni and C. coli"
    parser.add_argument("--copy", type=int, nargs=2, default=[197, 195], help=taxids)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    args.db, args.kraken2 = args.db or args.work / "db", args.kraken2 or args.work / "kraken2"
    with tempfile.TemporaryDirectory() as scratch:
        trial = Trial(args, Path(scratch))
        for part in args.only:
            getattr(trial, part)(*(args.copy if part == "copies" else []))


if __name__ == "__main__":
    main()
