"""What is kept in memory of a sample of any size, by the species that each read matches best.

That is the number of reads, a HyperLogLog sketch of the minimizers that they share with the
species, and a uniform draw of the reads themselves. A rare species keeps all its reads.
"""

from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import F64, I32, I64, U8, grown
from taxobayes.core.intrinsics import leading_zeros, raise_to, trailing_zeros
from taxobayes.core.kernels import inline, kernel
from taxobayes.core.scores import LANES, Calls, first_word
from taxobayes.methods.minimizer.voting import LISTED

WITNESSES = 4  # keys that stand for a read's place in the genome
CANDIDATES = LISTED
DRAWN = np.dtype(
    [
        ("ticket", np.int32),  # uniform below TICKETS; the lowest are drawn
        ("total", np.int32),
        ("witnesses", np.int32, WITNESSES),
        ("species", np.int32, CANDIDATES),
        ("shared", np.int32, CANDIDATES),  # 0 past the last candidate
    ]
)
TICKETS = (1 << 31) - 1  # also stands for no witness
_TICKET, _TOTAL, _WITNESS, _SPECIES, _SHARED = 0, 1, 2, 2 + WITNESSES, 2 + WITNESSES + CANDIDATES
_WIDTH = _SHARED + CANDIDATES
_FEWEST, _MOST = 64, 8192  # reads drawn for an abundant species
_BUDGET = 1 << 17  # reads drawn in all, beyond each species' first _FEWEST
_EVEN = 1 << 15  # reads drawn evenly from the whole sample, however many species share the budget
_REGISTER_BITS = 12  # for an error of 1.6%
_REGISTERS = 1 << _REGISTER_BITS


class Census(NamedTuple):
    """For each species that some read matches best, rising."""

    species: I32
    reads: I64
    hits: I64  # the keys that those reads share with it, with repeats
    distinct: F64
    drawn: np.ndarray  # of DRAWN, in input order
    owners: I64  # for each read drawn, its best species' place in these arrays
    unmatched: int  # reads with no candidate


@kernel
def _sketch(calls: Calls, registers: U8) -> None:
    for read in range(calls.nodes.size):
        if calls.starts[read] == calls.starts[read + 1]:
            continue
        base = np.int64(calls.species[calls.starts[read]]) << _REGISTER_BITS
        word = first_word(calls.key_starts, read)
        for at in range(calls.key_starts[read], calls.key_starts[read + 1], LANES):
            held = np.int64(calls.held[word])
            word += 1
            while held:
                hashed = calls.keys[np.uint64(at + trailing_zeros(held))] * 0x2545F4914F6CDD1D
                held &= held - 1
                register = base + ((hashed >> 64 - _REGISTER_BITS) & (_REGISTERS - 1))
                rank = leading_zeros(hashed << _REGISTER_BITS) + 1
                if registers[np.uint64(register)] < rank:
                    raise_to(registers, register, rank)


def _cardinalities(registers: U8) -> F64:
    """Flajolet's estimate for each row, with linear counting while many registers are empty."""
    raw: F64 = 0.7213 * _REGISTERS**2 / (0.5 ** np.arange(66))[registers].sum(axis=1)
    empty = (registers == 0).sum(axis=1)
    linear: F64 = _REGISTERS * np.log(_REGISTERS / np.maximum(empty, 1))
    return np.where(linear <= 3 * _REGISTERS, linear, raw)


@kernel
def _count(calls: Calls, reads: I64, hits: I64) -> None:
    for read in range(calls.nodes.size):
        best = calls.starts[read]
        if best < calls.starts[read + 1]:
            reads[calls.species[best]] += 1
            hits[calls.species[best]] += calls.shared[best]


@inline
def _ticket(number: int) -> int:
    mixed = (number + 1) * 0x2545F4914F6CDD1D
    return ((mixed ^ (mixed >> 29)) * 0x1B03738712FAD5C9 >> 32) & (TICKETS - 1)


