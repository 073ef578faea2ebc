"""The messages, the NamedTuples that they mirror, and the stubs."""

import copy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from taxobayes.core.batch import Heads, ReadBatch
from taxobayes.core.scores import Features, Rule, Runs
from taxobayes.reports.abundance import Abundance
from taxobayes.reports.read_calls import ReadCall
from taxobayes.rpc import v1
from taxobayes.rpc.v1 import common_pb2, coordinator_pb2, packed_pb2, shard_pb2
from taxobayes.rpc.wire import dtypes_of, encoded, fill, unpack
from taxobayes.sequences.reads import ReadFiles
from taxobayes.shard.shard import Holding
from taxobayes.taxonomy.tree import Taxon

PACKED = [(it, getattr(packed_pb2, it.__name__)) for it in (ReadBatch, Heads, Features, Runs)]


@pytest.mark.parametrize(
    ("kind", "message", "unshared"),
    [
        *((kind, message, set()) for kind, message in PACKED),
        (Rule, common_pb2.Rule, set()),
        (Taxon, common_pb2.Taxon, set()),
        (ReadFiles, common_pb2.ReadFiles, set()),
        (Holding, shard_pb2.Holding, set()),
        (ReadCall, coordinator_pb2.ReadCall, {"id"}),
        (Abundance, coordinator_pb2.Abundance, set()),
    ],
)
def test_a_tuple_and_its_message_have_the_same_fields(kind, message, unshared):
    """To mend this, add the field under proto/ and run `make stubs`."""
    assert set(kind._fields) ^ set(message.DESCRIPTOR.fields_by_name) == unshared


@pytest.mark.parametrize(("kind", "message"), PACKED)
def test_arrays_come_back_equal_and_writable(kind, message):
    dtypes = dtypes_of(kind)
    fields = {name: np.arange(3 + n, dtype=it) for n, (name, it) in enumerate(dtypes.items())}
    value = kind(**{name: fields.get(name, 2) for name in kind._fields})
    back = unpack(kind, message.FromString(fill(message(), value).SerializeToString()))
    for name, array in fields.items():
        same = getattr(back, name)
        assert same.dtype == array.dtype and same.flags.writeable
        assert np.array_equal(same, array)


@pytest.mark.parametrize("size", [0, 15, 16, 128, 20_000])
@pytest.mark.parametrize(
    ("kind", "outer", "field"),
    [
        (ReadBatch, coordinator_pb2.ClassifySampleRequest(options={"name": "s"}), "packed"),
        (Features, shard_pb2.ScoreRequest(rule={"mu": 0.5}), "features"),
        (Runs, shard_pb2.ScoreResponse(), "runs"),
    ],
)
def test_our_encoding_of_arrays_is_protobufs(kind, outer, field, size):
    value = kind(*(np.arange(2 * size)[::2] if it in dtypes_of(kind) else 2 for it in kind._fields))
    expected = copy.deepcopy(outer)
    fill(getattr(expected, field), value)
    assert outer.FromString(encoded(outer, field, value)) == expected


def test_a_rule_keeps_zero_apart_from_none():
    for rule in (Rule(0.0, 0.0, 0.0, min_log_odds=0.0), Rule(0.3, details=True)):
        assert unpack(Rule, fill(common_pb2.Rule(), rule)) == rule


@given(
    st.lists(st.tuples(st.binary(max_size=5), st.binary(max_size=40), st.binary(max_size=40))),
    st.integers(1, 2),
    st.integers(1, 200),
)
def test_the_parts_of_a_batch_are_its_reads_in_order(reads, mates, size):
    def batch_of(reads):
        sequences = [it for read in reads for it in read[1 : 1 + mates]]
        return ReadBatch.of([read[0] for read in reads], sequences, mates)

    done = 0
    for part in batch_of(reads).parts(size):
        expected = batch_of(reads[done : done + part.reads])
        assert part.reads and all(map(np.array_equal, part, expected))
        assert part.bases.size - part.starts[mates] <= size
        done += part.reads
    assert done == len(reads)


def test_the_stubs_are_current(tmp_path):
    script = Path(__file__).parents[2] / "proto" / "generate.py"
    subprocess.run([sys.executable, script, tmp_path], check=True)
    fresh, kept = (
        {path.name: path.read_text() for path in folder.glob("*_pb2*")}
        for folder in (tmp_path, Path(v1.__file__).parent)
    )
    assert fresh and fresh == kept, "run `make stubs`"


def test_commands_on_a_folder_import_neither_grpc_nor_pydantic(world, world_db, tmp_path):
    db, reads, part = str(world_db), str(world.reads), str(tmp_path / "part")
    commands = [
        ["--help"],
        ["classify", db, reads, "--out", part],
        ["score", db, reads, "--shard", "1", "--out", part],
        ["combine", db, part, "--out", part],
    ]
    program = (
        "import sys; from taxobayes.cli import run\n"
        f"assert not any(map(run, {commands}))\n"
        "assert not {'grpc', 'pydantic', 'cryptography'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
