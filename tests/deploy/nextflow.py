"""Runs the real Nextflow, and makes the samples that its tests share."""

import csv
import os
import subprocess
from pathlib import Path

from tests.rpc.harness import reads_in
from tests.world import taxobayes

PIPELINE = Path(__file__).parents[2] / "nextflow"
SCRIPTS = Path(__file__).parent / "nextflow_scripts"
PLUGIN = "plugins { id 'nf-taxobayes@0.1.0' }\n"


class Nextflow:
    """Launches in one folder, so that a run can resume the one before."""

    def __init__(self, program, folder):
        self.program, self.folder, self.out = program, folder, folder / "out"

    def start(self, *arguments):
        return subprocess.Popen(
            [self.program, *map(str, arguments)],
            cwd=self.folder,
            env={**os.environ, "NXF_ANSI_LOG": "false"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def finish(self, process, status=0):
        """What it printed, once it has ended with this status."""
        try:
            output, _ = process.communicate(timeout=900)
        finally:
            process.kill()
        assert process.returncode == status, output
        return output

    def config(self, text):
        path = self.folder / "given.config"
        path.write_text(text)
        return path

    def pipeline(self, *options, status=0, **params):
        flags = [f"--{name}={value}" for name, value in {"outdir": self.out, **params}.items()]
        return self.finish(self.start("run", PIPELINE, *options, *flags), status)

    def script(self, name, config="", **params):
        """Starts one of the tests' own scripts, with the plugin."""
        flags = [f"--{name}={value}" for name, value in params.items()]
        return self.start("run", SCRIPTS / name, "-c", self.config(PLUGIN + config), *flags)

    def tasks(self, process):
        """The last run's rows in the trace, for one process."""
        with (self.out / "pipeline_info" / "trace.tsv").open() as file:
            rows = list(csv.DictReader(file, delimiter="\t"))
        return [row for row in rows if row["name"].split()[0].endswith(process)]


def done(*arguments):
    run = taxobayes(*arguments)
    assert run.returncode == 0, run.stderr
    return run.stdout


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.returncode == 0 and not state.stdout.strip().startswith("Z")


def noting_pid(file):
    """Config that makes the plugin's service write down its process id."""
    return (
        f"""taxobayes.command = ['sh', '-c', 'echo $$ > "$0"; exec taxobayes "$@"', '{file}']\n"""
    )


def reads_of(world):
    return reads_in(world.reads)


def write_fastq(path, reads):
    path.write_text("".join(f"@{id}\n{dna}\n+\n{'I' * len(dna)}\n" for id, dna in reads))
    return path


def write_sheet(path, rows):
    """Each row is a sample, its first file, and perhaps its mates and whether it is interleaved."""
    with path.open("w", newline="") as file:
        sheet = csv.writer(file)
        sheet.writerow(
            ["run_accession", "instrument_platform", "sample", "fastq_1", "fastq_2", "interleaved"]
        )
        sheet.writerows([f"run{number}", "ILLUMINA", *row] for number, row in enumerate(rows))
    return path
