"""The coordinator and the resolver, as a client in any language sees them."""

import itertools
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from taxobayes import api
from taxobayes.core.batch import ReadBatch
from taxobayes.core.errors import LimitError, ServiceError, UsageError
from taxobayes.rpc import limits
from taxobayes.rpc.client import call_from
from taxobayes.rpc.v1 import coordinator_pb2 as pb
from taxobayes.rpc.v1.coordinator_pb2_grpc import CoordinatorServiceStub
from taxobayes.rpc.wire import fill
from tests.rpc.harness import Conversation, batch_in, channel_to, reads_in, refused
from tests.waiting import eventually
from tests.world import results, rows_of


@pytest.fixture(scope="module")
def stub(server):
    return CoordinatorServiceStub(channel_to(server))


@pytest.fixture(scope="module")
def reads(world):
    return [pb.Read(id=id, sequence=sequence) for id, sequence in reads_in(world.reads)]


def as_rows(calls):
    """Columns 2, 3 and 5 of calls.tsv."""
    listed = (" ".join(f"{it.taxid}:{it.shared}" for it in call.candidates) for call in calls)
    return [[it.id, str(it.taxid), text or "0:0"] for it, text in zip(calls, listed, strict=True)]


def embedded(db, world, prefix, **rule):
    api.Classifier(db, **rule).classify(world.reads, prefix)
    return [[row[1], row[2], row[4]] for row in rows_of(f"{prefix}.calls.tsv")]


def test_unary_and_streamed_calls_are_those_of_per_read(stub, reads, world, world_db, tmp_path):
    loose = embedded(world_db, world, tmp_path / "a", per_read=True)
    strict = embedded(world_db, world, tmp_path / "b", per_read=True, mu=0.9)
    assert loose != strict
    assert as_rows(stub.Classify(pb.ClassifyRequest(reads=reads)).calls) == loose
    stream = Conversation(stub.ClassifyStream)
    assert as_rows(stream.ask(pb.ClassifyStreamRequest(reads=reads[:7])).calls) == loose[:7]
    assert not stream.ask(pb.ClassifyStreamRequest(rule={"mu": 0.9})).calls
    assert as_rows(stream.ask(pb.ClassifyStreamRequest(reads=reads)).calls) == strict
    assert stream.finish() == []


def test_pairs(server, stub, world, world_db):
    sequences = [sequence for _, sequence in reads_in(world.reads)]
    mates = ["", *sequences[:-1]]
    expected = api.Classifier(world_db).call(sequences, mates)
    with api.Client(server.address) as client:
        assert client.call(sequences, mates) == expected
    assert api.RemoteClassifier(server.url).call(sequences, mates) == expected
    pairs = [{"sequence": it, "mate": mate} for it, mate in zip(sequences, mates, strict=True)]
    assert list(map(call_from, stub.Classify(pb.ClassifyRequest(reads=pairs)).calls)) == expected


def test_a_whole_sample_as_messages(stub, reads, world, world_db, tmp_path):
    expected = embedded(world_db, world, tmp_path / "a")
    requests = (pb.ClassifySampleRequest(reads=reads[at : at + 77]) for at in range(0, 600, 77))
    responses = list(stub.ClassifySample(requests))
    assert as_rows([call for it in responses for call in it.calls.calls]) == expected
    clades = [row for it in responses for row in it.report.clades]
    report = {row[4]: row[1:3] for row in rows_of(tmp_path / "a.kreport.txt")[1:]}
    assert {
        str(it.taxon.taxid): [str(it.clade_reads), str(it.direct_reads)] for it in clades
    } == report
    header, *rows = rows_of(tmp_path / "a.abundance.tsv")
    abundances = [[str(it.taxid), str(it.reads)] for r in responses for it in r.report.abundances]
    assert rows and abundances == [[row[0], row[header.index("reads")]] for row in rows]
    summary = responses[-1].summary
    assert (summary.reads, summary.classified) == (600, sum(row[1] != "0" for row in expected))


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        ({"reads": [{"id": "a\tb", "sequence": "ACGT"}]}, "a tab or a line end"),
        ({"reads": [{"id": "r7", "sequence": "AC\nGT"}]}, "('r7') holds '\\n'"),
        ({"reads": [{"sequence": "MEEPQSDPSVEPPLSQETF"}]}, "protein"),
        ({"reads": [{"sequence": "A", "mate": "C"}, {"sequence": "A"}]}, "every read has a mate"),
        ({"rule": {"mu": float("nan")}}, "--mu is a fraction"),
        ({"rule": {"min_words": 7}}, "has no --min-words"),
        ({"packed": {"mates": 1, "id_starts": bytes(16), "starts": bytes(8)}}, "starts has"),
        ({"packed": {"mates": 3}}, "mates is 1 or 2"),
        ({"packed": {"starts": b"123"}}, "starts is not an array"),
    ],
)
def test_bad_requests_name_their_fault(stub, request_, words):
    with refused("INVALID_ARGUMENT", words):
        list(stub.ClassifyStream(iter([pb.ClassifyStreamRequest(**request_)])))


def test_bytes_that_are_no_message(server):
    with refused("INVALID_ARGUMENT", "malformed message"):
        channel_to(server).unary_unary("/taxobayes.v1.CoordinatorService/Classify")(b"\xff\xff")


def test_limits_on_a_request(stub, server, tmp_path):
    for reads, words in (
        ([{"id": "long", "sequence": "A" * (limits.READ_LENGTH + 1)}], "'long' has 30,000,001"),
        ([{}] * (limits.LISTED_READS + 1), "the limit is 100,000"),
        ([{"sequence": "A" * limits.MESSAGE_BYTES}], "larger than max"),
    ):
        with refused("RESOURCE_EXHAUSTED", words):
            stub.Classify(pb.ClassifyRequest(reads=reads))
    (tmp_path / "long.fa").write_text(">long\n" + "A" * limits.MESSAGE_BYTES)
    with pytest.raises(LimitError, match="'long' has 67,108,864 letters"):
        api.RemoteClassifier(server.url).classify(tmp_path / "long.fa", tmp_path / "out")


