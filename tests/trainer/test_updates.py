"""Each database command, as users call it."""

import json
import shutil

import pytest

from taxobayes import api
from taxobayes.cli import run
from taxobayes.core.errors import DatabaseError, InputError, UsageError
from taxobayes.database.segment import SegmentEntry
from taxobayes.taxonomy.taxdump import read_taxdump
from taxobayes.trainer import compaction, indexing, loading
from tests.world import results, rows_of, write_fasta

FIRST = ["s11-0", "s11-1", "s12-0", "s21-0"]


@pytest.fixture
def db(world, tmp_path):
    api.build(tmp_path / "db", world.table(FIRST), world.taxonomy)
    return tmp_path / "db"


@pytest.fixture
def command(capsys):
    def command(*arguments, status=0):
        capsys.readouterr()
        assert run(list(map(str, arguments))) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return command


def table_of(folder, *rows, header="id\tpath\ttaxid"):
    (folder / "new.tsv").write_text("\n".join([header, *("\t".join(map(str, it)) for it in rows)]))
    return folder / "new.tsv"


def answers(world, db, **options):
    classifier = api.Classifier(db, **options)
    classifier.classify(world.reads, f"{db}-out")
    return classifier.version, results(f"{db}-out")


def test_add_tells_what_it_did(world, db, command):
    lines = command("add", db, "--genomes", world.table(["s11-0", "s31-0"])).splitlines()
    assert lines == [
        "added s31-0",
        "skipped s11-0: is already in the database",
        "1 added, 1 skipped, 0 removed",
        f"version {api.Database(db).info()['version']} (number 2), 5 genomes",
    ]


def test_adding_the_same_again_makes_no_version(world, db):
    assert api.Database(db).add(world.table(FIRST), world.taxonomy).number == 1


def test_a_known_id_changes_only_with_replace(world, db, tmp_path):
    table = table_of(
        tmp_path, ("s11-0", world.folder / "s11-2.fa", 11), ("s12-0", world.folder / "s12-0.fa", 13)
    )
    with pytest.raises(InputError, match=r"(?s)s11-0 .* other sequence.*s12-0 .* another species"):
        api.Database(db).add(table)
    diff = api.Database(db).add(table, replace=True).diff
    assert diff.replaced == ["s11-0"]
    assert [(id, old.taxid, new.taxid) for id, old, new in diff.relabelled] == [("s12-0", 12, 13)]


def test_the_same_sequence_under_another_id_is_reported(world, db, tmp_path):
    dna = world.dna["s11-0"].lower()
    write_fasta(tmp_path / "copy.fa", {"other header": dna[:70] + b"\n" + dna[70:]})
    table = table_of(tmp_path, ("copy", "copy.fa", 11))
    skipping = api.Database(db).add(table, skip_duplicates=True)
    assert (skipping.number, skipping.skipped) == (1, [("copy", "has the same sequence as s11-0")])
    assert api.Database(db).add(table).duplicates == [("copy", "s11-0")]


def test_provenance_is_kept_and_predicted_labels_are_left_out(world, db, tmp_path, command):
    rows = [
        ("a", world.folder / "s31-0.fa", 31, "GenBank", "2021-03-04", "verified"),
        ("b", world.folder / "s31-1.fa", 31, "=MAG", "", "predicted"),
    ]
    table = table_of(tmp_path, *rows, header="id\tpath\ttaxid\tsource\treleased\tlabel_status")
    assert "skipped b: its label is predicted" in command("add", db, "--genomes", table)
    command("add", db, "--genomes", table, "--include-predicted")
    listed = [line.split("\t")[5:] for line in command("db", "list", db, "gamma").splitlines()[1:]]
    assert listed == [["GenBank", "2021-03-04", "verified"], ["'=MAG", "", "predicted"]]


def test_add_out_leaves_the_database_untouched(world, world_db, db, tmp_path):
    before = (db / "manifest.json").read_bytes()
    api.Database(db).add(world.table(), out=tmp_path / "next")
    assert (db / "manifest.json").read_bytes() == before
    shutil.rmtree(db)
    assert answers(world, tmp_path / "next") == answers(world, world_db)


def test_remove_log_diff_and_rollback(world, db, command):
    first = answers(world, db)
    assert "2 removed" in command("remove", db, "--clade", "alpha SP11", "--reason", "contaminated")
    assert "no genome of 11" in command("db", "list", db, "11", status=1)
    assert command("db", "log", db).splitlines()[2].split("\t")[3:] == [
        "remove",
        "2",
        "kept",
        "",
        "contaminated",
    ]
    assert command("db", "diff", db).split()[4:] == ["removed", "s11-0", "removed", "s11-1"]
    assert answers(world, f"{db}@{first[0][:8]}") == first != answers(world, db)
    command("db", "rollback", db, "1")
    assert answers(world, db) == first


def test_removing_what_is_not_there_removes_nothing(db, command):
    assert "no genome 'typo'" in command("remove", db, "s11-0", "typo", status=1)
    assert api.Database(db).info()["genomes"] == 4


def test_a_strain_is_a_clade(world, db):
    api.Database(db).retax(labels={"s11-1": 111})
    assert api.Database(db).remove(clades=111).diff.removed == ["s11-1"]


def test_an_emptied_database_classifies_nothing(world, db):
    api.Database(db).remove(FIRST)
    api.Database(db).prune()
    assert api.Classifier(db).classify(world.reads, db.parent / "out").classified == 0


