"""`classify`, as users call it."""

import functools
import gzip
import json
import os
import pty
import resource
import signal
import subprocess

import pytest

from taxobayes import api
from taxobayes.coordinator import lanes
from taxobayes.core.errors import InputError, OutputError, UsageError
from taxobayes.shard import shard
from tests.world import COMMAND, results, rows_of, taxobayes, write_fasta


@pytest.fixture(scope="module")
def expected(world, world_db, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("expected") / "out"
    api.Classifier(world_db).classify(world.reads, prefix)
    return results(prefix)


def test_outputs_agree_with_each_other_and_with_the_truth(world, world_db, tmp_path):
    done = taxobayes("classify", world_db, world.reads, "--out", tmp_path / "new/out", "--details")
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (0, "", 1)
    calls, report, details = (
        rows_of(tmp_path / f"new/out.{it}") for it in ("calls.tsv", "kreport.txt", "details.tsv")
    )
    record = json.loads((tmp_path / "new/out.run.json").read_text())
    assert {len(row) for row in calls} == {5}
    assert [row[3:] for row in report[:2]] == [["U", "0", "unclassified"], ["R", "1", "root"]]
    assert {row[4]: int(row[2]) for row in report if row[2] != "0"} == {
        taxid: sum(row[2] == taxid for row in calls) for taxid in {row[2] for row in calls}
    }
    assert [row[:2] for row in details[1:]] == [row[1:3] for row in calls]
    assert record["totals"]["reads"] == len(calls) == 600
    assert record["database"]["version"] == api.Database(world_db).info()["version"]
    truth = [(str(world.labels.get(row[1].split(":")[0], 0)), row) for row in calls]
    assert all(row[0] == "U" for taxid, row in truth if taxid == "0")
    assert all(row[2] == taxid for taxid, row in truth if int(row[3]) > 1000)


def test_standard_input(world, world_db, expected, tmp_path):
    command = [*COMMAND, "classify", world_db, "-", "--out", tmp_path / "out"]
    subprocess.run(command, input=gzip.compress(world.reads.read_bytes()), check=True)
    assert results(tmp_path / "out") == expected


@pytest.mark.parametrize("content", [b"", b">a\n\n>b\nNNNNACGT\n"])
def test_a_sample_without_hits_writes_every_output(world_db, tmp_path, content):
    (tmp_path / "reads.fa").write_bytes(content)
    summary = api.Classifier(world_db).classify(tmp_path / "reads.fa", tmp_path / "out")
    assert (summary.reads, summary.classified) == (content.count(b">"), 0)
    assert [row[3] for row in rows_of(tmp_path / "out.kreport.txt")] == ["U", "R"]
    assert len(rows_of(tmp_path / "out.abundance.tsv")) == 1


def test_a_sheet_loads_the_database_once_and_survives_a_bad_sample(
    world, world_db, expected, tmp_path, monkeypatch
):
    lines = world.reads.read_bytes().splitlines(keepends=True)
    (tmp_path / "a1.fa").write_bytes(b"".join(lines[:300]))
    (tmp_path / "a2.fa").write_bytes(b"".join(lines[300:]))
    (tmp_path / "bad.fq").write_text("@r\nACGT\n+\nII\n")
    (tmp_path / "sheet.csv").write_text(
        "sample,run_accession,instrument_platform,fastq_1,fastq_2,fasta\n"
        "bad,1,ILLUMINA,bad.fq,,\na,1,ILLUMINA,,,a1.fa\na,2,ILLUMINA,,,a2.fa\n"
    )
    loads, load = [], shard.LocalShard.__init__
    monkeypatch.setattr(shard.LocalShard, "__init__", lambda *it: loads.append(1) or load(*it))
    with pytest.raises(InputError, match=r"bad\.fq: record 1"):
        api.Classifier(world_db).classify_samples(tmp_path / "sheet.csv", tmp_path / "out")
    assert results(tmp_path / "out" / "a") == expected
    assert {path.name.split(".")[0] for path in (tmp_path / "out").iterdir()} == {"a"}
    assert loads == [1]


def test_paths_are_checked_before_the_index_loads(world, world_db, tmp_path):
    stages = []
    classifier = api.Classifier(world_db, progress=lambda stage, *_: stages.append(stage))
    with pytest.raises(InputError, match=r"absent\.fq"):
        classifier.classify(tmp_path / "absent.fq", tmp_path / "out")
    with pytest.raises(OutputError, match="cannot write"):
        classifier.classify(world.reads, world.reads / "out")
    with pytest.raises(UsageError, match="start of the outputs' names"):
        classifier.classify(world.reads, f"{tmp_path}/")
    assert not stages


@pytest.mark.parametrize(
    "options",
    [
        "--mu 2",
        "--mu nan",
        "--phi 3",
        "--theta -1",
        "--threads 0",
        "--max-memory lots",
        "--max-memory 8",
    ],
)
def test_bad_usage_is_status_2(world, world_db, tmp_path, options):
    done = taxobayes("classify", world_db, world.reads, "--out", tmp_path / "out", *options.split())
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)


