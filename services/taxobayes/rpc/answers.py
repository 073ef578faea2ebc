"""A whole sample's results as messages."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TypeVar

import numpy as np
from google.protobuf.message import Message

from taxobayes.reports.counts import clade_sums
from taxobayes.reports.evidence import Evidence
from taxobayes.reports.profile import chosen_rank
from taxobayes.rpc.limits import PIECE_BYTES
from taxobayes.rpc.rows import encoded_calls
from taxobayes.rpc.v1 import common_pb2
from taxobayes.rpc.v1 import coordinator_pb2 as pb
from taxobayes.rpc.wire import fill

Row = TypeVar("Row", bound=Message)


def _groups(rows: Iterable[Row]) -> Iterator[list[Row]]:
    """Each small enough for a client with gRPC's default limit."""
    group, size = [], 0
    for row in rows:
        group.append(row)
        size += row.ByteSize()
        if size >= PIECE_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group


def _clades(evidence: Evidence) -> Iterator[pb.CladeCount]:
    direct = evidence.counts.reads
    clades = clade_sums(evidence.tree, direct)
    for node in np.flatnonzero(clades).tolist():
        taxon = fill(common_pb2.Taxon(), evidence.tree.taxa[node])
        yield pb.CladeCount(taxon=taxon, direct_reads=direct[node], clade_reads=clades[node])


def _abundances(evidence: Evidence) -> Iterator[pb.Abundance]:
    for row in evidence.abundances(chosen_rank(evidence.tree, None), relatives=True):
        yield pb.Abundance(**row._asdict())


def sample_results(evidence: Evidence) -> Iterator[pb.ClassifySampleResponse]:
    for called in evidence.batches():
        calls, starts = encoded_calls(evidence.legend.catalogue, called)
        cuts = starts[starts.searchsorted(range(0, len(calls), PIECE_BYTES))]
        for start, end in itertools.pairwise(sorted({*cuts.tolist(), len(calls)})):
            response = pb.ClassifySampleResponse()
            response.calls.MergeFromString(calls[start:end].tobytes())
            yield response
    for clades in _groups(_clades(evidence)):
        yield pb.ClassifySampleResponse(report=pb.SampleReport(clades=clades))
    for abundances in _groups(_abundances(evidence)):
        yield pb.ClassifySampleResponse(report=pb.SampleReport(abundances=abundances))


def file_pieces(paths: Mapping[str, Path]) -> Iterator[pb.ClassifySampleResponse]:
    for kind, path in paths.items():
        with path.open("rb") as file:
            for _ in range(0, max(path.stat().st_size, 1), PIECE_BYTES):
                response = pb.ClassifySampleResponse()
                response.file.kind, response.file.data = kind, file.read(PIECE_BYTES)
                yield response
