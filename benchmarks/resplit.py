"""Deals the yardstick's genomes into references and test genomes afresh.

The new folder is a corpus for `yardstick.py prepare --corpus`. Some species are left out whole, and
of each other species with several genomes, one is held out.
"""

import argparse
import csv
from pathlib import Path

import numpy as np

SHORTEST = 100_000  # bases; a species with less keeps its roles, as it may not hold a long read


def deal(rows: list[dict[str, str]], unknown: float, rng: np.random.Generator) -> None:
    for taxid in sorted({row["taxid"] for row in rows}):
        genomes = [row for row in rows if row["taxid"] == taxid]
        if min(int(row["bases"]) for row in genomes) < SHORTEST:
            continue
        known = rng.random() >= unknown
        for row in genomes:
            row["role"] = "reference" if known else "novel_species"
        if known and len(genomes) > 1:
            genomes[rng.integers(len(genomes))]["role"] = "strain"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--unknown", type=float, default=0.1, help="the share of species left out")
    args = parser.parse_args()
    with (args.corpus / "manifest.tsv").open(newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    deal(rows, args.unknown, np.random.default_rng(args.seed))
    args.out.mkdir(parents=True)
    for folder in (it for it in args.corpus.resolve().iterdir() if it.is_dir()):
        (args.out / folder.name).symlink_to(folder)
    with (args.out / "manifest.tsv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter="\t")
        writer.writeheader()
        writer.writerows(rows)


if __name__ == "__main__":
    main()
