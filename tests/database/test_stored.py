"""Databases that earlier formats stored still open, whole.

Each archive holds a small generated world and, for each method, a database of it in two shards
with three versions: a build without s31, the addition of the rest, and the removal of s11-0.
An archive is never changed. For a new format, add one: python -m tests.database.test_stored
"""

import tarfile
import tempfile
from pathlib import Path

import pytest

from taxobayes import api
from taxobayes.database.manifest import FORMAT
from taxobayes.methods import METHODS
from tests.world import World, results

HERE = Path(__file__).parent


@pytest.fixture(scope="module", params=range(1, FORMAT + 1))
def stored(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    with tarfile.open(HERE / f"format{request.param}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


def answers(database, folder):
    classifier = api.Classifier(database)
    classifier.classify(folder / "reads.fa", folder / "out")
    return classifier.version, results(folder / "out")


def test_stored_databases_answer_as_new_ones_and_take_updates(stored):
    methods = [path.parent.name for path in stored.glob("*/manifest.json")]
    assert len(methods) >= 4
    for method in methods:
        old, fresh = api.Database(stored / method), stored / "fresh" / method
        api.build(fresh, stored / "genomes2.tsv", stored / "taxonomy", method=method)
        assert old.verify() and len(old.log()) == 3
        assert answers(f"{old.folder}@2", stored) == answers(fresh, stored)
        assert old.add(stored / "genomes2.tsv").diff.added == ["s11-0"]
        old.reshard(1)
        assert answers(old.folder, stored) == answers(fresh, stored)


def write_archive(folder):
    world = World(folder, length=600, reads=100)
    first, whole = world.table([id for id in world.labels if id < "s31"]), world.table()
    for method in METHODS:
        api.build(folder / method, first, world.taxonomy, method=method, shards=2)
        api.Database(folder / method).add(whole)
        api.Database(folder / method).remove("s11-0")
    with tarfile.open(HERE / f"format{FORMAT}.tar.xz", "x:xz") as archive:
        archive.add(folder, ".")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_archive(Path(scratch))
