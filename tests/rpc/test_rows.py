"""The kernels that take apart and write one message for each read, against protobuf itself."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from taxobayes.core.arrays import starts_of
from taxobayes.core.batch import ReadBatch
from taxobayes.core.scores import Called, Calls
from taxobayes.database.snapshot import Snapshot
from taxobayes.reports.read_calls import read_calls
from taxobayes.rpc.rows import encoded_calls, listed_batch
from taxobayes.rpc.v1 import coordinator_pb2 as pb

REQUESTS = (pb.ClassifyRequest, pb.ClassifyStreamRequest, pb.ClassifySampleRequest)
TEXTS = st.text(max_size=5) | st.integers(120, 20_000).map("A".__mul__)
COUNTS = st.integers(0, 2**31 - 1)
UNKNOWN = b"\x78\x05\xa2\x06\x01x\x10\x7f"  # fields 15 and 100, and field 2 as a number


@pytest.fixture(scope="module")
def catalogue(world_db):
    return Snapshot.open(world_db).catalogue


def test_requests_have_only_the_fields_that_the_kernel_can_step_over():
    for kind in (*REQUESTS, pb.Read):
        for field in kind.DESCRIPTOR.fields:
            assert field.number < 16 and field.type in (field.TYPE_MESSAGE, field.TYPE_STRING)
    assert [field.number for field in pb.Read.DESCRIPTOR.fields] == [1, 2, 3]


@given(
    st.sampled_from(REQUESTS),
    st.lists(st.tuples(TEXTS, TEXTS, TEXTS)),
    st.integers(1, 2),
)
def test_listed_reads(kind, reads, mates):
    others = {"options": {"name": "s"}} if kind is pb.ClassifySampleRequest else {"rule": {"mu": 1}}
    request = kind(
        reads=[
            dict(zip(("id", "sequence", "mate")[: 1 + mates], it, strict=False)) for it in reads
        ],
        **others,
    )
    for message in (request, *request.reads[:1]):
        message.MergeFromString(UNKNOWN)
    sequences = [it.encode() for read in reads for it in read[1 : 1 + mates]]
    expected = ReadBatch.of([read[0].encode() for read in reads], sequences, mates if reads else 1)
    assert all(map(np.array_equal, listed_batch(request, len(reads)), expected))


@given(data=st.data(), details=st.booleans())
def test_calls(catalogue, data, details):
    def ragged(rows, dtype):
        flat = [it for row in rows for it in row]
        return starts_of(list(map(len, rows))), np.array(flat, dtype)

    def for_each_read(values):
        return [data.draw(values) for _ in ids]

    ids = data.draw(st.lists(st.binary(max_size=3) | TEXTS.map(str.encode), max_size=6))
    nodes = st.integers(0, len(catalogue.tree) - 1)
    starts, species = ragged(for_each_read(st.lists(nodes, unique=True, max_size=4)), np.int32)
    called_as = np.array(for_each_read(st.just(-1) | nodes), np.int32)
    totals, shared = (np.array([data.draw(COUNTS) for _ in it], np.int32) for it in (ids, species))
    calls = Calls(called_as, totals, np.zeros(0), starts, species, shared)
    if details:
        rows = st.lists(st.integers(0, len(catalogue.genomes) - 1), max_size=20)
        rungs = st.lists(st.floats(0, 1, width=32), max_size=2)
        genome_starts, genomes = ragged(for_each_read(rows), np.int32)
        ladder_starts, ladder = ragged(for_each_read(rungs), np.float32)
        calls = calls._replace(genome_starts=genome_starts, genomes=genomes)
        calls = calls._replace(ladder_starts=ladder_starts, ladder=ladder)
    expected = []
    for id, call in zip(ids, read_calls(catalogue, calls), strict=True):
        listed = [{"taxid": taxid, "shared": count} for taxid, count in call.candidates.items()]
        fields = call._replace(candidates=listed)._asdict()
        expected.append(pb.ReadCall(id=id.decode(errors="replace"), **fields))

    encoded, offsets = encoded_calls(catalogue, Called(ReadBatch.of(ids, ids).heads(), calls))
    for kind in (pb.ClassifyResponse, pb.ClassifyStreamResponse, pb.SampleCalls):
        assert list(kind.FromString(bytes(encoded)).calls) == expected
    alone = [pb.SampleCalls.FromString(bytes(encoded[a:b])).calls[0] for a, b in pairwise(offsets)]
    assert alone == expected
