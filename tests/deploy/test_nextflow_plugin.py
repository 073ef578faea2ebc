"""nf-taxobayes, under the real Nextflow and against the real service."""

import contextlib
import gzip
import json
import os
import signal

import pytest

from taxobayes.core.errors import InputError
from taxobayes.sequences import samples
from tests.deploy.nextflow import done, is_running, noting_pid, reads_of, write_fastq
from tests.waiting import eventually
from tests.world import rows_of

CLEAN = "sample,fastq_1,fastq_2\nA,a1.fq,a2.fq\nB 1,b.fq,\nA,c.fq,NA\n"
SHEETS = {
    "clean.csv": CLEAN,
    "tabs.tsv": CLEAN.replace(",", "\t"),
    "semicolons.csv": CLEAN.replace(",", ";"),
    "spaced.csv": CLEAN.replace(",", " , "),
    "aligned.txt": 'sample  fastq_1  fastq_2\nA       a1.fq    a2.fq\n"B 1"   b.fq\n',
    "windows.csv": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old_mac.csv": CLEAN.replace("\n", "\r"),
    "titled.csv": 'My "study, 2026\n,,\n\n' + CLEAN + ",,\n\n# a note\n" + CLEAN.split("\n")[0],
    "shouting.csv": CLEAN.replace("sample,fastq_1,fastq_2", "Sample ID,FASTQ 1,Fastq-2"),
    "quoted.csv": '"sample","fastq_1"\n"A, B","b.fq"\n',
    "accents.csv": "sample,fastq_1\nA\u030a,b.fq\n\u00c5\u00a0,c.fq\n",
    "taxprofiler.csv": "sample,run_accession,instrument_platform,fastq_1,fastq_2,fasta\n"
    "A,1,ILLUMINA,a1.fq,a2.fq,\nB,2,OXFORD_NANOPORE,,,b.fq\n",
    "interleaved.csv": "sample,reads,interleaved\nA,b.fq,TRUE\nA,c.fq,0\n",
    "bad_header.csv": "who,what\nA,b.fq\n",
    "bad_no_rows.csv": "sample,fastq_1\n",
    "bad_columns.csv": "sample,fastq_1,FASTQ_1\nA,b.fq,c.fq\n",
    "bad_nul.csv": "sample,fastq_1\nA,b\0.fq\n",
    "bad_quote.csv": 'sample,fastq_1\nA,b.fq\n"B,c.fq\n',
    "bad_rows.csv": "sample,fastq_1,fastq_2,fasta,interleaved\n"
    "A,a1.fq\n\na,b.fq\nA,./a1.fq\n../up,b.fq\n,b.fq\nC,absent.fq\nD,.\nE,b.fq,,c.fq\n"
    "F,b.fq,,,maybe\nG,a1.fq,a2.fq,,yes\n#H,b.fq\nI,b.fq,,,,more\nJ\n",
}


def as_the_command_line_reads(sheet):
    def layout(run):
        return "paired" if run.mates else "interleaved" if run.interleaved else "single"

    return [
        [name, [path.name for run in runs for path in run.paths], list(map(layout, runs))]
        for name, runs in samples.read_sample_sheet(sheet)
    ]


def rows_blamed(message):
    return [
        line.split(" row ")[1].split(":")[0] for line in message.splitlines() if " row " in line
    ]