def test_a_full_disk_leaves_no_output(world, world_db, expected, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    done = taxobayes("classify", world_db, world.reads, "--out", tmp_path / "out", preexec_fn=limit)
    assert done.returncode == 1
    assert "cannot write" in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_closed_pipe_is_an_error(world, world_db, tmp_path):
    (tmp_path / "many.fa").write_bytes(world.reads.read_bytes() * 20)
    os.mkfifo(pipe := tmp_path / "out.calls.tsv")
    with subprocess.Popen(["head", "-c", "1", pipe], stdout=subprocess.DEVNULL):
        done = taxobayes("classify", world_db, tmp_path / "many.fa", "--out", tmp_path / "out")
    assert done.returncode == 1
    assert "Broken pipe" in done.stderr
    assert list(tmp_path.glob("*out*")) == [pipe]


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_no_output(world, world_db, tmp_path, sent):
    command = [*COMMAND, "classify", world_db, "-", "--out", tmp_path / "out"]
    heed = functools.partial(signal.signal, sent, signal.SIG_DFL)  # a background job ignores Ctrl-C
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, preexec_fn=heed, **pipes) as process:
        process.stdin.write(world.reads.read_bytes())  # more than a pipe holds, so it is running
        process.stdin.flush()
        process.send_signal(sent)
        assert process.wait(timeout=120) == -sent
        assert b"Traceback" not in process.stderr.read()
    assert not list(tmp_path.iterdir())


def test_progress_shows_on_a_terminal(world, world_db, tmp_path):
    screen, terminal = pty.openpty()
    command = [*COMMAND, "classify", world_db, world.reads, "--out", tmp_path / "out"]
    with subprocess.Popen(command, stderr=terminal, env=os.environ | {"TERM": "xterm"}):
        shown = b""
        while b"600 reads" not in shown:
            shown += os.read(screen, 1 << 16)
    assert b"Classifying out" in shown


def test_ids_stay_text_in_the_details(world, world_db, tmp_path):
    write_fasta(tmp_path / "reads.fa", {"=1+1": world.dna["s31-0"][-300:]})
    api.Classifier(world_db, details=True).classify(tmp_path / "reads.fa", tmp_path / "out")
    assert rows_of(tmp_path / "out.details.tsv")[1][0] == "'=1+1"


def test_reads_in_memory(world, world_db):
    dna = world.dna["s31-0"].decode()
    one, none = api.Classifier(world_db).call([dna[-300:], "ACGT"])
    assert (one.taxid, one.name, one.candidates) == (31, "Gamma sp31", {31: one.total})
    assert (none.taxid, none.total) == (0, 0)
    (pair,) = api.Classifier(world_db).call([dna[-300:]], mates=[dna[-900:-600]])
    assert pair.taxid == 31 and pair.total > one.total
    assert api.Classifier(world_db).call([]) == []


