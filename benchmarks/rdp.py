"""Times the rdp method against Debian's rdp-classifier, and the audit's what-if additions."""

import argparse
import itertools
import random
import re
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from xopen import xopen

from benchmarks.timing import (
    COST_COLUMNS,
    Command,
    Taxobayes,
    emptied,
    measure,
    median,
    print_header,
    print_row,
)
from taxobayes.audit.boundary_paths import neighbours, walk
from taxobayes.audit.whatif import Labelled, WhatIf
from taxobayes.core.batch import ReadBatch
from taxobayes.database.snapshot import Snapshot

JAR = "/usr/share/rdp-classifier/rdp_classifier.jar"
RANKS = ("rootrank", "domain", "phylum", "class", "order", "family", "genus")
_PRIMER_515F = re.compile("GTG[CT]CAGC[AC]GCCGCGGTAA")
_PROPERTIES = """bergeyTree=bergeyTrainingTree.xml
probabilityList=genus_wordConditionalProbList.txt
probabilityIndex=wordConditionalProbIndexArr.txt
wordPrior=logWordPrior.txt
classifierVersion=2.10.2
"""


def records(fasta: Path) -> Iterator[tuple[str, str]]:
    with xopen(fasta, threads=0) as file:
        for record in ("\n" + file.read()).split("\n>")[1:]:
            header, _, letters = record.partition("\n")
            yield header, letters.replace("\n", "").upper()


def write_rdp_files(fasta: Path, table: Path, folder: Path) -> tuple[Path, Path]:
    """A training set in mothur's format, as the FASTA and taxonomy that both programs take.

    rdp-classifier wants each name once in a rank, so a later namesake gets a number.
    """
    with xopen(table, threads=0) as file:
        lineages = {
            id: text.strip(";\n").split(";") for id, text in (it.split("\t") for it in file)
        }
    taxa, taken, rows = {(): (0, "Root")}, set(), ["0*Root*-1*0*rootrank\n"]
    paths = folder / "train.fasta", folder / "taxonomy.txt"
    with paths[0].open("w") as out:
        for header, letters in records(fasta):
            names = tuple(lineages[header.split()[0]])
            steps = [names[:depth] for depth in range(len(names) + 1)]
            for step in (step for step in steps if step not in taxa):
                name, depth = step[-1], len(step)
                name += f"_{len(taxa)}" if (name.lower(), depth) in taken else ""
                taken.add((name.lower(), depth))
                rows.append(f"{len(taxa)}*{name}*{taxa[step[:-1]][0]}*{depth}*{RANKS[depth]}\n")
                taxa[step] = len(taxa), name
            out.write(f">{header.split()[0]}\t{';'.join(taxa[it][1] for it in steps)}\n{letters}\n")
    paths[1].write_text("".join(rows))
    return paths


def write_amplicons(fasta: Path, count: int, out: Path) -> Path:
    """Distinct 250-base V4 amplicons of the training sequences, with 1% of their bases redrawn."""
    found = ((_PRIMER_515F.search(letters), letters) for _, letters in records(fasta))
    regions = [letters[at.end() : at.end() + 250] for at, letters in found if at]
    regions = [region for region in regions if len(region) == 250]
    generator, amplicons = random.Random(1), {}
    while len(amplicons) < count:
        region = generator.choice(regions)
        letters = (generator.choice("ACGT") if generator.random() < 0.01 else it for it in region)
        amplicons["".join(letters)] = None
    out.write_text("".join(f">amplicon{i}\n{it}\n" for i, it in enumerate(amplicons)))
    return out


def rdp_classifier(*arguments: object) -> Command:
    """Debian's own launcher has no `train` command, and allows only 512 MB."""
    return [
        "java",
        "-Xmx4G",
        "-cp",
        JAR,
        "edu.msu.cme.rdp.classifier.cli.ClassifierMain",
        *arguments,
    ]


def their_training(fasta: Path, taxonomy: Path, model: Path) -> Command:
    (emptied(model) / "model.properties").write_text(_PROPERTIES)
    return rdp_classifier("train", "-s", fasta, "-t", taxonomy, "-o", model)


def their_classifying(model: Path, reads: Path, out: Path) -> Command:
    return rdp_classifier("classify", "-t", model / "model.properties", "-o", out, reads)


def genera_in(allrank: Path) -> list[str]:
    return [row.split("\t")[-3] for row in allrank.read_text().splitlines()]


def time_what_ifs(db: Path, reads: Path, threads: int) -> list[tuple[float, int]]:
    """The seconds and the rescored probes of each of 50 additions, for 10,000 probes."""
    engine, rng = WhatIf(Snapshot.open(db), threads), np.random.default_rng(1)
    letters = [it.encode() for _, it in itertools.islice(records(reads), 10_000)]
    probes, costs = engine.prepare(ReadBatch.unnamed(letters)), []
    for pair in itertools.islice(neighbours(engine, rng), 51):
        path = walk(engine, pair, rng)
        addition = Labelled(path.letters(path.crossings[0] - 1), int(path.nodes[0]))
        start = time.perf_counter()
        rescored = engine.after([addition], probes).rescored
        costs.append((time.perf_counter() - start, rescored))
    return costs[1:]  # the first loads the kernels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fasta", type=Path, help="the sequences of RDP's training set 19")
    parser.add_argument("table", type=Path, help="their taxonomy, in mothur's format")
    parser.add_argument("--amplicons", type=int, default=20_000)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3, help="runs of each taxobayes command")
    parser.add_argument("--scratch", type=Path, help="where to make the temporary folder")
    options = parser.parse_args()
    ours, repeats = Taxobayes(options.threads), range(options.repeats)
    with tempfile.TemporaryDirectory(dir=options.scratch) as name:
        folder = Path(name)
        db, model, theirs = folder / "db", folder / "model", folder / "theirs.tsv"
        training = write_rdp_files(options.fasta, options.table, folder)
        reads = write_amplicons(options.fasta, options.amplicons, folder / "amplicons.fasta")
        builds = [
            measure(ours.train("build", emptied(db), *training, "--method", "rdp")) for _ in repeats
        ]
        runs = [measure(ours.classify(db, [reads], folder)) for _ in repeats]
        costs = {
            "Train": (measure(their_training(*training, model)), median(builds)),
            "Classify": (measure(their_classifying(model, reads, theirs)), median(runs)),
        }
        pairs = zip(genera_in(theirs), genera_in(folder / "sample.allrank.tsv"), strict=True)
        seconds, rescored = zip(*time_what_ifs(db, reads, options.threads), strict=True)
        same = sum(their == our for their, our in pairs)
    print_header("Task", "Program", *COST_COLUMNS, "Times as fast")
    for task, (their, our) in costs.items():
        print_row(task, "rdp-classifier", *their.cells(), "1")
        print_row(task, "taxobayes", *our.cells(), f"{their.wall / our.wall:.1f}")
    print(f"\nThe genus is the same for {same:,} of {options.amplicons:,} amplicons.")
    print(
        f"One what-if addition takes {np.median(seconds):.3f} s (at most {max(seconds):.3f} s) "
        f"and rescores {np.median(rescored):.0f} probes (at most {max(rescored)})."
    )


if __name__ == "__main__":
    main()
