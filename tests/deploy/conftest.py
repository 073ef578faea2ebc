import os
import shutil

import pytest


@pytest.fixture(scope="session")
def tool():
    """Finds a program on the PATH. Its absence skips the test, but fails it in CI."""

    def find(name):
        if (path := shutil.which(name)) is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
        return path

    return find
