"""The command line under the limits, streams and arguments that a shell can give it."""

import functools
import os
import resource
import shutil

import pytest

from taxobayes import api
from taxobayes.core.errors import DatabaseError, InputError
from tests.world import results, taxobayes

LATIN_1 = os.fsdecode(b"caf\xe9")


def test_more_segments_than_the_soft_limit_of_open_files(world, world_db, tmp_path):
    # With no memory to merge in, each genome keeps a segment of its own.
    api.build(tmp_path / "db", world.table(), world.taxonomy, max_memory=1)
    assert api.Database(tmp_path / "db").info()["segments"] > 16
    limit = 16, resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    lowered = functools.partial(resource.setrlimit, resource.RLIMIT_NOFILE, limit)
    arguments = "classify", tmp_path / "db", world.reads, "--out", tmp_path / "got"
    assert taxobayes(*arguments, preexec_fn=lowered).returncode == 0
    api.Classifier(world_db).classify(world.reads, tmp_path / "expected")
    assert results(tmp_path / "got") == results(tmp_path / "expected")


def test_closed_streams(world, world_db, tmp_path):
    arguments = "classify", world_db, world.reads, "--out", tmp_path / "s"
    assert taxobayes(*arguments, preexec_fn=lambda: os.closerange(0, 3)).returncode == 0
    assert results(tmp_path / "s")["calls.tsv"].count("\n") == 600
    done = taxobayes("db", "log", world_db, preexec_fn=lambda: os.close(1))
    assert done.returncode == 1
    assert done.stderr == "taxobayes: standard output: cannot write: Bad file descriptor\n"


def test_arguments_that_are_not_utf_8(world_db, tmp_path):
    db = shutil.copytree(world_db, tmp_path / "db")
    api.Database(db).remove("s11-0", reason=LATIN_1)
    strict = os.environ | {"PYTHONIOENCODING": "utf-8:strict"}
    assert taxobayes("db", "log", db, env=strict).stdout.endswith("caf\\udce9\n")
    assert taxobayes("db", "list", db, LATIN_1).stderr.endswith("is not UTF-8 text\n")
    with pytest.raises(InputError, match="not UTF-8"):
        api.Database(db).retax(labels={"s11-1": f"d__Bacteria;g__X;s__X {LATIN_1}"})


def test_a_piece_tells_what_it_skipped(world, tmp_path):
    table = tmp_path / "genomes.tsv"
    table.write_text(f"id,path,taxid,label_status\na,{world.folder}/s11-0.fa,11,predicted\n")
    sources = "--genomes", table, "--taxonomy", world.taxonomy
    assert "skipped a:" in taxobayes("build", tmp_path / "db", *sources, "--shard=1/2").stdout


def test_no_impossible_number_of_shards_is_advised(world, world_db, tmp_path):
    with pytest.raises(DatabaseError, match=r"Raise --max-memory\.$"):
        api.Classifier(world_db, max_memory=8).classify(world.reads, tmp_path / "s")