def test_sheets_are_read_as_the_command_line_reads_them(nextflow):
    folder, sheets = nextflow.folder, dict(SHEETS)
    for column, others in samples._COLUMNS.items():
        for heading in others:
            cells = {"sample": "A", "fasta" if column == "fasta" else "reads": "a1.fq"}
            cells[heading] = cells.pop(column, "a2.fq")
            sheets[f"{column}_{heading}.csv"] = f"{','.join(cells)}\n{','.join(cells.values())}\n"
    for name, text in {**sheets, **dict.fromkeys(["a1.fq", "a2.fq", "b.fq", "c.fq"], "")}.items():
        (folder / name).write_text(text, newline="")
    (folder / "packed.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    (folder / "bad_latin.csv").write_text("sample,fastq_1\nÅ,b.fq\n", "latin-1")
    nextflow.finish(nextflow.script("sheets.nf", folder=folder))
    for name in [*sheets, "packed.csv.gz", "bad_latin.csv"]:
        answer = json.loads((folder / f"{name}.json").read_text())
        if not name.startswith("bad_"):
            assert answer == as_the_command_line_reads(folder / name), name
            continue
        with pytest.raises(InputError) as refusal:
            as_the_command_line_reads(folder / name)
        assert answer.startswith(f"taxobayes: {folder / name}"), answer
        if name != "bad_header.csv":
            assert rows_blamed(answer) == rows_blamed(str(refusal.value)), answer


def test_the_operator_and_functions_agree_with_the_command_line(nextflow, world, world_db):
    folder = nextflow.folder
    reads = [(f"{id}.{copy}", dna) for copy in range(4) for id, dna in reads_of(world)]
    first = write_fastq(folder / "r1.fq", reads)
    second = write_fastq(folder / "r2.fq", [(id, dna[::-1]) for id, dna in reads])
    config = f"taxobayes {{\n database = '{world_db}'\n record = 'service.json'\n}}"
    nextflow.finish(nextflow.script("calls.nf", config, reads=first))
    for name, options in {"single": ["--mu", "0.25"], "paired": ["--mates", second]}.items():
        done("classify", world_db, first, "--per-read", "--out", folder / name, *options)
        expected = [row[1:3] for row in rows_of(folder / f"{name}.calls.tsv")]
        assert rows_of(folder / f"{name}.tsv") == expected
    facts = json.loads((folder / "facts.json").read_text())
    assert facts["info"] == json.loads((folder / "service.json").read_text())
    assert facts["info"]["version"] == json.loads(done("db", "info", world_db, "--json"))["version"]
    assert [taxon["taxid"] for taxon in facts["lineage"]] == [1, 2, 5, 20, 21]
    assert facts["lineage"][-1] == {"taxid": 21, "rank": "species", "name": "Beta sp21"}
    assert facts["unknown"] == []


@pytest.fixture
def waiting(nextflow, world_db):
    """A run that is under way, and the process id of the service that it started."""
    file = nextflow.folder / "pid"
    config = f"taxobayes.database = '{world_db}'\ntaxobayes.timeout = '10s'\n{noting_pid(file)}"
    with nextflow.script("waiting.nf", config) as run:
        try:
            eventually(lambda: (nextflow.folder / "begun").exists() or run.poll() is not None)
            yield run, int(file.read_text())
        finally:
            (nextflow.folder / "go").touch()
            run.kill()
            with contextlib.suppress(FileNotFoundError):
                if is_running(pid := int(file.read_text())):
                    os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=["term", "kill"])
def test_the_service_ends_when_nextflow_is_ended(waiting, how):
    run, service = waiting
    assert is_running(service)
    run.send_signal(how)
    eventually(lambda: not is_running(service))


def test_the_run_fails_when_its_service_dies(nextflow, waiting):
    run, service = waiting
    os.kill(service, signal.SIGKILL)
    assert "taxobayes: the service ended with status 137" in nextflow.finish(run, status=1)


def test_the_run_fails_when_its_service_hangs(nextflow, waiting):
    run, service = waiting
    os.kill(service, signal.SIGSTOP)
    (nextflow.folder / "go").touch()
    assert "no answer within 10 s" in nextflow.finish(run, status=1)
    assert not is_running(service)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("adress = 'x'", "there is no setting taxobayes.adress"),
        ("command = 'absent-program'\ndatabase = 'db'", "absent-program: not found"),
    ],
    ids=["misspelt", "no command"],
)
def test_a_bad_setting_stops_the_run(nextflow, setting, message):
    run = nextflow.script("waiting.nf", f"taxobayes {{\n{setting}\n}}")
    assert message in nextflow.finish(run, status=1)
