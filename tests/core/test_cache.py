"""The kernel cache, as separate processes see it, in a copy of the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from taxobayes import core
from taxobayes.core.cpus import Cpu, own_cpu, portable_cpus

CALLEE = """
from taxobayes.core.kernels import inline

@inline
def step(number):
    return number + {}
"""
CALLER = """
import sys
from taxobayes.callee import step
from taxobayes.core.kernels import kernel

@kernel
def twice(number):
    return step(step(number))

print(twice(0), "compiled" if "numba" in sys.modules else "loaded")
"""


class Sandbox:
    def __init__(self, folder):
        self.folder, self.cache = folder, folder / "cache"
        self.package = folder / "taxobayes"
        shutil.copytree(Path(core.__file__).parent, self.package / "core")
        (self.package / "__init__.py").touch()
        (self.package / "callee.py").write_text(CALLEE.format(1))
        (self.package / "caller.py").write_text(CALLER)

    def start(self, **variables):
        chosen = {"TAXOBAYES_CACHE_DIR": str(self.cache), "TMPDIR": str(self.folder)}
        inherited = {k: v for k, v in os.environ.items() if k not in ("HOME", "XDG_CACHE_HOME")}
        return subprocess.Popen(
            [sys.executable, "-B", "-m", "taxobayes.caller"],
            cwd=self.folder,
            env=inherited | chosen | variables,
            stdout=subprocess.PIPE,
            text=True,
        )

    def run(self, **variables):
        return self.start(**variables).communicate()[0].strip()


@pytest.fixture
def sandbox(tmp_path):
    return Sandbox(tmp_path)


def test_concurrent_first_runs_leave_one_good_file(sandbox):
    processes = [sandbox.start() for _ in range(4)]
    assert [process.communicate()[0].split()[0] for process in processes] == ["2"] * 4
    assert len(list(sandbox.cache.iterdir())) == 1
    assert sandbox.run() == "2 loaded"


def test_content_decides_and_modification_times_do_not(sandbox):
    assert sandbox.run() == "2 compiled"
    os.utime(sandbox.package / "caller.py", (0, 0))
    assert sandbox.run() == "2 loaded"
    (sandbox.package / "callee.py").write_text(CALLEE.format(5))
    assert sandbox.run() == "10 compiled"


def test_code_imported_before_an_upgrade_is_not_saved_as_the_new(sandbox):
    upgrade = f"open({str(sandbox.package / 'callee.py')!r}, 'w').write({CALLEE.format(5)!r})"
    (sandbox.package / "caller.py").write_text(CALLER.replace("print(", f"{upgrade}\nprint("))
    assert sandbox.run() == "2 compiled"
    assert sandbox.run() == "10 compiled"


def test_damaged_file_is_replaced(sandbox):
    sandbox.run()
    (stored,) = sandbox.cache.iterdir()
    stored.write_bytes(stored.read_bytes()[:-100])
    assert sandbox.run() == "2 compiled"
    assert sandbox.run() == "2 loaded"


def test_unusable_folder_falls_back_to_a_private_temporary_one(sandbox):
    sandbox.cache.write_text("a file is in the way")
    assert sandbox.run() == "2 compiled"
    assert sandbox.run() == "2 loaded"
    (sandbox.folder / f"taxobayes-{os.getuid()}").chmod(0o777)
    assert sandbox.run() == "2 compiled"


def test_portable_code_serves_only_a_cpu_that_it_is_best_for(sandbox):
    if Cpu("x86-64-v3") not in portable_cpus(own_cpu()):
        pytest.skip("needs a CPU with AVX2")
    assert sandbox.run(NUMBA_CPU_NAME="x86-64-v3", NUMBA_CPU_FEATURES="") == "2 compiled"
    assert sandbox.run() == "2 loaded"
    assert sandbox.run(NUMBA_CPU_FEATURES="+sse4.2") == "2 compiled"
    assert sandbox.run(NUMBA_CPU_NAME="generic") == "2 compiled"
    assert sandbox.run(NUMBA_CPU_FEATURES="+avx,-avx2") == "2 loaded"
