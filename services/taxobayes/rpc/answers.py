"""Calls and reports as messages, and calls back from them."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TypeVar

import numpy as np
from google.protobuf.message import Message

from taxobayes.core.scores import Called
from taxobayes.database.catalogue import Catalogue
from taxobayes.reports.counts import clade_sums
from taxobayes.reports.evidence import Evidence
from taxobayes.reports.profile import chosen_rank
from taxobayes.reports.read_calls import ReadCall, read_calls
from taxobayes.rpc.limits import PIECE_BYTES
from taxobayes.rpc.v1 import common_pb2
from taxobayes.rpc.v1 import coordinator_pb2 as pb
from taxobayes.rpc.wire import fill

Row = TypeVar("Row", bound=Message)


def call_messages(catalogue: Catalogue, called: Called) -> Iterator[pb.ReadCall]:
    ids, spans = called.heads.ids.tobytes(), itertools.pairwise(called.heads.id_starts.tolist())
    for (start, end), call in zip(spans, read_calls(catalogue, called.calls), strict=True):
        fields = call._asdict()
        fields["candidates"] = [{"taxid": it, "shared": n} for it, n in call.candidates.items()]
        yield pb.ReadCall(id=ids[start:end].decode(errors="replace"), **fields)


def call_from(message: pb.ReadCall) -> ReadCall:
    return ReadCall(*(getattr(message, name) for name in ReadCall._fields))._replace(
        candidates={it.taxid: it.shared for it in message.candidates},
        confidence=message.confidence if message.HasField("confidence") else None,
        genomes=tuple(message.genomes),
    )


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
        for calls in _groups(call_messages(evidence.legend.catalogue, called)):
            yield pb.ClassifySampleResponse(calls=pb.SampleCalls(calls=calls))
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