def test_prune_spares_tagged_versions_and_frees_space(world, db):
    database = api.Database(db)
    database.tag("paper")
    first = answers(world, db)
    database.add(world.table())
    database.remove(clades=["Beta", "Gamma"])
    keys = database.info()["keys"]
    assert database.prune() == [2]
    assert database.info()["keys"] < keys
    assert answers(world, f"{db}@paper") == first
    with pytest.raises(DatabaseError, match="was pruned"):
        api.Classifier(f"{db}@2")
    with pytest.raises(InputError, match="names another version"):
        database.tag("paper")
    with pytest.raises(UsageError, match="cannot be a tag"):
        database.tag("2")


def test_exported_taxonomy_builds_the_same_version(world, db, tmp_path, command):
    command("db", "export", db, "--out", tmp_path / "dump")
    assert read_taxdump(tmp_path / "dump").current(31) is None
    assert "would be lost" in command("db", "export", db, "--out", tmp_path / "dump", status=2)
    again = api.build(tmp_path / "again", world.table(FIRST), tmp_path / "dump")
    assert again.version == json.loads(command("db", "info", db, "--json"))["version"]


def test_retax_names_the_genomes_that_the_new_taxonomy_lacks(world, world_db, db, tmp_path):
    api.Database(db).export_taxonomy(tmp_path / "small")
    shutil.copytree(world_db, tmp_path / "all")
    with pytest.raises(InputError, match=r"(?s)9 problems.*genome s31-2"):
        api.Database(tmp_path / "all").retax(tmp_path / "small")


def test_many_small_updates_leave_one_segment(world, db):
    for id in world.labels:
        api.Database(db).add(world.table([id]))
    assert api.Database(db).info()["segments"] == 1


def test_an_update_joins_its_own_batches_and_spares_a_large_segment(world, db, monkeypatch):
    monkeypatch.setattr(compaction, "SMALL_BYTES", 0)
    monkeypatch.setattr(compaction, "RATIO", 0)
    monkeypatch.setattr(indexing, "MOST_BATCH_BYTES", 40_000)
    (large,) = db.glob("objects/*.segment")
    api.Database(db).add(world.table())
    assert large.exists() and api.Database(db).info()["segments"] == 2


@pytest.mark.parametrize(
    ("megabytes", "new", "due"),
    [([90], 1, 1), ([800], 49, 0), ([800], 50, 1), ([20, 800], 30, 2), ([4000], 999, 0)],
)
def test_a_segment_that_is_quick_to_merge_is_merged_sooner(megabytes, new, due):
    entries = [SegmentEntry("", 0, size << 20, "") for size in megabytes]
    assert compaction._due(entries, new << 20) == due


def test_pieces_equal_a_whole_build(world, world_db, tmp_path, command):
    source = ["--genomes", world.table(), "--taxonomy", world.taxonomy]
    command("build", tmp_path / "db", *source, "--shard", "1/3")
    command("build", tmp_path / "db", *source, "--shard", "3/3")
    assert "db finalise" in command("db", "info", tmp_path / "db", status=1)
    assert "not built: 2/3" in command("db", "finalise", tmp_path / "db", status=1)
    command("build", tmp_path / "odd", *source, "--shard", "2/3", "--k", "19")
    assert "different references" in command(
        "db", "finalise", tmp_path / "db", tmp_path / "odd", status=1
    )
    command("build", tmp_path / "other", *source, "--shard", "2/3")
    command("db", "finalise", tmp_path / "db", tmp_path / "other")
    assert answers(world, tmp_path / "db") == answers(world, world_db)
    assert all(api.Database(tmp_path / "db").info()["shard_bytes"])


def test_a_genome_larger_than_a_batch_is_indexed_in_parts(world, tmp_path, monkeypatch):
    write_fasta(tmp_path / "host.fa", {id: dna for id, dna in world.dna.items() if id < "s3"})
    table = table_of(tmp_path, ("host", "host.fa", 11), ("other", world.folder / "s31-0.fa", 31))
    api.build(tmp_path / "roomy", table, world.taxonomy)
    read_genome = loading.read_genome
    monkeypatch.setattr(loading, "_SMALL_BYTES", 0)
    monkeypatch.setattr(loading, "read_genome", lambda *where: read_genome(*where, 10_000))
    api.build(tmp_path / "tight", table, world.taxonomy, max_memory="200K")
    assert api.Database(tmp_path / "tight").info()["segments"] > 1
    assert answers(world, tmp_path / "tight") == answers(world, tmp_path / "roomy")


@pytest.mark.parametrize("shards", [2, 9])
def test_shards_change_no_byte(world, world_db, tmp_path, shards):
    api.build(tmp_path / "db", world.table(), world.taxonomy, shards=shards)
    assert answers(world, tmp_path / "db", threads=3) == answers(world, world_db, threads=1)


def test_shards_take_turns_when_they_do_not_fit(world, world_db, tmp_path):
    api.build(tmp_path / "db", world.table(), world.taxonomy, shards=4)
    stages = set()
    limit = 2 * max(api.Database(tmp_path / "db").info()["shard_bytes"])
    tight = answers(
        world, tmp_path / "db", max_memory=limit, progress=lambda stage, *_: stages.add(stage)
    )
    assert "Scoring shard by shard" in stages
    assert tight == answers(world, world_db)
    assert len(rows_of(tmp_path / "db-out.calls.tsv")) == 600
    with pytest.raises(DatabaseError, match="db reshard"):
        answers(world, tmp_path / "db", max_memory=1000)
