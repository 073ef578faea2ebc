import os
import shutil

import pytest

from tests.deploy.nextflow import Nextflow


@pytest.fixture(scope="session")
def tool():
    """Finds a program on the PATH. Its absence skips the test, but fails it in CI."""

    def find(name):
        if (path := shutil.which(name)) is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
        return path

    return find


@pytest.fixture
def nextflow(tool, tmp_path):
    tool("taxobayes")
    return Nextflow(tool("nextflow"), tmp_path)
