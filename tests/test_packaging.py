"""Installed copies run the demo away from the checkout.

The environments borrow their dependencies from the one that runs the tests, so nothing is
downloaded. The kernels are compiled once, in `first_runs`, and the other runs share that cache.
"""

import os
import shutil
import site
import subprocess
import sys
import sysconfig
import venv
from collections import Counter
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[1]
SOURCES = ("pyproject.toml", "README.md", "LICENSE", ".gitignore")
REPORTS = ("demo.calls.tsv", "demo.kreport.txt", "demo.abundance.tsv")
ABSENT_SPECIES = "666"
# Root ignores file modes until it gives up its capabilities.
OBEYING_MODES = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.getuid() == 0 else []


def environment_without(*names):
    return {name: value for name, value in os.environ.items() if name not in names}


def run(*command, cwd=None):
    subprocess.run(command, cwd=cwd, env=environment_without("PYTHONPATH"), check=True)


def install(requirement, folder):
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    pip = (sys.executable, "-m", "pip", "--python", folder / "bin" / "python", "install")
    run(*pip, "--no-index", "--no-deps", "--no-build-isolation", "--ignore-installed", requirement)
    assert (packages / "taxobayes" / "py.typed").exists()
    return folder


def start_demo(installed, folder, temporary):
    """Starts the demo for a user whose home folder does not exist."""
    folder.mkdir(exist_ok=True)
    variables = environment_without("PYTHONPATH", "TAXOBAYES_CACHE_DIR", "XDG_CACHE_HOME")
    variables |= {"HOME": str(installed / "no-home"), "TMPDIR": str(temporary)}
    command = [*OBEYING_MODES, installed / "bin" / "taxobayes", "demo"]
    return subprocess.Popen(command, cwd=folder, env=variables)


def reports(folder):
    assert (folder / "taxobayes-demo" / "demo.run.json").exists()
    return {name: (folder / "taxobayes-demo" / name).read_text() for name in REPORTS}


def cached_files(temporary):
    return {path.name: path.stat().st_mtime_ns for path in temporary.glob("taxobayes-*/*")}


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree's package, committed to a repository of its own."""
    folder = tmp_path_factory.mktemp("repository")
    shutil.copytree(CHECKOUT / "services", folder / "services")
    for name in SOURCES:
        shutil.copy(CHECKOUT / name, folder)
    settings = ("-c", "user.name=test", "-c", "user.email=test@example.org")
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "Snapshot"]):
        run("git", *settings, *step, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def read_only_wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=repository)
    (wheel,) = folder.glob("*.whl")
    installed = install(wheel, folder / "environment")
    run("chmod", "-R", "a-w", installed)
    yield installed
    run("chmod", "-R", "u+w", installed)


@pytest.fixture(scope="module")
def temporary(tmp_path_factory):
    return tmp_path_factory.mktemp("temporary")


@pytest.fixture(scope="module")
def first_runs(read_only_wheel, temporary, tmp_path_factory):
    """The reports of two runs that start together with nothing compiled."""
    folders = [tmp_path_factory.mktemp("run") for _ in range(2)]
    processes = [start_demo(read_only_wheel, folder, temporary) for folder in folders]
    assert [process.wait() for process in processes] == [0, 0]
    return [reports(folder) for folder in folders]


def test_read_only_wheel_without_a_home_names_the_sources(read_only_wheel, first_runs):
    rows = [line.split("\t") for line in first_runs[0]["demo.calls.tsv"].splitlines()]
    calls = Counter((row[1].split(":")[1], row[2]) for row in rows)
    totals = Counter(source for source, _ in calls.elements())
    assert totals.total() == 2000
    for source, total in totals.items():
        assert calls[source, "0" if source == ABSENT_SPECIES else source] >= 0.9 * total
    assert not (read_only_wheel / "no-home").exists()


def test_concurrent_first_runs_leave_a_whole_cache(
    read_only_wheel, first_runs, temporary, tmp_path
):
    compiled = cached_files(temporary)
    assert compiled
    assert start_demo(read_only_wheel, tmp_path, temporary).wait() == 0
    assert cached_files(temporary) == compiled
    assert reports(tmp_path) == first_runs[0] == first_runs[1]


def test_install_from_a_git_url(repository, first_runs, temporary, tmp_path):
    installed = install(f"git+{repository.as_uri()}", tmp_path / "environment")
    assert start_demo(installed, tmp_path / "run", temporary).wait() == 0
    assert reports(tmp_path / "run") == first_runs[0]
