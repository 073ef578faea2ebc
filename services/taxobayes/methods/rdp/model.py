"""The log-likelihoods of words in classes, and bounds on them.

Classes of like size and lineage form *blocks* of LANES, and blocks form *stripes*. For each word
and block, a *cell* has a bit for each class that holds the word, and says where their
log-likelihoods are. Arithmetic is rounded to single precision wherever the RDP classifier's is, so
scores equal its scores bit for bit.

A *cost* is a log-likelihood as a whole number of steps below zero, rounded towards zero. No class
of a block costs less than the block's *floor* for a word. One that lacks the word costs at least
the cell's *gap* more, and its own *handicap* more again.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from taxobayes.core.arrays import F32, I32, I64, U8, U16, Array, starts_of
from taxobayes.core.intrinsics import count_ones, find_byte, prefetch
from taxobayes.core.kernels import inline, kernel
from taxobayes.core.parallel import ordered_map
from taxobayes.methods.rdp.vectors import GAP_SHIFT, LANES, WIDE_LANES
from taxobayes.methods.rdp.words import UNKNOWN, WORD_LENGTH, WORDS, Coded

STEPS = 16  # in a nat
STRIPE = 8  # blocks, whose cells for one word fill a cache line
IMPOSSIBLE = np.float32(-np.inf)
# From its lowest bit, a cell has the classes, their place among the stripe's entries, and the gap.
_PLACE = (1 << GAP_SHIFT - LANES) - 1
_SIZE_BANDS = (2, 3, 6)  # bounds are tighter among classes with about as many sequences


class Priors(NamedTuple):
    """For each word, P(w) and its logarithm."""

    values: F32
    logs: F32

    @classmethod
    def of(cls, holders: I32, sequences: int) -> "Priors":
        shares = ((np.arange(holders.max() + 1) + 0.5) / (sequences + 1)).astype(np.float32)
        logs, used = np.zeros_like(shares), np.flatnonzero(np.bincount(holders))
        # NumPy's own logarithm may differ from one CPU to another.
        logs[used] = [*map(math.log, shares[used].tolist())]
        return cls(shares[holders], logs[holders])


class Model(NamedTuple):
    nodes: I32  # of each class
    sizes: I32  # for each class, its sequences
    log_sizes: F32  # ln(1 + sequences) for each class, and infinite to the end of the last stripe
    log_priors: F32
    cells: I64  # by word and block
    firsts: I64  # where each stripe's entries start
    entries: F32  # the log-likelihood of each word in each class that holds it
    held: I32  # on request, for each entry, how many of the class's sequences hold the word
    floors: U8  # by run of WIDE_LANES blocks, word and block
    handicaps: U8  # laid out as `log_sizes` is


def aligned(size: int, dtype: type) -> Array:
    """Zeros that start on a cache line, so that no vector straddles two."""
    room = np.zeros(size * np.dtype(dtype).itemsize + 64, np.uint8)
    return room[-room.ctypes.data % 64 :][: room.size - 64].view(dtype)


@inline
def width_of(model: Model) -> int:
    """The number of a word's cells."""
    return model.cells.size // WORDS


@inline
def _entry(cell: int, lane: int) -> int:
    return (cell >> LANES & _PLACE) + count_ones(cell & (1 << lane) - 1)  # type: ignore[no-any-return]


@inline
def log_likelihood(priors: Priors, word: int, held: int, size: int) -> np.float32:
    """Of a word that `held` of a class's `size` sequences hold."""
    if held == 0:
        return np.float32(priors.logs[word] - np.float32(math.log(size + 1.0)))
    share = (np.float32(held) + priors.values[np.uint64(word)]) / np.float32(size + 1)
    return np.float32(math.log(np.float64(share)))


