"""The messages of which there is one for each read, taken apart and put together by kernels.

The kernels see only what protobuf has parsed and written again, and protobuf parses what they
write, so neither malformed nor unusual encodings get past it.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from google.protobuf.message import Message

from taxobayes.core.arrays import F64, I64, U8, end_to_end
from taxobayes.core.batch import Heads, ReadBatch
from taxobayes.core.errors import InputError
from taxobayes.core.intrinsics import store64
from taxobayes.core.kernels import inline, kernel
from taxobayes.core.scores import Called, Calls
from taxobayes.core.text import put_byte, put_slice
from taxobayes.database.catalogue import Catalogue
from taxobayes.reports.read_calls import taxon_called
from taxobayes.rpc.v1.coordinator_pb2 import Candidate, Read, ReadCall, SampleCalls
from taxobayes.rpc.wire import DELIMITED, FIXED64, VARINT, tag_of
from taxobayes.taxonomy.strings import Strings

_READ_FIELDS = len(Read.DESCRIPTOR.fields)  # numbered from 1: id, sequence and mate
_CALL = tag_of(SampleCalls, "calls", DELIMITED)  # the same in every response that has calls
_ID, _CANDIDATE = (tag_of(ReadCall, name, DELIMITED) for name in ("id", "candidates"))
_TOTAL, _CONFIDENCE = tag_of(ReadCall, "total", VARINT), tag_of(ReadCall, "confidence", FIXED64)
_TAXID, _SHARED = (tag_of(Candidate, name, VARINT) for name in ("taxid", "shared"))
_LENGTH_BYTES = 5  # a length is padded, so that it can be filled in after what it measures
_CALL_ROOM, _CANDIDATE_ROOM = 32, 18  # bytes, besides the texts


class _Pieces(NamedTuple):
    """Encoded fields to choose from, and the choice for each entry."""

    data: U8
    starts: I64
    chosen: I64

    @property
    def size(self) -> int:
        return int(np.diff(self.starts)[self.chosen].sum())


class _Rows(NamedTuple):
    taxa: _Pieces  # for each read
    totals: I64
    starts: I64  # of each read's candidates
    taxids: I64
    shared: I64
    genome_starts: I64
    genomes: _Pieces
    confidences: I64  # for each read, the bits of a float64; negative for none


def listed_batch(request: Message, count: int) -> ReadBatch:
    """The `count` messages in a request's `reads`, with their letters not yet checked."""
    request.DiscardUnknownFields()
    data = np.frombuffer(request.SerializeToString(), np.uint8)
    starts, ends = np.zeros((2, count, _READ_FIELDS), np.int64)
    _find_fields(data, tag_of(type(request), "reads", DELIMITED), starts, ends)
    pairs = np.count_nonzero(starts[:, 2])
    if 0 < pairs < count:
        raise InputError("in one batch, every read has a mate or none has")
    mates = 2 if pairs else 1
    letters = Strings.cut(
        data, starts[:, 1 : 1 + mates].flatten(), ends[:, 1 : 1 + mates].flatten()
    )
    return ReadBatch(*letters, *Strings.cut(data, starts[:, 0].copy(), ends[:, 0].copy()), mates)


def encoded_calls(catalogue: Catalogue, called: Called) -> tuple[memoryview, I64]:
    """A response's `calls`, and where each begins. Any run of them is a whole response."""
    heads, calls = _as_text(called.heads), called.calls
    nodes, each_node = np.unique(calls.nodes, return_inverse=True)
    taxa = (taxon_called(catalogue.tree, node) for node in nodes.tolist())
    genomes, each_genome = np.unique(calls.genomes, return_inverse=True)
    rows = _Rows(
        _pieces([ReadCall(taxid=it.taxid, name=it.name, rank=it.rank) for it in taxa], each_node),
        calls.totals.astype(np.int64),
        calls.starts,
        catalogue.tree.taxids[calls.species].astype(np.int64),
        calls.shared.astype(np.int64),
        calls.genome_starts if calls.genome_starts.size else np.zeros_like(calls.starts),
        _pieces([ReadCall(genomes=[catalogue.genomes[it].id]) for it in genomes], each_genome),
        _confidences(calls).view(np.int64),
    )
    room = _CALL_ROOM * calls.nodes.size + _CANDIDATE_ROOM * calls.species.size
    out = np.empty(room + heads.ids.size + rows.taxa.size + rows.genomes.size, np.uint8)
    starts = np.zeros(calls.nodes.size + 1, np.int64)
    _put_calls(heads.ids, heads.id_starts, rows, out, starts)
    return out[: starts[-1]].data, starts


