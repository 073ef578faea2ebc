import subprocess

import pytest

from tests.deploy.conftest import tool as tool


@pytest.fixture
def consume(tool, tmp_path):
    """Runs a program in the test's folder, and gives all that it printed."""

    def run(name, *arguments):
        command = [tool(name), *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=600)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run
