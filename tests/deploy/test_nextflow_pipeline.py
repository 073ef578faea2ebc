"""The pipeline, under the real Nextflow, against the command line."""

import gzip
import json
import shutil
import socket
from pathlib import Path
from types import SimpleNamespace

import pytest

from benchmarks.servers import Server
from tests.deploy.nextflow import (
    done,
    is_running,
    noting_pid,
    reads_of,
    write_fastq,
    write_sheet,
)
from tests.world import World, results, rows_of

AWKWARD = "Åsa's gut; $HOME `id` $(id) [1],{a}"
SAMPLES = [AWKWARD, "a b", "a.b", "blank"]
TABLES = ("reads.tsv", "shares.tsv", "braycurtis.tsv")
RULE = ("--mu", "0.25", "--min-confidence", "0.9", "--details")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Inputs with awkward names and every layout, and the command line's results for them."""
    top = tmp_path_factory.mktemp("study")
    world = World(top / """my "odd" $HOME's data*""")
    (plain := top / "only spaces (here)").mkdir()
    reads, folder = reads_of(world), world.folder
    mates = [(id, dna[::-1]) for id, dna in reads]
    alternating = [read for pair in zip(reads[:50], mates[:50], strict=True) for read in pair]
    rows = [
        (
            AWKWARD,
            *(write_fastq(plain / f"it {i}.fq", it[:200]) for i, it in enumerate([reads, mates])),
        ),
        ("a b", "reads.fa"),
        (
            AWKWARD,
            *(write_fastq(folder / f"$x'{i}.fq", it[200:]) for i, it in enumerate([reads, mates])),
        ),
        ("a.b", write_fastq(folder / "both.fq", alternating), "", "yes"),
        ("a.b", write_fastq(plain / "both.fq", reads[300:])),
        ("blank", write_fastq(folder / "blank.fq", [])),
    ]
    sheet, db, expected = write_sheet(folder / "sheet.csv", rows), folder / "db", top / "expected"
    references = {"genomes": world.table(), "taxonomy": world.taxonomy}
    done("build", db, *(f"--{name}={path}" for name, path in references.items()))
    done("classify", db, "--samples", sheet, "--out", expected, *RULE)
    done("merge", *(expected / name for name in sorted(SAMPLES)), "--out", expected / "merged")
    params = {"input": sheet, "classify_args": " ".join(RULE)}
    return SimpleNamespace(db=db, references=references, params=params, expected=expected)


def version_of(db):
    return json.loads(done("db", "info", db, "--json"))["version"]


def assert_same_results(out, study):
    kinds = ("calls.tsv", "details.tsv", "kreport.txt", "abundance.tsv")
    for name in SAMPLES:
        assert results(out / "samples" / name, kinds) == results(study.expected / name, kinds)
        assert "<html" in (out / "reports" / f"{name}.html").read_text()
    assert results(out / "merged", TABLES) == results(study.expected / "merged", TABLES)
    assert set(SAMPLES) < set(rows_of(out / "merged.reads.tsv")[0])
    assert len(rows_of(out / "samples" / f"{AWKWARD}.calls.tsv")) == 600
    assert not rows_of(out / "samples" / "blank.calls.tsv")


def test_embedded_mode_builds_classifies_and_runs_multiqc(nextflow, study, tool):
    tool("multiqc")
    nextflow.pipeline(**study.params, **study.references)
    assert_same_results(nextflow.out, study)
    assert version_of(nextflow.out / "database") == version_of(study.db)
    data = json.loads((nextflow.out / "multiqc/multiqc_data/multiqc_data.json").read_text())
    assert set(data["report_saved_raw_data"]["multiqc_kraken"]) == set(SAMPLES) - {"blank"}
    assert version_of(study.db) in (nextflow.out / "multiqc/multiqc_report.html").read_text()


def test_scatter_mode_builds_and_scores_each_shard_in_its_own_task(nextflow, study):
    nextflow.pipeline(
        **study.params, **study.references, mode="scatter", shards=2, skip_multiqc=True
    )
    assert_same_results(nextflow.out, study)
    assert len(nextflow.tasks("_BUILD")) == 2
    assert len(nextflow.tasks("_COMBINE")) == len(SAMPLES)
    facts = json.loads(done("db", "info", nextflow.out / "database", "--json"))
    assert facts["version"] == version_of(study.db)
    scripts = [Path(it["workdir"], ".command.sh").read_text() for it in nextflow.tasks("_SCORE")]
    for shard, size in enumerate(facts["shard_bytes"], 1):
        own = [script for script in scripts if f"--shard {shard} " in script]
        assert len(own) == 6
        assert all(f"--max-memory {(2 << 30) + size} " in script for script in own)


def test_service_mode_starts_and_stops_its_own_service(nextflow, study):
    pid = nextflow.folder / "pid"
    config = nextflow.config(noting_pid(pid))
    nextflow.pipeline("-c", config, **study.params, db=study.db, mode="service", skip_multiqc=True)
    assert_same_results(nextflow.out, study)
    served = json.loads((nextflow.out / "pipeline_info/service.json").read_text())
    record = json.loads((nextflow.out / "samples/a b.run.json").read_text())
    assert served["version"] == version_of(study.db)
    assert record["database"]["location"] == served["address"]
    assert not is_running(int(pid.read_text()))


def test_a_running_service_with_mutual_tls_and_a_token(nextflow, study):
    done("credentials", secrets := nextflow.folder / "secrets")
    with Server(study.db, "--credentials", secrets, "--mutual-tls") as server:
        nextflow.pipeline(**study.params, db=server.url, credentials=secrets, skip_multiqc=True)
    assert_same_results(nextflow.out, study)
    token = (secrets / "token").read_text().strip()
    logs = [nextflow.folder / ".nextflow.log", *nextflow.folder.glob("work/*/*/.command.*")]
    assert not [path for path in logs if token in path.read_text()]


