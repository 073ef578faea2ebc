"""Word counts by class, and the log-likelihoods that follow from them.

Classes are taken in lineage order, in blocks of LANES, so a block holds close relatives. For each
word and block, a *cell* has a bit for each class that holds the word and, above those bits, the
place of their counts among the word's entries. Arithmetic is rounded to single precision wherever
the RDP classifier's is, so scores equal its scores bit for bit.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import F32, I32, I64, U8, U16, starts_of
from taxobayes.core.intrinsics import LANES, count_ones, prefetch, trailing_zeros
from taxobayes.core.kernels import inline, kernel
from taxobayes.core.parallel import ordered_map
from taxobayes.methods.rdp.words import WORD_LENGTH, WORDS, Coded, shift_in

HOLDING = (1 << LANES) - 1  # the bits of a cell that stand for classes
STEPS = 8
_PART = 4096  # the words that a thread takes at a time
IMPOSSIBLE = np.float32(-np.inf)


class Priors(NamedTuple):
    """For each word, P(w) and its logarithm."""

    values: F32
    logs: F32

    @classmethod
    def of(cls, holders: I32, sequences: int) -> "Priors":
        values = ((holders + 0.5) / (sequences + 1)).astype(np.float32)
        distinct, which = np.unique(values, return_inverse=True)
        # NumPy's own logarithm may differ from one CPU to another.
        return cls(values, np.array([*map(math.log, distinct.tolist())], np.float32)[which])


class Counts(NamedTuple):
    nodes: I32  # of each class, rising
    sizes: I32  # for each class, its sequences
    cells: I64  # word after word, one for each block
    firsts: I64  # where each word's entries start
    entries: I32  # how many of a class's sequences hold a word, where any do


class Model(NamedTuple):
    nodes: I32
    cells: I64
    firsts: I64
    entries: F32  # log-likelihoods in place of counts
    log_priors: F32
    log_sizes: F32  # ln(1 + sequences) for each lane of each block; infinite past the last class
    ceilings: F32  # word after word, the highest log-likelihood in each block; padded to LANES
    # How far a class that lacks a word is at least short of the ceiling, in 1/STEPS, in two parts:
    gaps: U8  # laid out as the ceilings are, for the block's smallest class
    handicaps: U8  # for each lane, what its own size adds


def padded(count: int) -> int:
    return -(-count // LANES) * LANES


def aligned(size: int) -> F32:
    """Zeros that start on a cache line, so that no vector straddles two."""
    room = np.zeros(size + 16, np.float32)
    return room[-room.ctypes.data % 64 // 4 :][:size]


@inline
def blocks_of(table: Counts | Model) -> int:
    return table.cells.size // WORDS


@inline
def width_of(model: Model) -> int:
    """The number of a word's ceilings."""
    return model.ceilings.size // WORDS


@inline
def log_size(size: int) -> np.float32:
    return np.float32(math.log(size + 1.0))


@inline
def log_likelihood(priors: Priors, word: int, held: int, size: int) -> np.float32:
    """Of a word that `held` of a class's `size` sequences hold."""
    if held == 0:
        return np.float32(priors.logs[word] - log_size(size))
    share = (np.float32(held) + priors.values[word]) / np.float32(size + 1)
    return np.float32(math.log(np.float64(share)))


