"""Every arrangement writes the bytes of the embedded run."""

import json

import pytest

from taxobayes import api
from taxobayes.methods import METHODS, method_named
from tests.rpc.harness import reads_in
from tests.world import results, taxobayes, write_fasta

CHANGED = {
    "mu": 0.2,
    "phi": -900.0,
    "theta": 4000.0,
    "details": True,
    "all_scores": True,
    "min_log_odds": 0.1,
    "min_words": 9,
    "per_read": True,
    "min_confidence": 0.6,
}


def files_of(prefix):
    """All but the two that hold the time."""
    kinds = {path.name.partition(".")[2] for path in prefix.parent.glob(f"{prefix.name}.*")}
    assert {"calls.tsv", "run.json", "evidence"} < kinds
    return results(prefix, kinds - {"run.json", "evidence"})


def rules_of(method):
    return [{}, {name: CHANGED[name] for name in method_named(method, {}).options}]


@pytest.mark.parametrize("shards", [1, 2, 5])
@pytest.mark.parametrize("method", METHODS)
def test_shard_processes(method, shards, serve, sharded, world, tmp_path):
    db = sharded(shards, method)
    front = serve.coordinator(db, serve.shards(db, *range(shards, 0, -1))).ready()
    sequences = [sequence for _, sequence in reads_in(world.reads)]
    for number, rule in enumerate(rules_of(method)):
        local = api.Classifier(sharded(1, method), **rule)
        local.classify(world.reads, tmp_path / f"local{number}")
        api.open_classifier(front.url, **rule).classify(world.reads, tmp_path / f"remote{number}")
        assert files_of(tmp_path / f"remote{number}") == files_of(tmp_path / f"local{number}")
        rule.pop("all_scores", None)
        with api.Client(front.address) as client:
            assert client.call(sequences, **rule) == local.call(sequences)


@pytest.mark.parametrize("shards", [1, 2, 5])
@pytest.mark.parametrize("method", METHODS)
def test_score_and_combine(method, shards, sharded, world, tmp_path):
    db, parts = sharded(shards, method), [tmp_path / f"part{it}" for it in range(shards)]
    for number, rule in enumerate(rules_of(method)):
        api.Classifier(sharded(1, method), **rule).classify(world.reads, tmp_path / f"a{number}")
        for shard, part in enumerate(parts, 1):
            api.score(db, world.reads, part, shard=shard, **rule)
        api.combine(db, parts[::-1], tmp_path / f"b{number}")
        assert files_of(tmp_path / f"b{number}") == files_of(tmp_path / f"a{number}")


def test_the_command_line_with_a_sheet(server, world, world_db, many_reads, tmp_path):
    reads = [(id, it.encode()) for id, it in reads_in(world.reads)]
    write_fasta(tmp_path / "r1.fa", dict(reads))
    write_fasta(tmp_path / "r2.fa", {id: it[::-1] for id, it in reads})
    (tmp_path / "empty.fa").touch()
    (tmp_path / "bad.fa").write_bytes(many_reads.read_bytes() + b">last\nAC1T\n")
    rows = ["mixed,r1.fa,r2.fa", f"mixed,{many_reads},", "bad,bad.fa,", "none,empty.fa,"]
    (tmp_path / "sheet.csv").write_text("\n".join(["sample,fastq_1,fastq_2", *rows]))
    local, remote = (
        taxobayes("classify", db, "--samples", "sheet.csv", "--out", out, cwd=tmp_path)
        for db, out in ((world_db, "local"), (server.url, "remote"))
    )
    assert remote.returncode == local.returncode == 1
    assert remote.stderr == local.stderr and "bad.fa" in remote.stderr
    names = [sorted(it.name for it in (tmp_path / out).iterdir()) for out in ("local", "remote")]
    assert names[0] == names[1]
    for sample in ("mixed", "none"):
        assert files_of(tmp_path / "remote" / sample) == files_of(tmp_path / "local" / sample)
        ours, theirs = (
            json.loads((tmp_path / out / f"{sample}.run.json").read_text())
            for out in ("local", "remote")
        )
        ours["database"]["location"], ours["times"] = server.url, theirs["times"]
        assert theirs == ours