def test_resume_follows_the_database_version(nextflow, world):
    db, ids = nextflow.folder / "db", list(world.labels)
    done("build", db, "--genomes", world.table(ids[:9]), "--taxonomy", world.taxonomy)
    sheet = write_sheet(nextflow.folder / "sheet.csv", [("s", world.reads)])

    def resume():
        nextflow.pipeline("-resume", input=sheet, db=db, skip_multiqc=True)
        done("classify", db, world.reads, "--out", nextflow.folder / "s")
        found = results(nextflow.out / "samples/s")
        assert found == results(nextflow.folder / "s")
        return nextflow.tasks("_CLASSIFY")[0]["status"], found

    _, first = resume()
    assert resume() == ("CACHED", first)
    done("add", db, "--genomes", world.table(ids[9:]))
    status, second = resume()
    assert status == "COMPLETED"
    assert second != first


def test_an_update_leaves_its_input_alone_and_is_audited(nextflow, world, world_db):
    folder, ids = nextflow.folder, list(world.labels)
    done(
        "build",
        db := folder / "db",
        "--genomes",
        world.table(ids[:9]),
        "--taxonomy",
        world.taxonomy,
    )
    pair = [write_fastq(folder / f"r {mate}.fq", reads_of(world)) for mate in (1, 2)]
    sheet = write_sheet(
        folder / "sheet.csv",
        [
            ("s", *pair),
            ("t", world.reads),
            ("u", *pair),
            ("u", write_fastq(folder / "u.fq", reads_of(world))),
        ],
    )

    def contents():
        files = [db, *db.rglob("*")]
        return {it: (it.stat().st_mtime_ns, it.is_file() and it.read_bytes()) for it in files}

    before = contents()
    nextflow.pipeline(
        input=sheet,
        db=db,
        genomes=world.table(ids[9:]),
        audit=True,
        keep="Beta sp21, 31",
        formats="cami,biom",
        rank="genus",
        skip_multiqc=True,
    )
    assert contents() == before
    assert version_of(nextflow.out / "database") == version_of(world_db)
    assert len(rows_of(nextflow.out / "audit.labels.tsv")) == 1 + len(ids)
    assert len(rows_of(nextflow.out / "audit.changes.tsv")) > 1
    assert "Beta" in (nextflow.out / "reports/s.cami.profile").read_text()
    assert "sp21" not in (nextflow.out / "merged.reads.tsv").read_text()
    outputs = [("s", "_2.fastq", 4), ("t", ".fasta", 2), ("u", "_singles.fastq", 4)]
    for sample, ending, lines in outputs:
        calls = rows_of(nextflow.out / f"samples/{sample}.calls.tsv")[-600:]
        text = gzip.decompress(
            (nextflow.out / f"extracted/{sample}.extracted{ending}.gz").read_bytes()
        )
        kept = [line[1:] for line in text.decode().splitlines()[::lines]]
        assert kept == [id for _, id, taxid, *_ in calls if taxid in ("21", "31")] != []


@pytest.mark.parametrize("mode", ["embedded", "service", "scatter"])
def test_a_broken_fastq_fails_its_task_with_our_message(nextflow, world, world_db, mode):
    reads = write_fastq(nextflow.folder / "cut.fq", reads_of(world))
    reads.write_text(reads.read_text()[:-20])
    sheet = write_sheet(nextflow.folder / "sheet.csv", [("s", reads)])
    config = nextflow.config(noting_pid(pid := nextflow.folder / "pid"))
    output = nextflow.pipeline("-c", config, input=sheet, db=world_db, mode=mode, status=1)
    assert "taxobayes: reads/1/cut.fq" in output
    assert "Traceback" not in output
    assert not list(nextflow.out.glob("samples/*")) + list(nextflow.out.glob("merged.*"))
    assert mode != "service" or not is_running(int(pid.read_text()))


def test_a_dead_service_fails_the_run(nextflow, world):
    sheet = write_sheet(nextflow.folder / "sheet.csv", [("s", world.reads)])
    config = nextflow.config("taxobayes.timeout = '3s'")
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        address = f"grpc://127.0.0.1:{taken.getsockname()[1]}"
        output = nextflow.pipeline("-c", config, input=sheet, db=address, status=1)
    assert f"taxobayes: {address} is not serving after 3 s" in output


@pytest.mark.parametrize("event", ["dies", "is updated"])
def test_a_service_that_changes_during_the_run_fails_its_task(nextflow, world, world_db, event):
    sheet = write_sheet(nextflow.folder / "sheet.csv", [("s", world.reads)])
    db = shutil.copytree(world_db, nextflow.folder / "db")
    with Server(db) as server:
        service, address = server.process, server.url
        probe = f"taxobayes classify {address} {world.reads} --out probe"
        action, message = {
            "dies": (f"kill -KILL {service.pid}", f"taxobayes: {address.removeprefix('grpc://')}"),
            "is updated": (
                f"taxobayes remove {db} s31-0; "
                f"while {probe} && grep -q {version_of(db)} probe.run.json; do sleep 1; done",
                f"taxobayes: {address} no longer serves version {version_of(db)}",
            ),
        }[event]
        config = nextflow.config(f"process.beforeScript = '{action}'")
        output = nextflow.pipeline("-c", config, input=sheet, db=address, status=1)
    assert message in output.partition("Command error:")[2]
    assert not list(nextflow.out.glob("samples/*"))
