import os
import subprocess
import sys


def test_damaged_files_never_reach_outside_an_array(tmp_path):
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    subprocess.run(
        [sys.executable, "-m", "tests.sequences.fuzz", tmp_path], env=checked, check=True
    )
