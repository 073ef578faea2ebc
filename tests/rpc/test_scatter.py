"""What `combine` accepts, and what it refuses."""

import shutil

import pytest

from taxobayes import api
from taxobayes.core.errors import InputError, UsageError
from tests.world import results, taxobayes


@pytest.fixture(scope="module")
def db(sharded):
    return sharded(2)


@pytest.fixture(scope="module")
def scored(db, world, tmp_path_factory):
    """Scores reads against both shards, or against those named."""

    def score(reads=world.reads, shards=(1, 2), db=db, **options):
        folder = tmp_path_factory.mktemp("scored")
        for shard in shards:
            api.score(db, reads, folder / f"part{shard}", shard=shard, **options)
        return sorted(folder.iterdir())

    return score


@pytest.fixture
def refuses(db, tmp_path):
    def check(files, words):
        with pytest.raises(InputError, match=words):
            api.combine(db, files, tmp_path / "out" / "sample")
        assert not list(tmp_path.glob("out/*"))

    return check


def test_several_runs_make_one_sample(db, scored, world, many_reads, tmp_path):
    runs = [many_reads, tmp_path / "empty1.fa", world.reads, tmp_path / "empty2.fa"]
    for empty in runs[1::2]:
        empty.touch()
    (tmp_path / "sheet.tsv").write_text("sample\treads\n" + "".join(f"s\t{it}\n" for it in runs))
    api.Classifier(db).classify_samples(tmp_path / "sheet.tsv", tmp_path)
    by_shard = zip(*map(scored, runs), strict=True)
    api.combine(db, [file for files in by_shard for file in files], tmp_path / "listed")
    numbered = [file for n, it in enumerate(runs, 1) for file in scored(it, run=(n, 4))]
    api.combine(db, numbered[::-1], tmp_path / "numbered")
    assert results(tmp_path / "listed") == results(tmp_path / "numbered") == results(tmp_path / "s")


def test_the_commands_with_pairs(db, world, tmp_path):
    reads = [world.reads, "--mates", shutil.copy(world.reads, tmp_path / "mates.fa")]
    later = ["--per-read", "--min-confidence", "0.9"]
    for command in (
        ["classify", db, *reads, "--out", "a", "--mu", "0.3", *later],
        *(["score", db, *reads, "--shard", it, "--out", it, "--mu", "0.3"] for it in "12"),
        ["combine", db, "2", "1", "--out", "b", *later],
    ):
        run = taxobayes(*command, cwd=tmp_path)
        assert run.returncode == 0, run.stderr
    assert results(tmp_path / "b") == results(tmp_path / "a")


def test_a_missing_or_doubled_piece(scored, refuses):
    first, second = scored()
    refuses([first], "shard 2 of 2 is missing")
    refuses([first, second, second], "shard 2 of 2 is given more than once")
    refuses([first, second, *scored()], "shard 1 of 2 is given more than once")
    refuses(scored(run=(2, 2)), "no file has run 1 of 2")
    refuses([*scored(run=(1, 1)), first, second], "differ in the M")


def test_pieces_of_different_reads(scored, refuses, world, tmp_path):
    other = tmp_path / "reads.fa"
    other.write_bytes(world.reads.read_bytes().replace(b"A", b"C", 1))
    refuses([*scored(shards=[1]), *scored(other, shards=[2])], "shard 2 of 2 is missing")
    numbered = [*scored(shards=[1], run=(1, 1)), *scored(other, shards=[2], run=(1, 1))]
    refuses(numbered, "not all scores of the same reads")


def test_mixed_versions_layouts_and_rules(db, scored, sharded, refuses, tmp_path):
    first, newer = scored(shards=[1]), shutil.copytree(db, tmp_path / "newer")
    version = api.Database(newer).remove("s11-0").version
    refuses([*first, *scored(shards=[2], db=newer)], f"shard 2 is of version {version}")
    refuses([*first, *scored(shards=[2], db=sharded(5))], "shard 2 is of version .* in layout")
    refuses([*first, *scored(shards=[2], mu=0.5)], "scored with other options")


def test_a_version_outlasts_updates_between_the_jobs(db, scored, world, tmp_path):
    folder = shutil.copytree(db, tmp_path / "db")
    first = scored(shards=[1], db=f"{folder}@1")
    (tmp_path / "new.fa").write_bytes(b">new\n" + world.dna["s11-0"][::-1])
    (tmp_path / "new.tsv").write_text("id\tpath\ttaxid\nnew\tnew.fa\t11\n")
    api.Database(folder).add(tmp_path / "new.tsv")
    second = scored(shards=[2], db=f"{folder}@1")
    api.Database(folder).compact()
    api.combine(f"{folder}@1", [*first, *second], tmp_path / "gathered")
    api.Classifier(db).classify(world.reads, tmp_path / "whole")
    assert results(tmp_path / "gathered") == results(tmp_path / "whole")


def test_a_truncated_or_damaged_piece(scored, refuses, world):
    first, second = scored()
    whole = second.read_bytes()
    for size in {*range(0, len(whole), 997), *range(60), *range(len(whole) - 200, len(whole))}:
        second.write_bytes(whole[:size])
        refuses([first, second], "part2: is truncated or damaged")
    for at in {*range(30, len(whole), 997), *range(len(whole) - 200, len(whole))}:
        second.write_bytes(whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :])
        refuses([first, second], "part2: is truncated or damaged")
    refuses([first, world.reads], "is not a file that `taxobayes score` wrote")


def test_score_leaves_nothing_when_it_fails(db, world, many_reads, tmp_path):
    for shard in (0, 3):
        with pytest.raises(UsageError, match=f"has shards 1 to 2, not {shard}"):
            api.score(db, world.reads, tmp_path / "part", shard=shard)
    bad = tmp_path / "bad.fa"
    bad.write_bytes(many_reads.read_bytes() + b">last\nAC1T\n")
    with pytest.raises(InputError, match=r"bad\.fa"):
        api.score(db, bad, tmp_path / "part", shard=1)
    with pytest.raises(UsageError, match="overwrite"):
        api.score(db, bad, bad, shard=1)
    assert list(tmp_path.iterdir()) == [bad]
