"""The example clients and the docs' grpcurl line, each against a real server; and buf's checks."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from benchmarks.servers import Server
from taxobayes import api
from taxobayes.rpc.certificates import write_credentials
from tests.rpc.harness import reads_in

ROOT = Path(__file__).parents[2]
CLIENTS = ROOT / "examples" / "clients"
NEEDS = {"go": ["go", "buf"], "java": ["java", "mvn"], "node": ["node", "npm"]}


def shell(command, **options):
    return subprocess.run(
        command, shell=True, capture_output=True, text=True, timeout=900, **options
    )


@pytest.fixture(scope="module")
def secured(world_db, tmp_path_factory):
    folder = tmp_path_factory.mktemp("credentials")
    write_credentials(folder, [], 1)
    with Server(world_db, "--credentials", folder) as server:
        yield server.ready().address.replace("127.0.0.1", "localhost"), folder


@pytest.mark.parametrize("language", NEEDS)
def test_an_example_client(language, tool, secured, world, world_db, tmp_path):
    """Builds and runs it with the commands in its README."""
    for name in NEEDS[language]:
        tool(name)
    (row,) = re.findall(rf"(?m)^\| {language} \|.*", (CLIENTS / "README.md").read_text())
    build, run = re.findall("`(.*?)`", row)
    shutil.copytree(ROOT / "proto", tmp_path / "proto")
    folder = shutil.copytree(CLIENTS / language, tmp_path / "examples" / "clients" / language)
    built = shell(build, cwd=folder)
    assert built.returncode == 0, built.stdout + built.stderr

    address, credentials = secured
    environment = os.environ | {"TAXOBAYES_CREDENTIALS": str(credentials)}

    def classify(reads):
        (folder / "reads.tsv").write_text("".join(f"{id}\t{it}\n" for id, it in reads))
        return shell(run.replace("HOST:PORT", address), cwd=folder, env=environment)

    reads = reads_in(world.reads)
    calls = api.Classifier(world_db).call([sequence for _, sequence in reads])
    expected = [f"{id}\t{it.taxid}\t{it.name}" for (id, _), it in zip(reads, calls, strict=True)]
    done = classify(reads)
    assert (done.returncode, done.stdout.splitlines()) == (0, expected), done.stderr
    failed = classify([*reads, ("odd", "AC1T")])
    assert failed.returncode and "('odd') holds '1'" in failed.stderr


def test_the_grpcurl_lines_of_the_docs(tool, world_db):
    tool("grpcurl")
    lines = re.findall(r"(?m)^grpcurl (?:.*\\\n)*.*", (ROOT / "docs" / "grpc.md").read_text())
    with Server(world_db) as server:
        runs = [shell(it.replace("127.0.0.1:50051", server.ready().address)) for it in lines]
    assert [run.stderr for run in runs if run.returncode] == []
    assert json.loads(runs[0].stdout)["calls"][0]["id"] == "r1"


def test_the_protos_are_tidy_and_break_no_released_client(tool):
    for check in ("lint", "format --diff --exit-code", "breaking --against proto/released.binpb"):
        run = shell(f"{tool('buf')} {check}", cwd=ROOT)
        assert run.returncode == 0, run.stdout + run.stderr
