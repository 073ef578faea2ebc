"""The pipeline and containers/slurm/serve.sh, on a real Slurm with Apptainer."""

import re
from pathlib import Path

import pytest

from taxobayes import api
from tests.deploy.containers.hosts import CONTAINERS, REPOSITORY
from tests.deploy.containers.slurm import cluster
from tests.waiting import eventually
from tests.world import COMMAND, results, rows_of, taxobayes


@pytest.fixture(scope="module")
def nodes(tool, podman, tmp_path_factory):
    folder = tmp_path_factory.mktemp("slurm")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        with cluster(tool, folder) as made:
            yield made


class Job:
    """One submission of serve.sh, with awkward names."""

    def __init__(self, node, database, folder, *flags):
        self.node, self.log = node, folder / "job.out"
        self.folder = folder / """job, "$HOME's": 1"""
        script = [CONTAINERS / "slurm/serve.sh", database, self.folder]
        flags = ["--parsable", "--partition=both", f"--output={self.log}", *flags]
        self.id = node.run("sbatch", *flags, *script).stdout.strip()

    def ended(self):
        return not self.node.run("squeue", "--noheader", f"--jobs={self.id}").stdout

    def address(self):
        file = self.folder / "address"
        eventually(lambda: file.exists() or self.ended(), 240, self.log.read_text)
        assert file.exists(), self.log.read_text()
        return file.read_text().strip()


@pytest.fixture(scope="module")
def database(world, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served") / "the db, $1"
    api.build(folder, world.table(), world.taxonomy, shards=2)
    return folder


def shards_on(node):
    """Each shard's process, by its id on that node."""
    processes = node.run("ps", "-ww", "-eo", "pid,args").stdout
    return dict(re.findall(r"(?m)^ *(\d+) \S*python.* serve shard .*--shard (\d)", processes))


def classify(node, job, world, out):
    address, credentials = job.address(), f"TAXOBAYES_CREDENTIALS={job.folder}/credentials"
    node.run(credentials, *COMMAND, "classify", address, world.reads, "--out", out)
    return results(out)


def test_shards_serve_from_two_nodes_under_apptainer(
    tool, nodes, sif, database, world, expected, tmp_path, monkeypatch
):
    monkeypatch.setenv("TAXOBAYES_SIF", str(sif))
    monkeypatch.setenv("APPTAINER_NO_PRIVS", "1")
    job = Job(nodes[0], f"{database}@1", tmp_path, "--nodes=2")
    assert classify(nodes[1], job, world, tmp_path / "served") == expected
    assert [list(shards_on(node).values()) for node in nodes] == [["1"], ["2"]]
    nodes[0].run("scancel", job.id)
    eventually(job.ended)
    assert not (job.folder / "address").exists()
    assert not any(map(shards_on, nodes))


def test_replicas_outlive_a_dead_shard(tool, nodes, database, world, expected, tmp_path):
    tool("taxobayes")
    job = Job(nodes[0], database, tmp_path, "--nodes=2", "--ntasks-per-node=2")
    job.address()
    assert [sorted(shards_on(node).values()) for node in nodes] == [["1", "2"]] * 2
    nodes[1].run("kill", "-KILL", *shards_on(nodes[1]))
    assert classify(nodes[1], job, world, tmp_path / "served") == expected
    nodes[0].run("scancel", job.id)
    eventually(job.ended)


def test_replicas_outlive_a_dead_node(tool, nodes, database, world, expected, tmp_path):
    tool("taxobayes")
    job = Job(nodes[0], database, tmp_path, "--nodes=2", "--ntasks-per-node=2")
    job.address()
    update = ("scontrol", "update", "NodeName=node2")
    nodes[0].run(*update, "State=DOWN", "Reason=test")
    try:
        eventually(lambda: not shards_on(nodes[1]), explain=job.log.read_text)
        assert classify(nodes[0], job, world, tmp_path / "served") == expected
    finally:
        nodes[0].run("scancel", job.id)
        nodes[0].run(*update, "State=RESUME")
    eventually(job.ended)


def test_losing_the_only_copy_of_a_shard_ends_the_job(nodes, database, tmp_path):
    job = Job(nodes[0], database, tmp_path, "--nodes=2")
    job.address()
    nodes[1].run("kill", "-KILL", *shards_on(nodes[1]))
    eventually(job.ended)
    assert "JobState=FAILED" in nodes[0].run("scontrol", "show", "job", job.id).stdout
    assert not (job.folder / "address").exists()


def test_too_few_nodes_are_refused(nodes, database, tmp_path):
    job = Job(nodes[0], database, tmp_path, "--nodes=1")
    eventually(job.ended)
    assert "the database has 2 shards, but the job has 1 task" in job.log.read_text()


@pytest.mark.parametrize("mode", ["embedded", "scatter"])
def test_the_pipeline_runs_through_slurm_with_apptainer(tool, nodes, sif, tmp_path, mode):
    config = tmp_path / "test.config"
    config.write_text(f"""
        apptainer.runOptions = '--no-privs --bind {tmp_path} --env XDG_CACHE_HOME={tmp_path}/cache'
        executor.pollInterval = '1 sec'
    """)
    profiles = ["-profile", "test,slurm,apptainer", "-c", config, "-w", tmp_path / "work"]
    flags = ["--image", sif, "--mode", mode, "--skip_multiqc", "--outdir", tmp_path / "out"]
    launch = [tool("nextflow"), "run", REPOSITORY / "nextflow", *profiles, *flags]
    nodes[0].run("env", f"--chdir={tmp_path}", *launch)

    taxobayes("demo", tmp_path / "native", check=True)
    assert results(tmp_path / "out/samples/demo") == results(tmp_path / "native/demo")
    assert (tmp_path / "out/samples/negative_control.calls.tsv").read_text() == ""
    assert not list(tmp_path.glob("cache/*/*")), "a task compiled kernels"

    header, *rows = rows_of(tmp_path / "out/pipeline_info/trace.tsv")
    tasks = [dict(zip(header, row, strict=True)) for row in rows]
    assert any("SCORE" in task["name"] for task in tasks) == (mode == "scatter")
    finished = nodes[0].folder / "jobs.txt"
    for task in tasks:
        assert "apptainer exec" in Path(task["workdir"], ".command.run").read_text()
        record = rf"JobId={task['native_id']} .*JobState=COMPLETED .*NodeList=node1 "
        eventually(lambda record=record: re.search(record, finished.read_text()), 30)
