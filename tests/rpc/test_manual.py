"""The examples of the pages on services, on loopback and on free ports."""

import os
import re
import shlex
import shutil
import signal
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path

import pytest

import taxobayes
from taxobayes import api
from tests.rpc.harness import free_address
from tests.world import COMMAND, results

DOCS = Path(__file__).parents[2] / "docs"


def examples(page, language):
    return "\n".join(re.findall(rf"(?s)```{language}\n(.*?)```", (DOCS / page).read_text()))


@pytest.fixture
def expected(tmp_path, monkeypatch):
    shutil.copytree(Path(taxobayes.__file__).parent / "demo_data", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    api.build("db", "genomes.tsv", "taxonomy")
    return results(api.Classifier("db").classify("reads.fq.gz", "embedded").prefix)


def test_the_commands(expected, tmp_path):
    address = cache(lambda _port: free_address())
    script = examples("scatter-gather.md", "sh") + examples("services.md", "sh")
    script = re.sub(r"[\w.]+:(500\d\d)", lambda found: address(found[1]), script)
    (tmp_path / "taxobayes").write_text(f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n')
    (tmp_path / "taxobayes").chmod(0o700)
    variables = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "TAXOBAYES_LISTEN": address("50051")}
    shell = subprocess.Popen(["bash", "-ec", script], env=os.environ | variables, process_group=0)
    try:
        assert shell.wait() == 0
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
    for name in ("gathered", "served", "sharded"):
        assert results(tmp_path / "out" / name) == expected
    assert not api.Database("db").genomes("Iflavirus")


def test_the_python(expected, serve, capsys):
    address = serve("db").ready().address
    exec(examples("grpc.md", "python").replace("127.0.0.1:50051", address), {})
    assert "Lambdavirus lambda" in capsys.readouterr().out
    assert results(Path("out/remote")) == expected
