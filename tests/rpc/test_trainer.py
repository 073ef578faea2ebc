"""Changes over gRPC, and how running services take them up."""

import gzip
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from taxobayes import api
from taxobayes.core.errors import InputError, UsageError
from taxobayes.database.snapshot import Snapshot
from taxobayes.rpc.security import Credentials
from taxobayes.rpc.transport import bearer
from taxobayes.rpc.v1 import coordinator_pb2
from taxobayes.rpc.v1 import trainer_pb2 as pb
from taxobayes.rpc.v1.coordinator_pb2_grpc import CoordinatorServiceStub
from taxobayes.rpc.v1.trainer_pb2_grpc import TrainerServiceStub
from taxobayes.shard.shelf import MOST_VERSIONS
from tests.rpc.harness import WRITE_TOKEN, Conversation, channel_to, reads_in, refused
from tests.waiting import eventually
from tests.world import taxobayes, write_fasta

WRITER = {"TAXOBAYES_WRITE_TOKEN": WRITE_TOKEN}
CREDENTIALS = Credentials(write_token=WRITE_TOKEN)


@pytest.fixture
def db(world, tmp_path):
    """Two shards, without the genus Gamma."""
    table = world.table([id for id in world.labels if not id.startswith("s31")])
    api.build(tmp_path / "db", table, world.taxonomy, shards=2)
    return tmp_path / "db"


def test_changes_are_those_of_a_folder(serve, db, world, tmp_path):
    twin, server = shutil.copytree(db, tmp_path / "twin"), serve(db, variables=WRITER).ready()
    local, remote = api.Database(twin), api.RemoteDatabase(server.url, credentials=CREDENTIALS)
    library = write_fasta(
        tmp_path / "library.fa", {"x": world.dna["s31-1"], "y": world.dna["s31-1"][::-1]}
    )
    (tmp_path / "labels.tsv").write_text(
        "id\tlineage\nx\tg__Delta;s__Delta x\ny\tg__Delta;s__Delta y"
    )
    (tmp_path / "z.fa.gz").write_bytes(gzip.compress((world.folder / "s31-2.fa").read_bytes()))
    (tmp_path / "z.tsv").write_text("id\tpath\ttaxid\treleased\nz\tz.fa.gz\t31\t3 May 2020\n")
    (tmp_path / "some.tsv").write_text("id\ttaxid\nz\t22\nabsent\t11\n")
    newer = shutil.copytree(world.taxonomy, tmp_path / "newer")
    (newer / "names.dmp").write_text((newer / "names.dmp").read_text().replace("Beta", "Bêta"))
    (newer / "merged.dmp").write_text("77\t|\t12\t|\n")
    sequences = [sequence for _, sequence in reads_in(world.reads)]
    with api.Client(server.address) as client:
        for change in (
            lambda it: it.add(world.table(["s31-0", "s11-0"]), reason="a new genus"),
            lambda it: it.add(library, labels=tmp_path / "labels.tsv"),
            lambda it: it.add(tmp_path / "z.tsv", world.taxonomy),
            lambda it: it.add(world.table({"s12-0": 13}), replace=True),
            lambda it: it.remove(["s13-1"], clades=["Beta sp21"]),
            lambda it: it.retax(labels=tmp_path / "some.tsv"),
            lambda it: it.retax(newer, labels={"s11-1": 77}),
        ):
            assert change(remote) == change(local)
            assert client.call(sequences) == api.Classifier(twin).call(sequences)
        assert client.resolve([77])[0].taxid == 12
        ((made,),) = client.find(["Delta x"])
        assert [it.name for it in client.lineages([made.taxid])[0]][-2:] == ["Delta", "Delta x"]
    ours, theirs = (
        [it._replace(serial=0) for it in Snapshot.open(at).catalogue.genomes] for at in (db, twin)
    )
    assert ours == theirs
    assert remote.log() == api.Database(db).log()
    assert [it._replace(date="") for it in remote.log()] == [
        it._replace(date="") for it in local.log()
    ]

    (tmp_path / "z.fa.gz").write_text("no FASTA")
    for failing in (
        lambda it: it.add(tmp_path / "z.tsv", replace=True),
        lambda it: it.add(world.table({"s31-2": 404})),
        lambda it: it.remove("absent"),
    ):
        messages = set()
        for target in (local, remote):
            with pytest.raises(InputError) as caught:
                failing(target)
            messages.add(str(caught.value).replace(f"genomes{world._tables}", ""))
        assert len(messages) == 1
    with pytest.raises(UsageError, match="--out is for a folder"):
        remote.add(world.table(), out=tmp_path / "elsewhere")


