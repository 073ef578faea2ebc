"""Peers that die, freeze, are cut off, or hold the wrong thing."""

import contextlib
import os
import shutil
import signal
import subprocess
from types import SimpleNamespace

import pytest

from taxobayes import api
from taxobayes.core.errors import ServiceError
from taxobayes.rpc.v1 import shard_pb2
from taxobayes.rpc.v1.coordinator_pb2 import ClassifySampleRequest
from taxobayes.rpc.v1.coordinator_pb2_grpc import CoordinatorServiceStub
from taxobayes.rpc.v1.shard_pb2_grpc import ShardServiceStub
from tests.rpc.harness import PEER_TIMEOUT, Cable, Conversation, channel_to, free_address, refused
from tests.waiting import eventually
from tests.world import COMMAND, SPECIES, results

# Well over any timeout of ours, and well under the minutes that TCP itself would wait.
PATIENCE = 8 * PEER_TIMEOUT


class Victim:
    """A server, the address by which it is reached, and a way to make it fail."""

    def __init__(self, server, fault, stack):
        self.server, self.address = server, server.address
        if fault == "cut":
            cable = stack.enter_context(contextlib.closing(Cable(server)))
            self.address, self.fail, self.mend = cable.address, cable.cut, cable.mend
        else:
            number = signal.SIGKILL if fault == "killed" else signal.SIGSTOP
            self.fail = lambda: os.kill(server.process.pid, number)
            self.mend = lambda: os.kill(server.process.pid, signal.SIGCONT)