@inline
def held_by(counts: Counts, word: int, which: int) -> int:
    """How many sequences of one class hold a word."""
    bit, cell = 1 << which % LANES, counts.cells[word * blocks_of(counts) + which // LANES]
    if not cell & bit:
        return 0
    return int(counts.entries[counts.firsts[word] + (cell >> LANES) + count_ones(cell & bit - 1)])


class _Listing(NamedTuple):
    """The words of each class of one block, and how many of its sequences hold each."""

    starts: I64
    words: U16
    held: I32


@kernel
def _list(sequences: Coded, edges: I64, tallies: I64, out: _Listing) -> None:
    """A tally is a word's count, under the number of the last sequence that held it."""
    size = 0
    for lane in range(edges.size - 1):
        for sequence in range(edges[lane], edges[lane + 1]):
            word, run, stamp = 0, 0, sequence + 1 << 32
            for code in sequences.codes[
                sequences.starts[sequence] : sequences.starts[sequence + 1]
            ]:
                word, run = shift_in(word, run, code)
                if run >= WORD_LENGTH:
                    tally, out.words[np.uint64(size)] = tallies[np.uint64(word)], word
                    tallies[np.uint64(word)] = stamp | (tally & 0xFFFFFFFF) + (tally < stamp)
                    size += tally == 0
        out.starts[lane + 1] = size
        for i in range(out.starts[lane], size):
            out.held[i], tallies[out.words[i]] = tallies[out.words[i]] & 0xFFFFFFFF, 0


@kernel
def _count_classes(words: U16, classes: I64) -> None:
    for word in words:
        classes[word] += 1


@kernel
def _enter(listing: _Listing, block: int, used: I64, counts: Counts) -> None:
    """Adds a block's entries. `used` counts each word's entries so far."""
    blocks = blocks_of(counts)
    for lane in range(listing.starts.size - 1):
        for i in range(listing.starts[lane], listing.starts[lane + 1]):
            word, later = listing.words[i], listing.words[min(i + 24, listing.words.size - 1)]
            prefetch(counts.cells, later * blocks + block)
            prefetch(counts.entries, counts.firsts[later] + used[later])
            cell = counts.cells[word * blocks + block]
            counts.cells[word * blocks + block] = (cell or used[word] << LANES) | 1 << lane
            counts.entries[counts.firsts[word] + used[word]] = listing.held[i]
            used[word] += 1


def count_words(sequences: Mapping[int, U8], nodes: I32, threads: int) -> Counts:
    """`sequences` and `nodes` are both indexed by the catalogue's rows."""
    rows = np.fromiter(sequences, np.int64)
    rows = rows[np.argsort(nodes[rows])]
    own, sizes = np.unique(nodes[rows], return_counts=True)
    members = starts_of(sizes)

    def list_block(first: int) -> _Listing:
        edges = members[first : first + LANES + 1]
        codes = [sequences[row] for row in rows[edges[0] : edges[-1]].tolist()]
        coded = Coded(np.concatenate(codes), starts_of([it.size for it in codes]))
        most = min(coded.codes.size, LANES * WORDS + 1)
        out = _Listing(np.zeros_like(edges), np.empty(most, np.uint16), np.empty(most, np.int32))
        _list(coded, edges - edges[0], np.zeros(WORDS, np.int64), out)
        size = out.starts[-1]
        return _Listing(out.starts, out.words[:size].copy(), out.held[:size].copy())

    listings = list(ordered_map(list_block, range(0, own.size, LANES), threads))
    classes, stretches = np.zeros(WORDS, np.int64), []
    for blocks in np.array_split(np.arange(len(listings)), threads):
        stretches.append((blocks.tolist(), classes.copy()))  # with the entries that come before it
        for block in blocks:
            _count_classes(listings[block].words, classes)
    cells, entries = np.zeros(WORDS * len(listings), np.int64), np.empty(classes.sum(), np.int32)
    counts = Counts(own, sizes.astype(np.int32), cells, starts_of(classes), entries)

    def enter(stretch: tuple[list[int], I64]) -> None:
        blocks, used = stretch
        for block in blocks:
            _enter(listings[block], block, used, counts)

    list(ordered_map(enter, stretches, threads))
    return counts


@kernel
def _derive(counts: Counts, priors: Priors, least: F32, first: int, end: int, model: Model) -> None:
    """Fills in the entries and ceilings of some words. `least` is of each block's `log_sizes`."""
    for word in range(first, end):
        entry, ceilings = counts.firsts[word], model.ceilings[word * width_of(model) :]
        for block in range(least.size):
            holding = counts.cells[word * least.size + block] & HOLDING
            ceiling = absent = priors.logs[word] - least[block]
            while holding:
                size = counts.sizes[block * LANES + trailing_zeros(holding)]
                value = log_likelihood(priors, word, counts.entries[entry], size)
                model.entries[entry], ceiling = value, max(ceiling, value)
                entry, holding = entry + 1, holding & holding - 1
            ceilings[block] = ceiling
            model.gaps[word * width_of(model) + block] = min(int(STEPS * (ceiling - absent)), 255)


def derive_model(counts: Counts, priors: Priors, threads: int) -> Model:
    log_sizes = np.full(padded(counts.sizes.size), np.inf, np.float32)
    log_sizes[: counts.sizes.size] = [math.log(size + 1) for size in counts.sizes.tolist()]
    entries = np.zeros(counts.entries.size + LANES, np.float32)
    least = log_sizes.reshape(-1, LANES).min(axis=1)
    ceilings = aligned(WORDS * padded(least.size))
    gaps = np.zeros(ceilings.size, np.uint8)
    handicaps = np.minimum(STEPS * (log_sizes - least.repeat(LANES)), 255).astype(np.uint8)
    model = Model(
        counts.nodes,
        counts.cells,
        counts.firsts,
        entries,
        priors.logs,
        log_sizes,
        ceilings,
        gaps,
        handicaps,
    )

    def derive(first: int) -> None:
        _derive(counts, priors, least, first, first + _PART, model)

    list(ordered_map(derive, range(0, WORDS, _PART), threads))
    return model


def table_memory(classes: int) -> int:
    """The bytes of the cells, the ceilings and the gaps."""
    blocks = padded(classes) // LANES
    return WORDS * (8 * blocks + 5 * padded(blocks))
