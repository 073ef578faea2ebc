"""`taxobayes compile`. The image's tests run it in full, on an empty cache."""

import os
import subprocess
import sys

from tests import kernels
from tests.world import taxobayes


def test_no_kernel_is_left_out(tmp_path):
    program = [sys.executable, "-P", kernels.__file__]
    done = subprocess.run(program, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.split() == [], "add a command that runs these to taxobayes/rehearsal.py"


def test_unusable_cache_is_refused(tmp_path):
    (tmp_path / "file").touch()
    done = taxobayes("compile", env=os.environ | {"TAXOBAYES_CACHE_DIR": f"{tmp_path}/file/cache"})
    assert done.returncode == 1
    assert f"{tmp_path}/file/cache" in done.stderr and "cannot write" in done.stderr