def classify_through_a_fault(address, reads, prefix, victim):
    """The fault comes once the victim has worked on the first half, and before the second."""
    text, before = reads.read_bytes(), victim.server.metric("taxobayes_reads_total")
    command = [*COMMAND, "classify", f"grpc://{address}", "-", "--out", prefix]
    environment = os.environ | {"TAXOBAYES_PEER_TIMEOUT": str(PEER_TIMEOUT)}
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=environment, **pipes) as client:
        try:
            client.stdin.write(text[: len(text) // 2])
            eventually(lambda: victim.server.metric("taxobayes_reads_total") > before)
            victim.fail()
            _, errors = client.communicate(text[len(text) // 2 :], timeout=PATIENCE)
        finally:
            client.kill()
    return client.returncode, errors.decode()


@pytest.fixture(scope="module")
def db(sharded):
    return sharded(2)


@pytest.fixture(scope="module")
def first_shard(serve_for_module, db):
    return serve_for_module.shards(db, 1)[0]


@pytest.mark.parametrize("fault", ["killed", "frozen", "cut"])
def test_a_shard_fails_mid_stream(fault, serve, db, first_shard, many_reads, tmp_path):
    one, other = (Victim(it.ready(), fault, serve) for it in serve.shards(db, 2, 2))
    front = serve.coordinator(db, [first_shard, one, other]).ready()
    api.Classifier(db).classify(many_reads, tmp_path / "local")

    status, errors = classify_through_a_fault(front.address, many_reads, tmp_path / "a", one)
    assert status == 0, errors
    assert results(tmp_path / "a") == results(tmp_path / "local")

    status, errors = classify_through_a_fault(front.address, many_reads, tmp_path / "b/b", other)
    assert status == 1 and "Traceback" not in errors
    assert "shard 2 of 2" in errors and other.address in errors
    assert not list((tmp_path / "b").iterdir())
    front.wait_for("not ready")

    if fault == "killed":
        serve("shard", db, "--shard", 2, listen=other.address)
    else:
        other.mend()
    front.wait_for("ready", count=2)
    api.RemoteClassifier(front.url).classify(many_reads, tmp_path / "c")
    assert results(tmp_path / "c") == results(tmp_path / "local")


@pytest.mark.parametrize("fault", ["killed", "frozen", "cut"])
def test_the_coordinator_fails_mid_stream(fault, serve, world_db, many_reads, tmp_path):
    front = Victim(serve(world_db, "--spool", tmp_path / "spool").ready(), fault, serve)
    status, errors = classify_through_a_fault(front.address, many_reads, tmp_path / "a/a", front)
    assert status == 1 and front.address in errors and "Traceback" not in errors
    assert not list((tmp_path / "a").iterdir())
    if fault == "cut":
        eventually(lambda: not list((tmp_path / "spool").iterdir()), PATIENCE)


def test_a_server_sweeps_the_spool_of_killed_servers_alone(serve, world_db, tmp_path):
    def begin(server):
        before = set(tmp_path.glob("*/in-use"))
        call = Conversation(CoordinatorServiceStub(channel_to(server.ready())).ClassifySample)
        call.send(ClassifySampleRequest(reads=[{"sequence": "ACGT"}]))
        [lock] = eventually(lambda: set(tmp_path.glob("*/in-use")) - before)
        return call, lock.parent

    killed, running = (serve(world_db, "--spool", tmp_path) for _ in range(2))
    (_lost, _), (call, room) = begin(killed), begin(running)
    killed.process.kill()
    killed.process.wait()
    serve(world_db, "--spool", tmp_path).ready()
    assert list(tmp_path.iterdir()) == [room]
    assert call.finish()[-1].summary.reads == 1


def test_replicas_share_the_load(serve, db, first_shard):
    replicas = [it.ready() for it in serve.shards(db, 2, 2)]
    front = serve.coordinator(db, [first_shard, *replicas]).ready()
    with api.Client(front.address) as client:
        for _ in range(40):
            client.call(["ACGT" * 30])
    assert min(it.metric("taxobayes_reads_total") for it in replicas) >= 15


def test_shards_that_do_not_add_up_are_refused(serve, db, sharded, first_shard, tmp_path):
    newer = shutil.copytree(db, tmp_path / "newer")
    version = api.Database(newer).remove("s11-0").version
    wrong = [*serve.shards(db, 1), *serve.shards(sharded(1), 1), *serve.shards(newer, 2)]
    front = serve.coordinator(db, [first_shard, *wrong])

    def refusal():
        with api.Client(front.address) as client, pytest.raises(ServiceError) as caught:
            client.call(["ACGT" * 30])
        return str(caught.value)

    words = ["no server has shard 2 of 2", "holds shard 1 of 1", f"shard 2 of 2 (version {version}"]
    eventually(lambda: all(it in refusal() for it in words))
    assert not front.events("ready")

    held = [
        ShardServiceStub(channel_to(it)).DescribeShard(
            shard_pb2.DescribeShardRequest(list_species=True)
        )
        for it in (first_shard, wrong[2])
    ]
    assert sorted([*held[0].species, *held[1].species]) == SPECIES
    with refused("FAILED_PRECONDITION", "does not hold"):
        request = shard_pb2.ScoreRequest(holding=held[1].holdings[0])
        ShardServiceStub(channel_to(first_shard)).Score(request)


def test_services_start_in_any_order(serve, world, tmp_path):
    db, address = tmp_path / "db", free_address()
    front = serve.coordinator(db, [SimpleNamespace(address=address)])
    front.wait_for("waiting")
    serve("shard", db, "--shard", 1, listen=address).wait_for("waiting")
    api.build(db, world.table(), world.taxonomy)
    sequences = [world.dna["s21-0"][:200].decode()]
    with api.Client(front.address) as client:
        client.wait_until_ready(60)
        assert client.call(sequences) == api.Classifier(db).call(sequences)


def test_what_waiting_cannot_mend_ends_the_server(serve, db, first_shard):
    for server, status, words in (
        (serve("shard", db, "--shard", 3), 2, "has shards 1 to 2, not 3"),
        (serve(db, "--max-memory", "1K"), 2, "Raise --max-memory"),
        (serve(db, listen=first_shard.address), 1, "cannot listen"),
    ):
        assert server.process.wait(60) == status
        assert words in server.log.splitlines()[-1]