@inline
def _witness(calls: Calls, read: int, row: I32) -> None:
    """The least of the keys that the read shares with its best species: overlapping reads tend
    to have the same."""
    first = second = third = fourth = TICKETS
    word = first_word(calls.key_starts, read)
    for at in range(calls.key_starts[read], calls.key_starts[read + 1], LANES):
        held = np.int64(calls.held[word])
        word += 1
        while held:
            key = calls.keys[np.uint64(at + trailing_zeros(held))] & TICKETS
            held &= held - 1
            first, key = min(first, key), max(first, key)
            second, key = min(second, key), max(second, key)
            third, key = min(third, key), max(third, key)
            fourth = min(fourth, key)
    row[_WITNESS], row[_WITNESS + 1], row[_WITNESS + 2] = first, second, third
    row[_WITNESS + 3] = fourth


@kernel
def _draw(calls: Calls, number: int, limits: I64, rows: I32) -> int:
    """`number` is the first read's in the sample. Returns how many rows it filled."""
    count = 0
    for read in range(calls.nodes.size):
        best, end, ticket = calls.starts[read], calls.starts[read + 1], _ticket(number + read)
        if best == end or ticket >= limits[calls.species[best]]:
            continue
        row = rows[count]
        count += 1
        row[_TICKET], row[_TOTAL] = ticket, calls.totals[read]
        _witness(calls, read, row)
        for i in range(CANDIDATES):
            entry = min(best + i, end - 1)
            row[_SPECIES + i] = calls.species[entry]
            row[_SHARED + i] = calls.shared[entry] * (best + i < end)
    return count


@kernel
def _thin(rows: I32, limits: I64) -> int:
    count = 0
    for row in range(rows.shape[0]):
        if rows[row, _TICKET] < limits[rows[row, _SPECIES]]:
            for i in range(_WIDTH):
                rows[count, i] = rows[row, i]
            count += 1
    return count


class Survey:
    """Its census depends on the reads and their order alone, not on batches or threads."""

    def __init__(self, nodes: int) -> None:
        self._registers = np.zeros(nodes << _REGISTER_BITS, np.uint8)
        self._reads, self._hits, self._limits = np.zeros((3, nodes), np.int64)
        self._rows, self._filled, self._seen = np.empty(0, np.int32), 0, 0

    def sketch(self, calls: Calls) -> None:
        """Safe on any thread."""
        _sketch(calls, self._registers)

    def add(self, calls: Calls) -> None:
        """Takes the next batch in input order."""
        _count(calls, self._reads, self._hits)
        self._lower_limits()
        if (self._filled + calls.nodes.size) * _WIDTH > self._rows.size:
            self._filled = _thin(self._table[: self._filled], self._limits)
            if (room := 2 * (self._filled + calls.nodes.size) * _WIDTH) > self._rows.size:
                self._rows = grown(self._rows[: self._filled * _WIDTH], room)
        self._filled += _draw(calls, self._seen, self._limits, self._table[self._filled :])
        self._seen += calls.nodes.size

    @property
    def _table(self) -> I32:
        return self._rows.reshape(-1, _WIDTH)

    def _lower_limits(self) -> None:
        """A limit never rises, so a read that is let go would not have been drawn at the end."""
        species = np.flatnonzero(self._reads)
        reads, most = self._reads[species], _MOST
        further = np.maximum(reads - _FEWEST, 0)
        while np.minimum(further, most - _FEWEST).sum() > _BUDGET:
            most //= 2
        limits = np.maximum(TICKETS * most // reads, TICKETS * _EVEN // max(reads.sum(), 1))
        self._limits[species] = np.minimum(limits, TICKETS * np.minimum(reads, _MOST) // reads)

    def census(self) -> Census:
        self._filled = _thin(self._table[: self._filled], self._limits)
        species = np.flatnonzero(self._reads).astype(np.int32)
        sketches = self._registers.reshape(-1, _REGISTERS)
        groups = np.array_split(species, species.size // 256 + 1)
        distinct = np.concatenate([_cardinalities(sketches[group]) for group in groups])
        drawn = self._rows[: self._filled * _WIDTH].view(DRAWN)
        hits = self._hits[species]
        reads, distinct = self._reads[species], np.minimum(distinct, hits)
        owners = (np.cumsum(self._reads > 0) - 1)[drawn["species"][:, 0]]
        return Census(species, reads, hits, distinct, drawn, owners, self._seen - int(reads.sum()))
