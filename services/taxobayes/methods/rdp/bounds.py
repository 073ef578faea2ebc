"""Draws a query's words, and rules out the classes that cannot win with them.

A *round* is the whole query (round 0) or one trial. Its *bar* is the cost above which a class
cannot reach the best score so far. A block is ruled out if its floors add up to more than the bar,
and a class of another block if the words that it lacks take it over the bar.
"""

from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import F32, I32, I64, U8, U32
from taxobayes.core.intrinsics import prefetch, trailing_zeros
from taxobayes.core.kernels import inline
from taxobayes.methods.rdp.model import (
    IMPOSSIBLE,
    STEPS,
    STRIPE,
    Model,
    aligned,
    width_of,
)
from taxobayes.methods.rdp.vectors import (
    LANES,
    WIDE_LANES,
    add_rows,
    add_wide_rows,
    at_most,
    expand_cells,
    sharing_bits,
    small_sums,
)
from taxobayes.methods.rdp.words import WORDS

_MOST_ROUNDS = 4 * LANES
_NO_BAR = (1 << 32) - 1
_SKEW = 16  # keeps one block's limits from all falling in the same few sets of the CPU's cache
_MULTIPLIER, _MODULUS = 0x5DEECE66D, 1 << 48  # of java.util.Random


class Room(NamedTuple):
    """Scratch space for one read."""

    edges: I64  # where each round's draws start
    draws: I64  # places in the read's list of words, times LANES
    drawn: I64  # the words there, times WIDE_LANES
    limits: U32  # round after round, the sum of each block's floors, and then _SKEW more
    best: F32  # for each round, the highest score so far,
    winners: I64  # its class,
    bars: I64  # and its bar
    open: I64  # for each run of LANES blocks, a bit for each that is within some round's bar
    hopes: U32  # by run and round, a bit for each block that is within that round's bar
    every_round: I64
    rounds: I64  # those in which the block in hand competes
    tile: U8  # place after place, how much each class of that block costs above the floor, at least
    sums: U32  # of the tile, for each class
    passes: I32  # for each class, the rounds in which its sum was within the bar
    values: F32  # one class's log-likelihoods

    @classmethod
    def of(cls, model: Model, words: int, trials: int = 0, min_words: int = 0) -> "Room":
        rounds, width = trials + 1, model.floors.size // WORDS
        draws, drawn = np.empty((2, words + trials * max(words // 8, min_words)), np.int64)
        return cls(
            edges=np.zeros(rounds + 1, np.int64),
            draws=draws,
            drawn=drawn,
            limits=aligned(rounds * (width + _SKEW), np.uint32),
            best=np.empty(rounds, np.float32),
            winners=np.empty(rounds, np.int64),
            bars=np.empty(rounds, np.int64),
            open=np.empty(width // LANES, np.int64),
            hopes=np.zeros(width // LANES * _MOST_ROUNDS, np.uint32),
            every_round=np.arange(rounds),
            rounds=np.empty(rounds, np.int64),
            tile=aligned(words * LANES, np.uint8),
            sums=aligned(LANES, np.uint32),
            passes=np.empty(LANES, np.int32),
            values=np.empty(max(words, min_words), np.float32),
        )


@inline
def span(round: int, room: Room) -> slice:
    """Of a round's draws."""
    return slice(room.edges[np.uint64(round)], room.edges[np.uint64(round + 1)])


@inline
def _limit_at(block: int, round: int, room: Room) -> np.uint64:
    return np.uint64(round * (room.open.size * LANES + _SKEW) + block)


@inline
def blocks_of(model: Model) -> int:
    return (model.nodes.size + LANES - 1) // LANES


@inline
def _draw(words: int, min_words: int, room: Room) -> None:
    """The places that the RDP classifier draws, which depend only on the number of words."""
    for place in range(words):
        room.draws[place] = place * LANES
    for round in range(room.best.size):
        room.edges[round + 1] = words + round * max(words // 8, min_words)
    state, at = 1 ^ _MULTIPLIER, words
    while at < room.edges[-1]:
        state = (state * _MULTIPLIER + 11) & (_MODULUS - 1)
        bits = state >> 17
        if words & words - 1 == 0:
            room.draws[at] = (words * bits >> 31) * LANES
            at += 1
        else:
            place = int(np.uint32(bits) % np.uint32(words))
            room.draws[at] = place * LANES
            at += bits - place + words - 1 < 1 << 31


@inline
def begin(model: Model, words: I64, min_words: int, room: Room) -> int:
    """Fills in the draws and the limits, and returns the most promising block."""
    for first in range(0, model.floors.size, WIDE_LANES * WORDS):
        for word in words:
            prefetch(model.floors, first + word * WIDE_LANES)
    if words.size != room.edges[1]:
        _draw(words.size, min_words, room)
    for i, place in enumerate(room.draws[: room.edges[-1]]):
        room.drawn[i] = words[np.uint64(place) // np.uint64(LANES)] * WIDE_LANES
    for block in range(0, blocks_of(model), WIDE_LANES):
        floors = model.floors[block * WORDS :]
        for round in range(room.best.size):
            drawn = room.drawn[span(round, room)]
            add_wide_rows(room.limits, _limit_at(block, round, room), floors, drawn)
    room.best[:], room.winners[:], room.bars[:], best = IMPOSSIBLE, -1, _NO_BAR, 0
    for block in range(blocks_of(model)):
        best = block if room.limits[block] < room.limits[best] else best
    return best


@inline
def bar_of(score: float | np.float32, words: int) -> int:
    """With room for all that rounding can add to a sum of so many log-likelihoods."""
    bar = STEPS * (words * 2.0**-16 - score) * (1 + words * 2.0**-23)
    return int(min(bar, _NO_BAR)) if words < 1 << 23 else _NO_BAR


@inline
def fill_tile(model: Model, block: int, round: int, room: Room) -> None:
    """A row for each of a round's draws. Those of round 0 are the places, and so serve all."""
    cells, handicaps = model.cells[block:].view(np.uint8), model.handicaps[block * LANES :]
    words = room.drawn[span(round, room)]
    expand_cells(room.tile, cells, words, width_of(model) // STRIPE, handicaps)


@inline
def slack_of(block: int, round: int, room: Room) -> int:
    """How much more than the block's floors a class may cost. With no bar, the sums may wrap."""
    bar, limit = room.bars[np.uint64(round)], room.limits[_limit_at(block, round, room)]
    return int(bar - np.int64(limit) * (bar != _NO_BAR))


@inline
def within(lanes: int, slack: int, room: Room) -> int:
    return lanes & at_most(room.sums, 0, slack) if slack >= 0 else 0


@inline
def screen(lanes: int, rows: I64, slack: int, room: Room) -> int:
    """Those of some lanes whose rows of the tile add up to at most the slack."""
    if slack < 0 or (slack < 255 and not lanes & small_sums(room.tile, rows, slack)):
        return 0
    add_rows(room.sums, 0, room.tile, rows)
    return within(lanes, slack, room)


@inline
def lanes_of(model: Model, block: int) -> int:
    """A bit for each class of a block."""
    return (1 << min(model.nodes.size - block * LANES, LANES)) - 1


@inline
def cheapest(lanes: int, sums: U32) -> int:
    best = trailing_zeros(lanes)
    while lanes:
        lane, lanes = trailing_zeros(lanes), lanes & lanes - 1
        best = lane if sums[lane] < sums[best] else best
    return best  # type: ignore[no-any-return]


@inline
def find_hopes(rounds: I64, room: Room) -> None:
    for run in range(room.open.size):
        hopes, blocks = room.hopes[run * _MOST_ROUNDS :], 0
        hopes[:_MOST_ROUNDS] = 0
        for round in rounds:
            at = _limit_at(run * LANES, round, room)
            hopes[np.uint64(round)] = within = at_most(room.limits, at, room.bars[np.uint64(round)])
            blocks |= within
        room.open[run] = blocks


@inline
def promising(block: int, room: Room) -> int:
    """Lists the rounds in which the block is still within the bar, and returns how many."""
    count = 0
    for first in range(0, room.best.size, LANES):
        rounds = sharing_bits(room.hopes, block // LANES * _MOST_ROUNDS + first, 1 << block % LANES)
        while rounds:
            round, rounds = first + trailing_zeros(rounds), rounds & rounds - 1
            room.rounds[np.uint64(count)] = round
            count += slack_of(block, round, room) >= 0
    return count


@inline
def next_block(model: Model, block: int, room: Room) -> int:
    """Strikes off a block, and returns the first that is left, or -1."""
    room.open[block // LANES] &= ~(1 << block % LANES)
    for run, blocks in enumerate(room.open):
        if blocks:
            block = run * LANES + trailing_zeros(blocks)
            return block if block < blocks_of(model) else -1
    return -1
