"""The image under Podman and Apptainer, as clusters run it: locked down, and as a stranger."""

import platform
import shutil

import pytest

from taxobayes.methods import METHODS
from tests.deploy.containers.hosts import run
from tests.kernels import name_of, outer_kernels
from tests.world import results, taxobayes

USER = 54321
# The image's own cache is read-only, so whatever has to be compiled is saved here.
SPILL = "XDG_CACHE_HOME=/data/compiled"
x86_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="is about x86-64 CPUs")


@pytest.fixture
def data(tmp_path):
    shutil.chown(tmp_path, USER)
    return tmp_path


@pytest.fixture
def in_podman(podman, image, data):
    def start(*command, flags=(), **options):
        locked = ["--read-only", "--read-only-tmpfs=false", "--cap-drop=all", "--network=none"]
        stranger = [f"--user={USER}:{USER}", "--passwd=false", "--env=HOME=/nonexistent"]
        mounts = [f"--volume={data}:/data", f"--env={SPILL}"]
        every = [*locked, *stranger, *mounts, *flags]
        return run(podman, "run", "--rm", *every, image, *command, **options)

    return start


@pytest.fixture
def in_apptainer(tool, sif, data):
    def start(*command, verb="exec", **options):
        stranger = ["--no-privs", f"--security=uid:{USER},gid:{USER}", "--no-home"]
        mounts = [f"--bind={data}:/data", "--pwd=/data", f"--env={SPILL}"]
        return run(tool("apptainer"), verb, *stranger, *mounts, sif, *command, **options)

    return start


@pytest.fixture(params=["in_podman", "in_apptainer"])
def inside(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def demo_results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    taxobayes("demo", folder, check=True)
    return results(folder / "demo")


def compiled(data):
    return sorted(path.name for path in data.glob("compiled/*/*"))


def test_the_default_user_is_not_root(podman, image):
    assert run(podman, "run", "--rm", "--network=none", image, "id", "-u").stdout == "10001\n"


def test_demo_runs_locked_down_and_compiles_nothing(inside, data, demo_results):
    script = 'id -u; test ! -w /opt/taxobayes/kernels && test ! -w "$HOME" && taxobayes demo'
    assert inside("bash", "-c", script).stdout.startswith(f"{USER}\n")
    assert results(data / "taxobayes-demo/demo") == demo_results
    assert compiled(data) == []


def test_compiling_would_be_noticed(inside, data):
    program = (
        "from taxobayes.taxonomy.strings import Strings, np; Strings.of(['a']).take(np.arange(1))"
    )
    inside("env", "TAXOBAYES_CACHE_DIR=", "/opt/taxobayes/bin/python", "-c", program)
    assert compiled(data)


def test_nextflow_finds_its_tools_on_a_plain_path(inside):
    done = inside("env", "PATH=/usr/local/bin:/usr/bin:/bin", "bash", "-c", "ps && taxobayes -h")
    assert "PID" in done.stdout and "classify" in done.stdout


def test_the_hosts_python_path_is_ignored(in_apptainer, data, monkeypatch):
    (data / "click.py").write_text("raise SystemExit('the wrong library')")
    monkeypatch.setenv("PYTHONPATH", "/data")
    assert in_apptainer("printenv", "PYTHONPATH").stdout == "/data\n"
    assert in_apptainer("--version", verb="run").stdout.startswith("taxobayes ")


def test_every_kernel_is_in_the_image(in_podman):
    files = in_podman("ls", "/opt/taxobayes/kernels").stdout.split()
    assert {name.partition("-")[0] for name in files} >= set(map(name_of, outer_kernels()))


@pytest.mark.parametrize("method", METHODS)
def test_other_inputs_than_the_rehearsed_compile_nothing(in_podman, world, data, method):
    script = f"""
        taxobayes build db --genomes /world/{world.table().name} --taxonomy /world/taxonomy \\
            --method {method} --shards 3 --threads 2
        taxobayes classify db /world/reads.fa --details --out all
        taxobayes remove db --clade Gamma
        taxobayes classify db@1 /world/reads.fa --threads 1 --out old
        touch empty.fq; taxobayes classify db empty.fq --out none
        taxobayes report all --format all --rank genus --out report
        taxobayes merge all none --mixed-databases --out merged
    """
    shutil.copytree(world.folder, data / "world")
    (data / "world").chmod(0o755)
    in_podman("bash", "-ec", script, flags=[f"--volume={data}/world:/world:ro"])
    assert results(data / "old") == results(data / "all")
    assert compiled(data) == []


@x86_only
@pytest.mark.parametrize("cpu", ["Westmere", "Haswell"])
def test_older_cpus_find_their_kernels(tool, in_podman, data, demo_results, cpu):
    """The emulator kills a process that uses an instruction which the CPU lacks, such as AVX2."""
    emulator = f"--volume={tool('qemu-x86_64-static')}:/usr/local/bin/qemu:ro"
    python = ["/opt/taxobayes/bin/python", "-m", "taxobayes"]
    in_podman("qemu", "-cpu", cpu, *python, "demo", flags=[emulator])
    assert results(data / "taxobayes-demo/demo") == demo_results
    assert compiled(data) == []