@pytest.mark.parametrize("method", ["minimizer", "mnbc", "nbc", "rdp"])
def test_a_second_run_leaves_no_file_of_the_first_and_spares_others(
    world, world_db, tmp_path, method
):
    (tmp_path / "out.scores.tsv").write_text("mine")
    api.build(tmp_path / "db", world.table(["s11-0", "s21-0"]), world.taxonomy, method=method)
    api.Classifier(tmp_path / "db", details=True).classify(world.reads, tmp_path / "out")
    (tmp_path / "bad.fq").write_text("@r\nACGT\n+\nII\n")
    with pytest.raises(InputError):
        api.Classifier(world_db).classify(tmp_path / "bad.fq", tmp_path / "out")
    assert (tmp_path / "out.details.tsv").exists()
    api.Classifier(world_db).classify(world.reads, tmp_path / "out")
    assert {it.name for it in tmp_path.glob("out.*.tsv")} == {
        f"out.{kind}.tsv" for kind in ("calls", "abundance", "scores")
    }
    assert (tmp_path / "out.scores.tsv").read_text() == "mine"


def test_reads_in_memory_are_held_to_the_rules_of_files(world, world_db):
    classifier, dna = api.Classifier(world_db), world.dna["s31-0"][-300:].decode()
    assert classifier.call([f"{dna[:70]} {dna[70:]}\r"]) == classifier.call([dna])
    with pytest.raises(InputError, match="read 2 of the batch holds '>'"):
        classifier.call([dna, f">r\n{dna}"])
    with pytest.raises(InputError, match="read 1 of the batch looks like protein"):
        classifier.call([dna], ["MFVFLVLLPL"])


def sheet_of(folder, texts):
    for name, text in texts.items():
        (folder / f"{name}.fa").write_bytes(text)
    rows = "".join(f"{name},{name}.fa\n" for name in texts)
    (folder / "sheet.csv").write_text(f"sample,fastq_1\n{rows}")
    return folder / "sheet.csv"


def test_samples_side_by_side_give_the_same_files(world, world_db, expected, tmp_path, monkeypatch):
    monkeypatch.setattr(lanes, "LEAST_BYTES", 1)
    text, stages = world.reads.read_bytes(), set()
    sheet = sheet_of(tmp_path, {"a": text, "bad": text + b">r\n1\n", "b": text, "c": text})
    classifier = api.Classifier(world_db, threads=8, progress=lambda stage, *_: stages.add(stage))
    with pytest.raises(InputError, match=r"bad\.fa: record 601"):
        classifier.classify_samples(sheet, tmp_path / "out")
    assert "Classifying the samples" in stages
    assert [results(tmp_path / "out" / name) for name in "abc"] == [expected] * 3
    assert {path.name.split(".")[0] for path in (tmp_path / "out").iterdir()} == set("abc")


def test_an_interrupt_stops_samples_that_run_side_by_side(world, world_db, tmp_path):
    def interrupt(stage, *_):
        if stage == "Classifying the samples":
            raise KeyboardInterrupt

    sheet = sheet_of(tmp_path, dict.fromkeys("abc", world.reads.read_bytes() * 100))
    with pytest.raises(KeyboardInterrupt):
        api.Classifier(world_db, threads=4, progress=interrupt).classify_samples(
            sheet, tmp_path / "o"
        )
    assert not list((tmp_path / "o").iterdir())


def test_many_reads_in_memory_are_called_as_few_are(world, world_db):
    reads, classifier = world.reads.read_bytes().split()[1::2], api.Classifier(world_db, threads=2)
    copies = (5 << 20) // sum(map(len, reads))
    assert classifier.call(reads * copies) == classifier.call(reads) * copies
    assert classifier.call([]) == []