def _pieces(messages: list[ReadCall], chosen: I64) -> _Pieces:
    return _Pieces(*end_to_end([it.SerializeToString() for it in messages]), chosen)


def _confidences(calls: Calls) -> F64:
    confidences = np.full(calls.nodes.size, -1.0)
    rated = np.flatnonzero(np.diff(calls.ladder_starts))
    confidences[rated] = calls.ladder[calls.ladder_starts[rated]]
    return confidences


def _as_text(heads: Heads) -> Heads:
    """A string in a message must be UTF-8, which a packed id need not be."""
    if heads.ids.max(initial=0) < 0x80:
        return heads
    raw = heads.ids.tobytes()
    ids = [raw[start:end].decode(errors="replace") for start, end in pairwise(heads.id_starts)]
    return Heads(*Strings.of(ids), heads.lengths, heads.mates)


@inline
def _field_at(data: U8, at: int) -> tuple[int, int]:
    """The bounds of the content of a delimited field, whose tag is one byte."""
    size = shift = 0
    while True:
        at += 1
        size |= np.int64(data[at] & 0x7F) << shift  # type: ignore[assignment]
        shift += 7
        if data[at] < 0x80:
            return at + 1, at + 1 + size


@kernel
def _find_fields(data: U8, tag: int, starts: I64, ends: I64) -> None:
    """Fills [read, field] with each field's bounds. An absent field keeps its zeros."""
    at = read = 0
    while at < data.size:
        inner, end = _field_at(data, at)
        if data[at] == tag:
            while inner < end:
                field = (data[inner] >> 3) - 1
                starts[read, field], inner = _field_at(data, inner)
                ends[read, field] = inner
            read += 1
        at = end


@inline
def _put_varint(out: U8, at: int, tag: int, number: int) -> int:
    at = put_byte(out, at, tag)
    while number >= 0x80:
        at, number = put_byte(out, at, number & 0x7F | 0x80), number >> 7
    return put_byte(out, at, number)


@inline
def _put_head(out: U8, start: int, tag: int, end: int) -> None:
    """Fills the room that was left before a delimited field's content."""
    size = end - start - 1 - _LENGTH_BYTES
    out[start] = tag
    for place in range(_LENGTH_BYTES):
        out[start + 1 + place] = size >> 7 * place & 0x7F | (place < _LENGTH_BYTES - 1) << 7


@inline
def _put_piece(out: U8, at: int, pieces: _Pieces, entry: int) -> int:
    which = pieces.chosen[entry]
    return put_slice(out, at, pieces.data, pieces.starts[which], pieces.starts[which + 1])


@kernel
def _put_calls(ids: U8, id_starts: I64, rows: _Rows, out: U8, starts: I64) -> None:
    for read in range(starts.size - 1):
        start, end = id_starts[read], id_starts[read + 1]
        at = _put_varint(out, starts[read] + 1 + _LENGTH_BYTES, _ID, end - start)
        at = _put_piece(out, put_slice(out, at, ids, start, end), rows.taxa, read)
        at = _put_varint(out, at, _TOTAL, rows.totals[read])
        for entry in range(rows.starts[read], rows.starts[read + 1]):
            head = at
            at = _put_varint(out, at + 1 + _LENGTH_BYTES, _TAXID, rows.taxids[entry])
            at = _put_varint(out, at, _SHARED, rows.shared[entry])
            _put_head(out, head, _CANDIDATE, at)
        for entry in range(rows.genome_starts[read], rows.genome_starts[read + 1]):
            at = _put_piece(out, at, rows.genomes, entry)
        if rows.confidences[read] >= 0:
            store64(out, put_byte(out, at, _CONFIDENCE), rows.confidences[read])
            at += 9
        _put_head(out, starts[read], _CALL, at)
        starts[read + 1] = at
