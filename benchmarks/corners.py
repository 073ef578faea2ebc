"""Times every feature through every interface, on grown inputs of two sizes, ten times apart.

Growth is the large run's CPU time over the small one's, start-up included: over 10 is a fault.
Nextflow's rows need `nextflow` on the PATH.
"""

import contextlib
import itertools
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pysam
from xopen import xopen

from benchmarks import timing
from benchmarks.grow import Grower, fasta_text, write_table
from benchmarks.servers import Server
from taxobayes.sequences.genomes import read_genome
from taxobayes.sequences.simulation import MODELS, draw_reads, fastq_text

BASES, READS, MARKERS, SAMPLES = 10e6, 50_000, 1000, 100  # in the small size
GENOMES = "--genomes genomes.tsv --taxonomy taxonomy"
PIPELINE = f"nextflow run {Path(__file__).parents[1] / 'nextflow'} --input sheet.csv --skip_multiqc"

# Run in this order, in the folder of the inputs. Those that make a database come before its users.
COMMANDS = {
    "build": f"build db {GENOMES}",
    "build mnbc": f"build mnbc {GENOMES} --method mnbc",
    "build nbc": f"build nbc {GENOMES} --method nbc",
    "build rdp": "build rdp --genomes markers.tsv --taxonomy taxonomy --method rdp",
    "classify FASTQ": "classify db reads.fq --out saved",
    **{
        f"classify {suffix}": f"classify db reads.{suffix} --out out"
        for suffix in ("fq.gz", "fq.bz2", "fq.xz", "fq.zst", "fa", "sam", "bam", "cram")
    },
    "classify pairs": "classify db reads.fq --mates reads.fa --out out",
    "classify long reads": "classify db long.fq --out out",
    "classify contigs": "classify db contigs.fa --out out",
    "classify --details": "classify db reads.fq --details --out out",
    "classify --per-read": "classify db reads.fq --per-read --out out",
    "classify mnbc": "classify mnbc reads.fq --out out",
    "classify nbc": "classify nbc reads.fq --out out",
    "classify rdp": "classify rdp amplicons.fq --out out",
    "classify --samples": "classify db --samples samples.csv --out many",
    "score": "score db reads.fq --shard 1 --out scores",
    "combine": "combine db scores --out out",
    "report": "report saved --format all --out shown",
    "merge": "merge many --out out",
    "extract": "extract saved reads.fq --drop unclassified --out out.fq.gz",
    "add --dry-run": "add db --genomes extra.tsv --dry-run",
    "add --out": "add db --genomes extra.tsv --out next",
    "audit impact": "audit impact next --probes reads.fq",
    "audit labels": "audit labels db",
    "audit labels rdp": "audit labels rdp",
    "audit boundary": "audit boundary rdp --pairs 5 --out out",
    "remove": "remove next {id}",
    **{f"db {verb}": f"db {verb} next" for verb in ("info", "list", "log", "diff", "verify")},
    "db tag": "db tag next first 1",
    "db retax": "db retax next --taxonomy taxonomy",
    "db rollback": "db rollback next first",
    "db export": "db export next --out dump",
    "db reshard": "db reshard next 4",
    "db compact": "db compact next",
    "db prune": "db prune next",
    "simulate": f"simulate {GENOMES} --reads 200 --out out",
    "evaluate strains": f"evaluate strains {GENOMES} --reads 200 --out out",
    "evaluate folds": f"evaluate folds {GENOMES} --reads 200 --folds 2 --out out",
}
PYTHON = {
    "Python classify": "api.Classifier('db').classify('reads.fq', 'out')",
    "Python call": "api.Classifier('db').call(open('reads.fa').read().split()[1::2])",
    "Python add": "api.Database('db').add('extra.tsv', out='python')",
}
SERVED = {
    "gRPC classify": "classify {url} reads.fq --out out",
    "gRPC classify long reads": "classify {url} long.fq --out out",
}
MODES = ("embedded", "scatter", "service")


def write_inputs(yardstick: Path, scale: float, seed: int) -> dict[str, str]:
    """Into the current folder. Returns what the commands' placeholders stand for."""
    grower, reads = Grower(yardstick, seed), int(READS * scale)
    markers = list(itertools.islice(grower.ordinary_strains(1500), int(MARKERS * scale)))
    strains = grower.plan(BASES * scale, 200_000)
    extra = grower.plan(BASES * scale / 20, 200_000)
    for name, planned in (("markers", markers), ("genomes", strains), ("extra", extra)):
        write_table(Path(f"{name}.tsv"), grower.write_genomes(planned, Path(name)))
    grower.write_taxonomy(Path("taxonomy"))
    grower.write_reads(markers, reads // 10, Path("amplicons.fq"))
    fastq = grower.write_reads(strains, reads, Path("reads.fq"))
    with Path("contigs.fa").open("wb") as file:
        file.writelines(fasta_text(strain.id, grower.sequence(strain)) for strain in strains)
    contigs = next(read_genome(Path("contigs.fa")))
    long = draw_reads(contigs, reads // 36, MODELS["long"], np.random.default_rng(seed))
    Path("long.fq").write_bytes(fastq_text(long, "r"))
    for suffix in ("gz", "bz2", "xz", "zst"):
        with xopen(f"reads.fq.{suffix}", "wb", compresslevel=1) as file:
            file.write(fastq.read_bytes())
    for suffix in ("sam", "bam", "cram"):
        pysam.fqimport("-0", "reads.fq", "-o", f"reads.{suffix}")
    pysam.fasta("-0", "reads.fa", "reads.bam")
    timing.first_reads(fastq, 1000, Path("few.fq"))
    rows = (f"s{number},few.fq\n" for number in range(int(SAMPLES * scale)))
    Path("samples.csv").write_text("sample,fastq_1\n" + "".join(rows))
    Path("sheet.csv").write_text(f"sample,fastq_1\ns,{fastq.resolve()}\n")
    return {"id": strains[0].id}


def corners(names: dict[str, str]) -> Iterator[tuple[str, timing.Command]]:
    for name, command in COMMANDS.items():
        yield name, ["taxobayes", *command.format(**names).split()]
    for name, program in PYTHON.items():
        yield name, [sys.executable, "-c", f"from taxobayes import api; {program}"]
    with Server("db") as server:
        for name, command in SERVED.items():
            yield name, ["taxobayes", *command.format(url=server.ready().url).split()]
    for mode in MODES if shutil.which("nextflow") else ():
        yield f"Nextflow {mode}", f"{PIPELINE} --db db --mode {mode} --outdir {mode}".split()


def main() -> None:
    parser = timing.argument_parser(__doc__)
    parser.add_argument("--only", default="", help="a pattern for the rows to run, beside builds")
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument("--compiled", action="store_true", help="skip the run that compiles")
    args = parser.parse_args()
    yardstick, costs = args.yardstick.resolve(), {}
    for scale in (1, 10) if args.compiled else (0.5, 1, 10):
        with tempfile.TemporaryDirectory(dir=args.scratch) as folder, contextlib.chdir(folder):
            costs[scale] = {
                name: timing.measure(command)
                for name, command in corners(write_inputs(yardstick, scale, args.seed))
                if re.search(f"^build|{args.only}", name)
            }
    timing.print_header("Feature", "Small s", "Large s", "Large peak MB", "Growth")
    for name, large in costs[10].items():
        small, memory = costs[1][name], timing.megabytes(large.memory)
        growth = f"{large.cpu / small.cpu:.1f}"
        timing.print_row(name, f"{small.wall:.2f}", f"{large.wall:.2f}", memory, growth)


if __name__ == "__main__":
    main()