def test_a_bad_option_is_a_usage_error_as_on_a_folder(server, world, tmp_path):
    with pytest.raises(UsageError, match=r"^the minimizer method has no --min-words"):
        api.RemoteClassifier(server.url, min_words=9).classify(world.reads, tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_the_resolver(server):
    def taxids(taxa):
        return [it and it.taxid for it in taxa]

    with api.Client(server.address) as client:
        assert list(map(taxids, client.lineages([111, 999]))) == [[1, 2, 5, 10, 11, 111], []]
        assert taxids(client.ancestors([111, 21, 5, -3], "Genus")) == [10, 20, None, None]
        assert taxids(client.ancestors([11], "domain")) == [2]
        groups = [[111, 12], [11, 21, 31], [111, 11], [11, 999], []]
        assert taxids(client.common_ancestors(groups)) == [10, 5, 11, None, None]
        assert list(map(taxids, client.find(["alpha  SP11", "Delta"]))) == [[11], []]
        assert client.resolve([10, 0]) == [(10, 5, "genus", "Alpha"), None]
        with pytest.raises(LimitError):
            client.find(["Alpha"] * (limits.NAMES + 1))


def test_32_clients_at_once(serve, sharded, world, many_reads, tmp_path):
    """Each has its own reads and rule, so an answer that went astray would show."""
    db = sharded(2)
    front = serve.coordinator(db, serve.shards(db, 1, 2)).ready()
    lines = world.reads.read_text().splitlines(keepends=True)

    def run(number, location, name):
        classifier = api.open_classifier(location, mu=number / 40)
        classifier.classify(tmp_path / f"{number}.fa", tmp_path / f"{name}{number}")
        sequences = [line.strip() for line in lines[1 + 2 * number :: 8]]
        return results(tmp_path / f"{name}{number}"), classifier.call(sequences)

    for number in range(32):
        (tmp_path / f"{number}.fa").write_text("".join(lines[2 * number :]) * 8)
    expected = [run(number, db, "local") for number in range(32)]
    run(0, front.url, "warm")
    before = front.memory()
    with ThreadPoolExecutor(32) as pool:
        assert list(pool.map(lambda it: run(it, front.url, "remote"), range(32))) == expected
    assert front.memory("VmHWM") - before < 32 * (32 << 20)


def test_a_client_that_stops_reading_is_held_back_and_then_dropped(serve, world, world_db):
    server = serve(world_db, "--idle-timeout", 3).ready()
    request, sent = pb.ClassifyStreamRequest(), itertools.count()
    fill(request.packed, ReadBatch.of([b"x" * 1000] * 500, [b"ACGT" * 40] * 500))
    before = server.memory()
    stub = CoordinatorServiceStub(channel_to(server))
    call = stub.ClassifyStream(request for _ in sent)
    assert len(next(call).calls) == 500
    assert len(stub.Classify(pb.ClassifyRequest(reads=[{"sequence": "ACGT"}])).calls) == 1
    server.wait_for("dropped an idle client")
    assert next(sent) * request.ByteSize() < 200 << 20
    assert server.memory("VmHWM") - before < 200 << 20
    eventually(lambda: server.metric("taxobayes_active_calls") == 0)
    with refused("CANCELLED"):
        list(call)


def test_limits_on_streams_and_the_spool(serve, world, world_db, many_reads, tmp_path):
    spool = tmp_path / "spool"
    server = serve(world_db, "--max-streams", 2, "--spool", spool, "--spool-quota", "400K").ready()
    channel = channel_to(server)
    streams = [Conversation(CoordinatorServiceStub(channel).ClassifyStream) for _ in range(2)]
    for stream in streams:
        stream.ask(pb.ClassifyStreamRequest())
    with refused("RESOURCE_EXHAUSTED", "limit of 2 calls"):
        CoordinatorServiceStub(channel).Classify(pb.ClassifyRequest())
    answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
    assert answer.status == answer.SERVING
    for stream in streams:
        stream.finish()
    classifier = api.RemoteClassifier(server.url)
    with pytest.raises(LimitError, match="spool quota of 400"):
        classifier.classify(many_reads, tmp_path / "out" / "large")
    assert not list(spool.iterdir()) and not list((tmp_path / "out").iterdir())
    assert classifier.classify(world.reads, tmp_path / "small").reads == 600
    assert server.metric("taxobayes_calls_total", status="RESOURCE_EXHAUSTED") == 2


def test_sigterm_lets_running_calls_finish(serve, world, world_db, tmp_path):
    variables = {"TAXOBAYES_DATABASE": str(world_db), "TAXOBAYES_ADDRESS_FILE": f"{tmp_path}/at"}
    server = serve(variables=variables).ready()
    assert (tmp_path / "at").read_text() == f"{server.address}\n"
    request = pb.ClassifyStreamRequest()
    fill(request.packed, batch_in(world.reads))
    stream = Conversation(CoordinatorServiceStub(channel_to(server)).ClassifyStream)
    first = stream.ask(request)
    os.kill(server.process.pid, signal.SIGTERM)
    server.wait_for("not ready")
    with api.Client(server.address) as client, pytest.raises(ServiceError):
        client.wait_until_ready()
    assert stream.ask(request) == first and stream.finish() == []
    assert server.process.wait(30) == 0
    assert not (tmp_path / "at").exists()
