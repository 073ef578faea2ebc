"""Kills, full disks, damage and other writers never cost a version or give a wrong call."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from taxobayes import api
from taxobayes.core.errors import DatabaseError, InputError
from taxobayes.trainer import loading
from tests.world import COMMAND, results, taxobayes


@pytest.fixture
def db(world, tmp_path):
    """Two shards and two versions; the first holds a genome that the second lacks."""
    api.build(tmp_path / "db", world.table(list(world.labels)[::2]), world.taxonomy, shards=2)
    api.Database(tmp_path / "db").remove("s11-0")
    return tmp_path / "db"


def state(world, folder):
    classifier = api.Classifier(folder)
    classifier.classify(world.reads, folder.parent / "out")
    return classifier.version, results(folder.parent / "out")


def crashed(fault, folder, *command):
    driver = [
        sys.executable,
        "-m",
        "tests.trainer.crashing",
        fault,
        folder,
        *command,
        "--threads=1",
    ]
    done = subprocess.run(driver, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    return list(folder.glob("try-*"))


def files_of(folder):
    return {
        path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


@pytest.mark.parametrize("fault", ["kill", "full"])
@pytest.mark.parametrize(
    "command",
    [
        "add {db} --genomes TABLE",
        "db reshard {db} 3",
        "db prune {db}",
        "db retax {db} --label s11-2 31",
    ],
)
def test_a_failed_write_leaves_a_whole_version(world, db, fault, command):
    table = str(world.table(list(world.labels)[1::2]))
    tries = crashed(fault, db.parent, *(table if it == "TABLE" else it for it in command.split()))
    assert len(tries) > 15
    before, after = state(world, db), state(world, db.parent / "whole")
    for folder in tries:
        assert state(world, folder) in (before, after)
        api.Database(folder).compact()  # the next writer works, and sweeps up
        assert api.Database(folder).verify() == len(files_of(folder)) - 1  # all but the lock


@pytest.mark.parametrize("fault", ["kill", "full"])
def test_a_failed_build_goes_on_where_it_stopped(world, tmp_path, monkeypatch, fault):
    table = world.table()
    tries = crashed(
        fault,
        tmp_path,
        "build",
        "{db}",
        "--genomes",
        table.as_posix(),
        "--taxonomy",
        world.taxonomy.as_posix(),
    )
    expected, reads, read_genome = state(world, tmp_path / "whole"), [], loading.read_genome
    monkeypatch.setattr(loading, "_SMALL_BYTES", 0)
    monkeypatch.setattr(loading, "read_genome", lambda *it: reads.append(it) or read_genome(*it))
    counts = set()
    for folder in tries:
        if not (folder / "manifest.json").exists():
            reads.clear()
            api.build(folder, table, world.taxonomy)
            counts.add(len(reads))
        assert state(world, folder) == expected
    assert 0 in counts and counts - {0, len(world.labels)}


def test_writers_take_turns(world, db):
    new = list(world.labels)[1::2][:4]
    commands = [[*COMMAND, "add", db, "--genomes", world.table([id])] for id in new]
    writers = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for command in commands]
    assert [writer.wait() for writer in writers] == [0] * 4
    assert set(new) < {genome.id for genome in api.Database(db).genomes()}
    assert len(api.Database(db).log()) == 6


def test_a_reader_keeps_its_version_through_an_update_and_a_prune(world, db):
    expected, reader = state(world, db), api.Classifier(db)
    files = set(files_of(db / "objects"))
    api.Database(db).remove(clades="Alpha")
    api.Database(db).reshard(3)
    api.Database(db).prune()
    assert not [
        path for path in files & set(files_of(db / "objects")) if path.suffix != ".taxonomy"
    ]
    reader.classify(world.reads, db.parent / "late")
    assert (reader.version, results(db.parent / "late")) == expected


def test_damage_anywhere_is_refused_by_name(world, db):
    expected = state(world, db)
    for name, whole in files_of(db).items():
        places = range(0, len(whole), len(whole) // 12 + 1)
        flipped = [whole[:i] + bytes([whole[i] ^ 4]) + whole[i + 1 :] for i in places]
        for damaged in [*flipped, whole[:-1], whole[: len(whole) // 2], b"", None] if whole else []:
            (db / name).unlink() if damaged is None else (db / name).write_bytes(damaged)
            named = "no database here" if damaged is None and name.suffix == ".json" else name.name
            with pytest.raises(DatabaseError, match=named):
                api.Database(db).verify()
            try:
                assert state(world, db) == expected  # the damage is where this run does not look
            except DatabaseError as error:
                assert named in str(error)
        (db / name).write_bytes(whole)


def test_a_newer_format_is_refused(db):
    (db / "manifest.json").write_text(json.dumps({"format": 99}))
    done = taxobayes("db", "info", db)
    assert done.returncode == 1
    assert "manifest.json: is in database format 99" in done.stderr


def test_bad_genomes_change_nothing_and_are_all_listed(world, db, tmp_path):
    shutil.copy(world.folder / "s12-0.fa", tmp_path / "good.fa")
    (tmp_path / "empty.fa").touch()
    (tmp_path / "gaps.fa").write_text(">x\n" + "N" * 100)
    (tmp_path / "cut.fa.gz").write_bytes(b"\x1f\x8b\x08\0\0\0\0\0\0\3KL")
    rows = [
        "good.fa\t12",
        "empty.fa\t12",
        "gaps.fa\t12",
        "cut.fa.gz\t12",
        "absent.fa\t12",
        "good.fa\t999",
        "good.fa\t10",
    ]
    table = tmp_path / "new.tsv"
    table.write_text("id\tpath\ttaxid\n" + "".join(f"g{i}\t{row}\n" for i, row in enumerate(rows)))
    before = files_of(db)
    with pytest.raises(InputError, match=r"^6 problems") as error:
        api.Database(db).add(table)
    assert all(f"new.tsv row {row}:" in str(error.value) for row in range(3, 9))
    assert files_of(db) == before
    with pytest.raises(InputError):
        api.build(tmp_path / "new", table, world.taxonomy)
    assert not (tmp_path / "new").exists()


def test_build_overwrites_nothing(world, db, tmp_path):
    with pytest.raises(DatabaseError, match="already holds a database"):
        api.build(db, world.table(), world.taxonomy)
    (tmp_path / "mine" / "objects").mkdir(parents=True)
    with pytest.raises(DatabaseError, match="holds other files"):
        api.build(tmp_path / "mine", world.table(), world.taxonomy)


@pytest.mark.parametrize("linked", ["manifest.json", "objects"])
def test_an_update_does_not_reach_through_links(world, db, tmp_path, linked):
    staged, before = shutil.copytree(db, tmp_path / "staged"), files_of(db)
    (staged / linked).rename(tmp_path / "aside")
    (staged / linked).symlink_to(db / linked)
    with pytest.raises(DatabaseError, match="is a link into"):
        api.Database(staged).prune()
    api.Database(staged).add(world.table(["s11-1"]), out=tmp_path / "new")
    assert api.Database(tmp_path / "new").verify()
    assert files_of(db) == before


def test_a_linked_folder_and_objects_on_another_disk_can_be_updated(db, tmp_path):
    (db / "objects").symlink_to((db / "objects").rename(tmp_path / "disk"))
    (tmp_path / "link").symlink_to(db)
    assert api.Database(tmp_path / "link").prune() == [1]
    assert api.Database(db).verify()


def test_what_cannot_be_swept_does_not_fail_an_update(db):
    (db / "objects" / "@eaDir").mkdir()
    assert api.Database(db).prune() == [1]


def test_a_build_takes_the_root_of_a_new_disk(world, tmp_path):
    (tmp_path / "lost+found").mkdir()
    assert api.build(tmp_path, world.table(["s11-0"]), world.taxonomy).genomes == 1
