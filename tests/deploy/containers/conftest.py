"""The images are built from this checkout, unless TAXOBAYES_TEST_IMAGE and _SIF name others."""

import os
from pathlib import Path

import pytest

from taxobayes import __version__, api
from tests.deploy.containers.hosts import CONTAINERS, REPOSITORY, Host, run
from tests.world import results

BASE = "taxobayes-test-base:bookworm"


@pytest.fixture(scope="session")
def podman(tool):
    """Namespaces, mounts and other users' ids all need root."""
    if os.geteuid():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("these tests need root")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CONTAINERS_CONF", str(Path(__file__).with_name("containers.conf")))
        yield tool("podman")


@pytest.fixture(scope="session")
def image(tool, podman, tmp_path_factory):
    if given := os.environ.get("TAXOBAYES_TEST_IMAGE"):
        return given
    # The base comes from Debian's packages, so that the tests need no image registry.
    if run(podman, "image", "exists", BASE, check=False).returncode:
        archive = tmp_path_factory.mktemp("base") / "base.tar"
        run(tool("mmdebstrap"), "--variant=apt", "bookworm", archive)
        run(podman, "import", archive, BASE)
        archive.unlink()
    name = f"taxobayes:{__version__}"
    flags = ["--format=docker", "--pull-never", "--network=host", f"--build-arg=BASE_IMAGE={BASE}"]
    if bundle := os.environ.get("PIP_CERT"):
        flags.append(f"--secret=id=ca,src={bundle}")
    flags += [f"--file={CONTAINERS}/Dockerfile", f"--tag={name}"]
    run(podman, "build", *flags, REPOSITORY, timeout=3600)
    return name


@pytest.fixture(scope="session")
def sif(tool, podman, image, tmp_path_factory):
    if given := os.environ.get("TAXOBAYES_TEST_SIF"):
        return Path(given)
    folder = tmp_path_factory.mktemp("sif")
    run(podman, "save", "--output=taxobayes.tar", image, cwd=folder)
    flags = ("--disable-cache", "--mksquashfs-args=-noI -noD -noF")
    build = ["build", *flags, "taxobayes.sif", CONTAINERS / "taxobayes.def"]
    run(tool("apptainer"), *build, cwd=folder)
    (folder / "taxobayes.tar").unlink()
    return folder / "taxobayes.sif"


@pytest.fixture
def host(podman, tmp_path):
    with Host(tmp_path) as made:
        yield made


@pytest.fixture(scope="session")
def expected(world, world_db):
    """What the whole world's database gives for its reads, outside any container."""
    api.Classifier(world_db).classify(world.reads, world.folder / "native")
    return results(world.folder / "native")
