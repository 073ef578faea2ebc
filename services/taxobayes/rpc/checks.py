"""The way in for arrays from the wire or a file. Kernels check no index, so this must."""

import numpy as np

from taxobayes.core.arrays import I64, U8, Array
from taxobayes.core.batch import Heads, ReadBatch
from taxobayes.core.errors import InputError, LimitError
from taxobayes.core.scores import Features, Rule, Runs
from taxobayes.database.snapshot import Snapshot
from taxobayes.methods import method_of
from taxobayes.rpc import limits
from taxobayes.rpc.rows import listed_batch
from taxobayes.rpc.v1 import common_pb2, packed_pb2
from taxobayes.rpc.v1 import coordinator_pb2 as pb
from taxobayes.rpc.wire import unpack
from taxobayes.sequences.parsing import checked_letters

ReadsRequest = pb.ClassifyRequest | pb.ClassifyStreamRequest | pb.ClassifySampleRequest


def _need(sound: object, what: str) -> None:
    if not sound:
        raise InputError(f"malformed batch: {what}")


def _within(values: Array, least: float, below: float) -> bool:
    """False for a NaN too."""
    return not values.size or bool(least <= values.min() and values.max() < below)


def _check_offsets(name: str, starts: I64, size: int, items: int | None = None) -> None:
    _need(starts.size and items in (None, starts.size - 1), f"{name} has the wrong length")
    rising = starts[0] == 0 and starts[-1] == size and (starts[:-1] <= starts[1:]).all()
    _need(rising, f"{name} must rise from 0 to {size}")


def _check_ids(ids: U8, starts: I64, mates: int) -> None:
    _need(mates in (1, 2), f"mates is 1 or 2, not {mates}")
    _check_offsets("id_starts", starts, ids.size)
    if ids.size and ids.min() <= ord("\r") and np.isin(ids, list(b"\t\n\r")).any():
        raise InputError("a read's id holds a tab or a line end")


def check_count(count: int, most: int, what: str) -> None:
    if count > most:
        raise LimitError(f"a request has {count:,} {what}; the limit is {most:,}. Send fewer.")


def check_lengths(batch: ReadBatch) -> None:
    lengths = np.diff(batch.starts)
    if lengths.max(initial=0) > limits.READ_LENGTH:
        id = batch.id_of(int(lengths.argmax()) // batch.mates)
        raise LimitError(
            f"the read {id!r} has {lengths.max():,} letters; a server's "
            f"limit is {limits.READ_LENGTH:,}. Split it, or classify against the folder."
        )


def packed_reads(message: packed_pb2.ReadBatch, most: int) -> ReadBatch:
    batch = unpack(ReadBatch, message)
    _check_ids(batch.ids, batch.id_starts, batch.mates)
    check_count(batch.reads, most, "reads")
    _check_offsets("starts", batch.starts, batch.bases.size, batch.reads * batch.mates)
    check_lengths(batch)
    return checked_letters(batch)


def listed_reads(request: ReadsRequest) -> ReadBatch:
    check_count(len(request.reads), limits.LISTED_READS, "reads")
    batch = listed_batch(request, len(request.reads))
    _check_ids(batch.ids, batch.id_starts, batch.mates)
    check_lengths(batch)
    return checked_letters(batch)


def whole_rule(message: common_pb2.Rule) -> Rule:
    """A rule that a coordinator has already completed with the method's defaults."""
    return unpack(Rule, message).changed()


def checked_features(message: packed_pb2.Features, k: int, *, keyed: bool = True) -> Features:
    features = unpack(Features, message)
    size = features.keys.size if keyed else min(features.starts.max(initial=0), 2**31 - 1)
    _check_offsets("starts", features.starts, size)
    reads = features.starts.size - 1
    check_count(reads, limits.PACKED_READS, "reads")
    _need(features.keys.view(np.uint64).max(initial=0) < 4**k, f"a key is not of {k} bases")
    _need(features.strands.size in (0, reads), "strands has the wrong length")
    return features


class ScoreChecks:
    """For what the shards of one version answer."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._method, self._catalogue = method_of(snapshot), snapshot.catalogue
        self._is_class = np.bincount(self._catalogue.nodes, minlength=len(self._catalogue.tree)) > 0

    def runs(self, message: packed_pb2.Runs, features: Features, rule: Rule) -> Runs:
        runs, reads = unpack(Runs, message), features.starts.size - 1
        _check_offsets("starts", runs.starts, runs.species.size, reads)
        columns = (runs.votes, runs.shared, runs.high, runs.low)
        _need(all(it.size == runs.species.size for it in columns), "the runs' lengths differ")
        known = _within(runs.species, 0, self._is_class.size) and self._is_class[runs.species].all()
        _need(known, "a species is not in the database")
        _need(_within(runs.votes, 1, 2**31), "a run has no votes")
        for counts in (runs.shared, runs.genome_shared):
            _need(_within(counts, 0, 2**31), "a count is negative")
        _need(all(_within(it, -1e30, 1e30) for it in columns[2:]), "a score is out of range")
        if runs.genome_starts.size or runs.genomes.size:
            _check_offsets("genome_starts", runs.genome_starts, runs.genomes.size, reads)
        _need(runs.genomes.size == runs.genome_shared.size, "the genomes' lengths differ")
        _need(_within(runs.genomes, 0, len(self._catalogue.genomes)), "a genome is unknown")
        _need(self._method.fits(features, runs, rule), "the scores do not fit the reads")
        return runs


def stored_heads(message: packed_pb2.Heads, features: Features) -> Heads:
    heads, reads = unpack(Heads, message), features.starts.size - 1
    _check_ids(heads.ids, heads.id_starts, heads.mates)
    _need(heads.id_starts.size - 1 == reads, "id_starts has the wrong length")
    _need(heads.lengths.size == reads * heads.mates, "lengths has the wrong length")
    _need(_within(heads.lengths, 0, 2**31), "a length is out of range")
    return heads
