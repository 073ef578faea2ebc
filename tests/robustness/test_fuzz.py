import json
import os
import subprocess
import sys


def fuzz(folder, *, checked):
    command = [sys.executable, "-m", "tests.robustness.fuzz", folder, "100", "0"]
    environment = os.environ | {"NUMBA_BOUNDSCHECK": str(int(checked))}
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_damaged_files_are_read_rightly_or_refused_by_name(tmp_path):
    done = fuzz(tmp_path, checked=True)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert not {name: it["faults"] for name, it in found.items() if it["faults"]}
    # These have nothing to refuse: a lineage is judged later, and a bad journal is passed over.
    assert {name for name, it in found.items() if not it["refused"]} == {"lineages", "journal"}
    assert sum(it["taken"] for it in found.values()) > 500


def test_the_fuzzer_notices_that_bounds_are_not_checked(tmp_path):
    assert fuzz(tmp_path, checked=False).stderr == "the kernels do not check their bounds\n"
