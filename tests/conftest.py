import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from taxobayes import api
from tests.markers import Markers
from tests.study import Study
from tests.world import World

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real data, which is kept outside the repository."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("TAXOBAYES_TEST_DATA", default))
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{folder} is absent")
    return folder


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    return World(tmp_path_factory.mktemp("world"))


@pytest.fixture(scope="session")
def world_db(world):
    """A database of the whole world, with the default method. Tests must not change it."""
    api.build(world.folder / "db", world.table(), world.taxonomy)
    return world.folder / "db"


@pytest.fixture(scope="session")
def markers(tmp_path_factory):
    return Markers(tmp_path_factory.mktemp("markers"))


@pytest.fixture(scope="session")
def markers_db(markers):
    """An rdp database of all the markers. Tests must not change it."""
    return markers.build("db")


@pytest.fixture(scope="session")
def study(tmp_path_factory, world):
    return Study(tmp_path_factory.mktemp("study"), world)
