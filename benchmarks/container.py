"""Start-up and speed in a container, against the same work outside one."""

import os
import shlex
import tempfile
from pathlib import Path

from benchmarks import timing


def main() -> None:
    parser = timing.argument_parser(__doc__)
    parser.add_argument("--engine", default="podman", help="podman or docker")
    parser.add_argument("--image", help="such as taxobayes:0.1.0")
    parser.add_argument("--sif", type=Path, help="the same image, for Apptainer")
    parser.add_argument("--db", type=Path, help="by default, one is built from the yardstick")
    given = parser.parse_args()
    if not (given.image or given.sif):
        parser.error("give --image, --sif or both")

    yardstick, taxobayes = given.yardstick.resolve(), timing.Taxobayes(given.threads)
    with tempfile.TemporaryDirectory(dir=given.scratch) as name:
        scratch = Path(name).resolve()
        db, outputs = (given.db or scratch / "db").resolve(), scratch / "outputs"
        if not given.db:
            references = yardstick / "references.tsv", yardstick / "taxonomy"
            timing.measure(taxobayes.train("build", db, *references))

        folders, launchers = (yardstick, scratch, db), {}
        if given.image:
            flags = f"run --rm --read-only --network none --user {os.getuid()}:{os.getgid()}"
            volumes = (f"--volume={folder}:{folder}" for folder in folders)
            launchers[given.engine] = [given.engine, *shlex.split(flags), *volumes, given.image]
        if given.sif:
            binds = (f"--bind={folder}" for folder in folders)
            launchers["apptainer"] = ["apptainer", "exec", "--no-privs", *binds, given.sif]

        reads = yardstick / "timing.fq"
        inputs = {
            "Start-up (10 reads)": timing.first_reads(reads, 10, scratch / "few.fq"),
            "All timing reads": reads,
        }
        timing.warm(db, reads)
        timing.print_header("Run", "In", "Wall s", "Native wall s", "Share of native speed")
        for label, path in inputs.items():
            native = taxobayes.classify(db, [path], outputs)
            for engine, launcher in launchers.items():
                contained = [*launcher, *native]
                timing.alternate(native, contained, 1, outputs)  # fills the caches
                outside, inside, share = timing.alternate(native, contained, given.repeats, outputs)
                walls = (f"{cost.wall:.2f}" for cost in (inside, outside))
                timing.print_row(label, engine, *walls, f"{share:.0%}")


if __name__ == "__main__":
    main()