def test_the_commands_need_the_write_token_even_on_loopback(serve, db, world):
    server, before = serve("trainer", db, variables=WRITER).ready(), api.Database(db).log()
    run = taxobayes("remove", server.url, "s11-0")
    assert run.returncode == 1 and "needs the write token" in run.stderr
    assert api.Database(db).log() == before
    run = taxobayes("add", server.url, "--genomes", world.table(["s31-0"]), env=os.environ | WRITER)
    assert run.returncode == 0 and run.stdout.startswith("added s31-0\n"), run.stderr


def test_uploads_from_another_language(serve, db, world, tmp_path):
    spool = tmp_path / "spool"
    server = serve("trainer", db, "--spool", spool, "--spool-quota", "1M", variables=WRITER).ready()
    stub, before = TrainerServiceStub(channel_to(server)), api.Database(db).log()

    def add(*requests):
        messages = (pb.AddGenomesRequest(**it) for it in requests)
        return list(stub.AddGenomes(messages, metadata=bearer(WRITE_TOKEN)))

    path, commit = world.folder / "s31-0.fa", {"commit": True}
    header = {"genome": {"id": "../new", "label": {"taxid": 31}, "file_name": str(path)}}
    fasta = {"fasta": path.read_bytes()}
    for requests, status, words in (
        ([header, fasta], "INVALID_ARGUMENT", "without `commit`"),
        ([header, commit], "INVALID_ARGUMENT", str(path)),  # empty: the name is never opened
        ([fasta, commit], "INVALID_ARGUMENT", "header must come before"),
        ([header, fasta, header, commit], "INVALID_ARGUMENT", "uploaded twice"),
        ([{"genome": {"id": "a\tb"}}], "INVALID_ARGUMENT", "control character"),
        ([header, fasta, {"taxonomy": {"taxids": [7]}}, commit], "INVALID_ARGUMENT", "columns"),
        ([header, *[fasta] * 200, commit], "RESOURCE_EXHAUSTED", "spool quota"),
    ):
        with refused(status, words):
            add(*requests)
    assert api.Database(db).log() == before and not list(spool.iterdir())
    *news, last = add(header, fasta, commit)
    assert news and all(it.progress.stage for it in news)
    assert last.change.added == ["../new"]


def test_updates_under_load(serve, db, world):
    shards = serve.shards(db, 1, 2)
    trainer = api.RemoteDatabase(
        serve("trainer", db, variables=WRITER).url, credentials=CREDENTIALS
    )
    front = serve.coordinator(db, shards).ready()
    stub, stop = CoordinatorServiceStub(channel_to(front)), threading.Event()
    reads = [{"sequence": sequence} for _, sequence in reads_in(world.reads)[:150]]
    request = coordinator_pb2.ClassifyStreamRequest(reads=reads)

    def summary(response):
        return response.version, tuple(call.taxid for call in response.calls)

    def keep_asking():
        answers = set()
        while not stop.wait(0.02):
            one, two = stub.ClassifyStream(iter([request, request]))
            assert one == two
            answers.add(summary(one))
        return answers

    def served():
        return stub.DescribeDatabase(coordinator_pb2.DescribeDatabaseRequest()).version

    early = Conversation(stub.ClassifyStream)
    first = early.ask(request)
    with ThreadPoolExecutor(3) as pool:
        clients = [pool.submit(keep_asking) for _ in range(3)]
        try:
            for change in (
                lambda: trainer.add(world.table(["s31-0", "s31-1"])),
                lambda: trainer.remove(clades="Alpha sp12"),
                lambda: trainer.retax(labels={f"s21-{it}": 13 for it in range(3)}),
            ):
                version = change().version
                eventually(lambda version=version: served() == version)
                assert max(it.metric("taxobayes_versions") for it in shards) <= MOST_VERSIONS
        finally:
            stop.set()
        answers = set().union(*(client.result() for client in clients))
    assert len({taxids for _, taxids in answers}) >= 3
    for version, taxids in answers:
        expected = api.Classifier(f"{db}@{version}").call([it["sequence"] for it in reads])
        assert taxids == tuple(call.taxid for call in expected)

    api.Database(db).prune()
    assert early.ask(request) == first and early.finish() == []
    eventually(lambda: {it.metric("taxobayes_versions") for it in (front, *shards)} == {1})