@inline
def held_by(model: Model, word: int, which: int) -> int:
    """How many sequences of one class hold a word."""
    cell, lane = model.cells[word * width_of(model) + which // LANES], which % LANES
    if not cell >> lane & 1:
        return 0
    return int(model.held[model.firsts[which // (STRIPE * LANES)] + _entry(cell, lane)])


@inline
def score_of(model: Model, which: int, words: I64, values: F32) -> np.float32:
    """The sum of a class's log-likelihoods, which also go to `values`.

    The words are given times WIDE_LANES.
    """
    cells, lane, log_size = model.cells[which // LANES :], which % LANES, model.log_sizes[which]
    entries, score = model.entries[model.firsts[which // (STRIPE * LANES)] :], np.float32(0)
    for i in range(words.size):
        cell = cells[np.uint64(words[i] * (width_of(model) // STRIPE) // (WIDE_LANES // STRIPE))]
        if cell & 1 << lane:
            values[i] = value = entries[np.uint64(_entry(cell, lane))]
        else:
            values[i] = value = model.log_priors[np.uint64(words[i] // WIDE_LANES)] - log_size
        score += value
    return score


class _Listing(NamedTuple):
    """The words of each class of one stripe, and how many of its sequences hold each."""

    starts: I64
    words: U16
    held: I32


@inline
def _tally(bases: U8, stamp: int, tallies: I64, words: U16, size: int) -> int:
    """A tally is minus a word's count, above the stamp of the last sequence that held it.

    Stamps rise, so taking this one away borrows from the count only once for each sequence.
    """
    word = 0
    for base in bases[: WORD_LENGTH - 1]:
        word = 4 * word + base
    rest = bases[WORD_LENGTH - 1 :]
    for i in range(rest.size):
        word = 4 * word + rest[i]
        at = words[np.uint64(size)] = np.uint16(word)
        tally = tallies[at]
        tallies[at] = tally - stamp & ~0xFFFFFFFF | stamp
        size += tally == 0
    return size


@inline
def _list_class(sequences: Coded, rows: I64, tallies: I64, words: U16) -> int:
    size = 0
    for number, row in enumerate(rows):
        start, end = sequences.starts[row], sequences.ends[row]
        while start < end:
            stop = find_byte(sequences.codes, UNKNOWN, start, end)
            size = _tally(sequences.codes[start:stop], number + 1, tallies, words, size)
            start = stop + 1
    return size


@kernel
def _list(sequences: Coded, rows: I64, edges: I64, tallies: I64, cells: I64, out: _Listing) -> None:
    """Class i has rows[edges[i]:edges[i + 1]]. Sets the classes' bits in a stripe's cells."""
    for which in range(edges.size - 1):
        words, held = out.words[out.starts[which] :], out.held[out.starts[which] :]
        size = _list_class(sequences, rows[edges[which] : edges[which + 1]], tallies, words)
        for i, word in enumerate(words[:size]):
            held[i], tallies[word] = -(tallies[word] >> 32), 0
            cells[np.uint64(word * STRIPE + which // LANES)] |= 1 << which % LANES
        out.starts[which + 1] = out.starts[which] + size
    place = 0
    for i, cell in enumerate(cells):
        cells[i] = cell | place << LANES
        place += count_ones(cell)


@kernel
def _enter(
    listing: _Listing, priors: Priors, stripe: int, cells: I64, floors: U8, model: Model
) -> None:
    """Fills in a stripe's entries, and lowers its own `floors` to their costs."""
    first = model.firsts[stripe]
    for which in range(listing.starts.size - 1):
        size = model.sizes[stripe * STRIPE * LANES + which]
        for i in range(np.uint64(listing.starts[which]), np.uint64(listing.starts[which + 1])):
            at = np.uint64(listing.words[i] * STRIPE + which // LANES)
            entry = np.uint64(first + _entry(cells[at], which % LANES))
            value = log_likelihood(priors, listing.words[i], listing.held[i], size)
            model.entries[entry], floors[at] = value, min(floors[at], int(-STEPS * value))
            if model.held.size:
                model.held[entry] = listing.held[i]


@kernel
def _bound(least: F32, stripe: int, cells: I64, floors: U8, model: Model) -> None:
    """Fills in a stripe's floors and gaps. `least` is of each block's `log_sizes`."""
    block, width = stripe * STRIPE, width_of(model)
    out = model.floors[block // WIDE_LANES * WIDE_LANES * WORDS + block % WIDE_LANES :]
    for word, log_prior in enumerate(model.log_priors):
        prefetch(model.cells, (word + 16) * width + block)
        for i in range(least.size):
            at = np.uint64(word * STRIPE + i)
            absent = int((least[i] - log_prior) * np.float32(STEPS))
            floor = out[np.uint64(word * WIDE_LANES + i)] = min(floors[at], absent)
            gap = min(absent - floor, 255)
            model.cells[np.uint64(word * width + block + i)] = cells[at] | gap << GAP_SHIFT


def _runs(count: int, size: int) -> int:
    return -(-count // size)


def _widths(stripes: int) -> tuple[int, int]:
    """A word's cells and floors. An odd number of cache lines spreads words over the cache."""
    return (stripes | 1) * STRIPE, _runs(stripes * STRIPE, WIDE_LANES) * WIDE_LANES


def _empty_model(nodes: I32, sizes: I32, words: I64, priors: Priors, *, counted: bool) -> Model:
    """Class i has up to words[i] entries. Room that they do not fill is never touched."""
    stripes = _runs(nodes.size, STRIPE * LANES)
    log_sizes = np.full(stripes * STRIPE * LANES, np.inf, np.float32)
    log_sizes[: sizes.size] = [math.log(size + 1) for size in sizes.tolist()]
    handicaps = np.full(log_sizes.size, 255, np.uint8)
    least = log_sizes.reshape(-1, LANES).min(axis=1).repeat(LANES)[: sizes.size]
    handicaps[: sizes.size] = np.minimum(STEPS * (log_sizes[: sizes.size] - least), 255)
    return Model(
        nodes,
        sizes,
        log_sizes,
        priors.logs,
        cells=aligned(WORDS * _widths(stripes)[0], np.int64),
        firsts=starts_of(words)[:: STRIPE * LANES].copy(),
        entries=np.zeros(words.sum(), np.float32),
        held=np.zeros(words.sum() * counted, np.int32),
        floors=aligned(WORDS * _widths(stripes)[1], np.uint8),
        handicaps=handicaps,
    )


def train(
    sequences: Coded, nodes: I32, priors: Priors, threads: int, *, counted: bool = False
) -> Model:
    """`sequences` and `nodes` are both indexed by the catalogue's rows."""
    rows = sequences.numbers
    bands = np.digitize(np.bincount(nodes[rows]), _SIZE_BANDS)
    rows = rows[np.lexsort((nodes[rows], bands[nodes[rows]]))]
    edges = np.append(np.flatnonzero(np.diff(nodes[rows], prepend=-1)), rows.size)
    words = np.minimum(np.diff(starts_of(sequences.lengths[rows])[edges]), WORDS)
    sizes = np.diff(edges).astype(np.int32)
    model = _empty_model(nodes[rows[edges[:-1]]], sizes, words, priors, counted=counted)

    def fill(stripe: int) -> None:
        first, end = stripe * STRIPE * LANES, (stripe + 1) * STRIPE * LANES
        own, most = edges[first : end + 1], words[first:end].sum() + 1
        listing = _Listing(np.zeros_like(own), np.empty(most, np.uint16), np.empty(most, np.int32))
        cells = aligned(STRIPE * WORDS, np.int64)
        _list(sequences, rows, own, np.zeros(WORDS, np.int64), cells, listing)
        floors = np.full(cells.size, 255, np.uint8)
        _enter(listing, priors, stripe, cells, floors, model)
        least = model.log_sizes[first:end].reshape(-1, LANES).min(axis=1)
        _bound(least[np.isfinite(least)], stripe, cells, floors, model)

    # The large classes are last, and take longest.
    list(ordered_map(fill, reversed(range(_runs(sizes.size, STRIPE * LANES))), threads))
    return model


def classes_of(model: Model, nodes: ArrayLike) -> I64:
    """The class that each node is."""
    order = np.argsort(model.nodes)
    return order[np.searchsorted(model.nodes, nodes, sorter=order)]


def table_memory(classes: int) -> int:
    """The bytes of the cells and the floors."""
    cells, floors = _widths(_runs(classes, STRIPE * LANES))
    return WORDS * (8 * cells + floors)
