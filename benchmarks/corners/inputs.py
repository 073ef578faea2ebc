"""Grown genomes, and their reads in every format."""

import itertools
import random
from pathlib import Path

import numpy as np
import pysam
from xopen import xopen

from benchmarks import timing
from benchmarks.grow import Grower, fasta_text, write_table
from taxobayes.sequences.genomes import read_genome
from taxobayes.sequences.simulation import MODELS, draw_reads, fastq_text

BASES, READS, MARKERS, SAMPLES = 10e6, 50_000, 1000, 100  # at a scale of 1
COMPRESSIONS = ("gz", "bz2", "xz", "zst")
FILES = (
    *(f"reads.fq.{suffix}" for suffix in (*COMPRESSIONS, "bgz")),
    *("reads.fa", "reads.sam", "reads.bam", "reads.cram", "sorted.bam", "long.fq", "contigs.fa"),
)


def _write_formats(fastq: Path) -> None:
    for suffix in COMPRESSIONS:
        with xopen(f"reads.fq.{suffix}", "wb", compresslevel=1) as file:
            file.write(fastq.read_bytes())
    with pysam.BGZFile("reads.fq.bgz", "wb") as file:
        file.write(fastq.read_bytes())
    for suffix, kind in (("sam", "sam"), ("bam", "bam,level=1"), ("cram", "cram,level=1")):
        pysam.fqimport("-0", str(fastq), "-O", kind, "-o", f"reads.{suffix}")
    pysam.fasta("-0", "reads.fa", "reads.bam")


def _write_pairs(fastq: Path, seed: int) -> None:
    """Two reads in a row make a pair. In the BAM, each mate lies anywhere."""
    lines = fastq.read_text().splitlines()
    reads = [
        (n // 2, n % 2, *it) for n, it in enumerate(zip(lines[1::4], lines[3::4], strict=True))
    ]
    records = [f"@p{pair}/{mate + 1}\n{bases}\n+\n{marks}\n" for pair, mate, bases, marks in reads]
    for name, chosen in (("both", records), ("R1", records[::2]), ("R2", records[1::2])):
        with xopen(f"{name}.fq.gz", "w", compresslevel=1) as file:
            file.writelines(chosen)
    random.Random(seed).shuffle(reads)
    with Path("sorted.sam").open("w") as file:
        file.write("@HD\tVN:1.6\tSO:coordinate\n")
        for pair, mate, bases, marks in reads:
            file.write(f"p{pair}\t{77 + 64 * mate}\t*\t0\t0\t*\t*\t0\t0\t{bases}\t{marks}\n")
    pysam.view("-1", "-o", "sorted.bam", "sorted.sam", catch_stdout=False)
    Path("sorted.sam").unlink()


def _write_sheets(samples: int) -> None:
    sheets = {
        "samples": ["few.fq"] * samples,
        "some": ["few.fq"] * max(samples // 50, 1),
        "one": ["reads.fq"],
        "amplicons": ["amplicons.fq"],
        "formats": [*FILES, "R1.fq.gz,R2.fq.gz"],
    }
    for name, runs in sheets.items():
        rows = (f"s{n},{run}{',' * (',' not in run)}\n" for n, run in enumerate(runs))
        Path(f"{name}.csv").write_text("sample,fastq_1,fastq_2\n" + "".join(rows))


def _add_dates(table: Path) -> None:
    header, *rows = table.read_text().splitlines()
    dated = (f"{row}\t{2020 + number % 4}-01-01\n" for number, row in enumerate(rows))
    table.write_text("".join([f"{header}\treleased\n", *dated]))


def write_inputs(yardstick: Path, scale: float, seed: int) -> None:
    """Into the current folder."""
    grower, reads = Grower(yardstick, seed), int(READS * scale)
    markers = list(itertools.islice(grower.ordinary_strains(1500), int(MARKERS * scale)))
    strains = grower.plan(BASES * scale, 200_000)
    extra = grower.plan(BASES * scale / 20, 200_000)
    for name, planned in (("markers", markers), ("genomes", strains), ("extra", extra)):
        write_table(Path(f"{name}.tsv"), grower.write_genomes(planned, Path(name)))
    _add_dates(Path("genomes.tsv"))
    Path("first.txt").write_text(strains[0].id)
    grower.write_taxonomy(Path("taxonomy"))
    grower.write_reads(markers, reads // 10, Path("amplicons.fq"))
    fastq = grower.write_reads(strains, reads, Path("reads.fq"))
    with Path("contigs.fa").open("wb") as file:
        file.writelines(fasta_text(strain.id, grower.sequence(strain)) for strain in strains)
    contigs = next(read_genome(Path("contigs.fa")))
    long = draw_reads(contigs, reads // 36, MODELS["long"], np.random.default_rng(seed))
    Path("long.fq").write_bytes(fastq_text(long, "r"))
    timing.first_reads(fastq, 1000, Path("few.fq"))
    _write_formats(fastq)
    _write_pairs(fastq, seed)
    _write_sheets(int(SAMPLES * scale))
