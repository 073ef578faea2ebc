"""Simulated reads: cut at random from either strand of some records, with sequencing errors."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import F64, I64, U8, Bools, starts_of
from taxobayes.core.batch import ReadBatch
from taxobayes.core.kernels import kernel
from taxobayes.core.text import NEWLINE, SLACK, put_byte, put_number, put_slice


class ReadModel(NamedTuple):
    """The range of the lengths before errors, and the errors' rates for each base."""

    shortest: int
    longest: int
    substitutions: float = 0.0
    indels: float = 0.0  # half insertions and half deletions, of one base each


MODELS = {
    "150": ReadModel(150, 150, 0.005),
    "300": ReadModel(300, 300, 0.005),
    "long": ReadModel(1000, 10_000, 0.02, 0.03),
}

_LETTERS = np.frombuffer(b"ACGT", np.uint8)
_CODES = np.full(256, 4, np.uint8)
_CODES[list(b"ACGTUacgtu")] = [0, 1, 2, 3, 3] * 2
_STRANDS = np.frombuffer(b"ACGTNTGCAN", np.uint8).reshape(2, -1)[:, _CODES]
_LAST_RESORT = 1e-12  # the weight of a base in a record that is too short for a read
_AT, _PLUS, _QUALITY = b"@+F"
_DIGITS = 19


@kernel
def _cut(bases: U8, firsts: I64, flipped: Bools, starts: I64, out: U8) -> None:
    for read, first in enumerate(firsts):
        size = starts[read + 1] - starts[read]
        for i in range(size):
            at = first + size - 1 - i if flipped[read] else first + i
            out[starts[read] + i] = _STRANDS[np.int64(flipped[read]), bases[at]]


def _unnamed(bases: U8, starts: I64) -> ReadBatch:
    return ReadBatch(bases, starts, np.zeros(0, np.uint8), np.zeros_like(starts), 1)


def _weights(records: ReadBatch, model: ReadModel) -> F64:
    sizes = np.diff(records.starts)
    return np.where(sizes >= model.shortest, sizes - model.shortest + 1, sizes * _LAST_RESORT)


def _sites(rng: np.random.Generator, size: int, rate: float) -> I64:
    """Positions, perhaps with repeats, among which each is with probability `rate`."""
    return rng.integers(0, max(size, 1), int(rng.poisson(-math.log1p(-rate) * size)))


def with_errors(reads: ReadBatch, model: ReadModel, rng: np.random.Generator) -> ReadBatch:
    bases, starts = reads.bases.copy(), reads.starts
    changed = _sites(rng, bases.size, model.substitutions)
    changed = changed[_CODES[bases[changed]] < 4]
    bases[changed] = _LETTERS[_CODES[bases[changed]] ^ rng.integers(1, 4, changed.size)]
    if model.indels:
        lost = np.zeros(bases.size, np.bool_)
        lost[_sites(rng, bases.size, model.indels / 2)] = True
        bases, starts = bases[~lost], starts - np.searchsorted(np.flatnonzero(lost), starts)
        gained = np.sort(_sites(rng, bases.size, model.indels / 2))
        bases = np.insert(bases, gained, rng.choice(_LETTERS, gained.size))
        starts = starts + np.searchsorted(gained, starts)
    return reads._replace(bases=bases, starts=starts)


def draw_reads(
    records: ReadBatch, count: int, model: ReadModel, rng: np.random.Generator
) -> ReadBatch:
    """Reads without ids, in capitals, with N for ambiguous letters. The records must have a base.

    No read spans two records. Records under the shortest length are used, whole, only if all are.
    """
    weights = _weights(records, model)
    chosen = rng.choice(weights.size, count, p=weights / weights.sum())
    sizes = np.diff(records.starts)[chosen]
    lengths = np.minimum(rng.integers(model.shortest, model.longest + 1, count), sizes)
    firsts = records.starts[chosen] + rng.integers(0, sizes - lengths + 1)
    reads = _unnamed(np.empty(lengths.sum(), np.uint8), starts_of(lengths))
    _cut(records.bases, firsts, rng.random(count) < 0.5, reads.starts, reads.bases)
    return with_errors(reads, model, rng)


class Sampler:
    """Draws reads evenly from a genome that comes a block at a time, and holds only the reads."""

    def __init__(self, count: int, model: ReadModel, rng: np.random.Generator) -> None:
        self._count, self._model, self._rng, self._weight = count, model, rng, 0.0
        self.reads = _unnamed(np.zeros(0, np.uint8), np.zeros(1, np.int64))

    def add(self, records: ReadBatch) -> None:
        """Each read so far gives way to a new one, with these records' share of the weight."""
        if not (weight := float(_weights(records, self._model).sum())):
            return
        self._weight += weight
        kept = self._rng.random(self.reads.reads) >= weight / self._weight
        new = draw_reads(records, self._count - int(kept.sum()), self._model, self._rng)
        self.reads = _joined([self.reads.select(kept), new])


def _joined(parts: Sequence[ReadBatch]) -> ReadBatch:
    lengths = np.concatenate([np.diff(part.starts) for part in parts])
    return _unnamed(np.concatenate([part.bases for part in parts]), starts_of(lengths))


def decoys(reads: ReadBatch) -> ReadBatch:
    """The reads backwards and not complemented: of the same composition, but from no organism."""
    return _unnamed(reads.bases[::-1].copy(), reads.bases.size - reads.starts[::-1])


@kernel
def _fastq(bases: U8, starts: I64, prefix: U8, first: int, out: U8) -> int:
    at = 0
    for read in range(starts.size - 1):
        at = put_slice(out, put_byte(out, at, _AT), prefix, 0, prefix.size)
        at = put_byte(out, put_number(out, at, first + read), NEWLINE)
        at = put_byte(out, put_slice(out, at, bases, starts[read], starts[read + 1]), NEWLINE)
        at = put_byte(out, put_byte(out, at, _PLUS), NEWLINE)
        size = starts[read + 1] - starts[read]
        out[at : at + size] = _QUALITY
        at = put_byte(out, at + size, NEWLINE)
    return at


def fastq_text(reads: ReadBatch, prefix: str, first: int = 1) -> memoryview:
    """The ids are `prefix` and a number from `first` on. All qualities are the same."""
    name = np.frombuffer(prefix.encode(), np.uint8)
    out = np.empty(2 * reads.bases.size + reads.reads * (name.size + _DIGITS + 6) + SLACK, np.uint8)
    return out[: _fastq(reads.bases, reads.starts, name, first, out)].data
