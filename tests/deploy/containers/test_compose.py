"""containers/compose.yaml, by Docker Compose against Podman."""

import json
import os
import shutil

import pytest

from taxobayes import api
from tests.deploy.containers.hosts import CONTAINERS, run
from tests.waiting import eventually
from tests.world import COMMAND, results, rows_of

USER = 54321
SERVICES = ("coordinator", "shard-1", "shard-2", "trainer", "taxonomy")
COORDINATOR, TRAINER, TAXONOMY = (f"grpc://localhost:{port}" for port in (50051, 50052, 50053))
LATE_SPECIES = 31


@pytest.fixture
def compose(tool, podman, image, host, world, tmp_path, monkeypatch):
    """The running stack, whose database lacks one species."""
    early = [id for id, taxid in world.labels.items() if taxid != LATE_SPECIES]
    api.build(tmp_path / "db", world.table(early), world.taxonomy, shards=2)
    hosts = ("--host=shard-1", "--host=shard-2")
    run(*COMMAND, "credentials", tmp_path / "credentials", *hosts)
    run("chown", "--recursive", f"{USER}:{USER}", tmp_path / "db", tmp_path / "credentials")
    monkeypatch.setenv("TAXOBAYES_CREDENTIALS", str(tmp_path / "credentials"))
    settings = {
        "DOCKER_HOST": f"unix://{tmp_path}/podman.sock",
        "COMPOSE_FILE": str(CONTAINERS / "compose.yaml"),
        "COMPOSE_PROJECT_NAME": f"taxobayes-test-{os.getpid()}",
        "TAXOBAYES_DATABASE": str(tmp_path / "db"),
        "TAXOBAYES_IMAGE": image,
        "TAXOBAYES_USER": f"{USER}:{USER}",
    }
    host.start(podman, "system", "service", "--time=0", settings["DOCKER_HOST"])
    eventually((tmp_path / "podman.sock").exists, explain=host.logs)

    def command(*arguments):
        return run(tool("docker-compose"), *arguments, env=os.environ | settings).stdout

    try:
        command("up", "--detach")
        for address in (COORDINATOR, TRAINER, TAXONOMY):
            host.run(*COMMAND, "health", address, "--wait=120")
        yield command
    finally:
        print(command("logs"))
        command("down", "--volumes")


def test_the_stack_classifies_takes_an_update_and_classifies_again(
    compose, podman, host, world, expected, tmp_path
):
    def classify(database, name):
        host.run(*COMMAND, "classify", database, world.reads, "--out", name)
        return results(tmp_path / name)

    assert classify(COORDINATOR, "before") == classify("db", "direct") != expected
    assert str(LATE_SPECIES) not in {row[2] for row in rows_of(tmp_path / "before.calls.tsv")}

    # A reader's credentials change nothing, and without a token nothing can be read.
    add = ["add", TRAINER, "--genomes", world.table(), "--taxonomy", world.taxonomy]
    read = ["classify", COORDINATOR, world.reads, "--out=refused"]
    fewer = shutil.copytree(tmp_path / "credentials", tmp_path / "fewer")
    for taken, command in (("write-token", add), ("token", read)):
        (fewer / taken).unlink()
        done = host.run(f"TAXOBAYES_CREDENTIALS={fewer}", *COMMAND, *command, check=False)
        assert done.returncode and "token" in done.stderr
    assert host.run("TAXOBAYES_CREDENTIALS=", *COMMAND, "health", TRAINER, check=False).returncode

    assert "3 added" in host.run(*COMMAND, *add).stdout
    eventually(lambda: classify(COORDINATOR, "after") == expected, 60)

    containers = compose("ps", "--quiet").split()
    assert len(containers) == len(SERVICES)
    for container in json.loads(run(podman, "inspect", *containers).stdout):
        is_trainer = container["Config"]["Labels"]["com.docker.compose.service"] == "trainer"
        powers = "test -w /database && echo writes; ls /run/secrets | grep write; find /tmp -type f"
        found = run(podman, "exec", container["Id"], "bash", "-c", powers).stdout.split()
        assert found == (["writes", "write-token"] if is_trainer else [])  # and no new kernel
        assert container["RestartCount"] == 0
        host.run(podman, "healthcheck", "run", container["Id"])

    compose("stop")
    statuses = run(podman, "inspect", "--format={{.State.ExitCode}}", *containers).stdout.split()
    assert statuses == ["0"] * len(SERVICES)
