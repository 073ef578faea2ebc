"""Finds the best class for a query's words, and for each bootstrap sample of them.

A *round* is the whole query (round 0) or one trial. Its *bar* is the cost above which a class
cannot reach the best score so far. A block is skipped if its floors add up to more than the bar.
In the others, a class is scored only if the words that it lacks still leave it within the bar. So
the result is that of scoring every class, of which only a few are scored.
"""

from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import F32, F64, I32, I64, U8, U32, starts_of
from taxobayes.core.intrinsics import prefetch, trailing_zeros
from taxobayes.core.kernels import inline, kernel
from taxobayes.core.scores import Features
from taxobayes.methods.rdp.model import (
    IMPOSSIBLE,
    STEPS,
    STRIPE,
    Model,
    aligned,
    score_of,
    width_of,
)
from taxobayes.methods.rdp.rows import (
    LANES,
    WIDE_LANES,
    add_rows,
    add_wide_rows,
    at_most,
    expand_cells,
    sharing_bits,
    small_sums,
)
from taxobayes.methods.rdp.ties import Ties, wins_tie
from taxobayes.methods.rdp.words import WORDS
from taxobayes.taxonomy.tree import UNCLASSIFIED

TRIALS = 100
_LOOK_UP = 4  # times as long as adding a value that is at hand
_MOST_ROUNDS = 4 * LANES
_NO_BAR = (1 << 32) - 1
_SKEW = 16  # keeps one block's limits from all falling in the same few sets of the CPU's cache
_MULTIPLIER, _MODULUS = 0x5DEECE66D, 1 << 48  # of java.util.Random


class Trials(NamedTuple):
    number: int
    min_words: int
    ties: Ties


class Patch(NamedTuple):
    """For each read, one class whose log-likelihoods are not the model's."""

    classes: I64  # empty for none
    values: F32  # for each key


NO_PATCH = Patch(np.zeros(0, np.int64), np.zeros(0, np.float32))


class Winners(NamedTuple):
    """Read after read, the best class of each round. A read without words has no rounds."""

    starts: I64
    nodes: I32
    scores: F64

    @property
    def firsts(self) -> I32:
        """For each read, the best class for all its words."""
        places = np.where(np.diff(self.starts), self.starts[:-1], -1)
        return np.append(self.nodes, np.int32(UNCLASSIFIED))[places]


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
def _span(round: int, room: Room) -> slice:
    """Of a round's draws."""
    return slice(room.edges[np.uint64(round)], room.edges[np.uint64(round + 1)])


@inline
def _limit_at(block: int, round: int, room: Room) -> np.uint64:
    return np.uint64(round * (room.open.size * LANES + _SKEW) + block)


@inline
def _blocks(model: Model) -> int:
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
def _begin(model: Model, words: I64, min_words: int, room: Room) -> int:
    """Fills in the draws and the limits, and returns the most promising block."""
    for first in range(0, model.floors.size, WIDE_LANES * WORDS):
        for word in words:
            prefetch(model.floors, first + word * WIDE_LANES)
    if words.size != room.edges[1]:
        _draw(words.size, min_words, room)
    for i, place in enumerate(room.draws[: room.edges[-1]]):
        room.drawn[i] = words[np.uint64(place) // np.uint64(LANES)] * WIDE_LANES
    for block in range(0, _blocks(model), WIDE_LANES):
        floors = model.floors[block * WORDS :]
        for round in range(room.best.size):
            add_wide_rows(
                room.limits, _limit_at(block, round, room), floors, room.drawn[_span(round, room)]
            )
    room.best[:], room.winners[:], room.bars[:], best = IMPOSSIBLE, -1, _NO_BAR, 0
    for block in range(_blocks(model)):
        best = block if room.limits[block] < room.limits[best] else best
    return best


@inline
def _bar(score: float | np.float32, words: int) -> int:
    """With room for all that rounding can add to a sum of so many log-likelihoods."""
    bar = STEPS * (words * 2.0**-16 - score) * (1 + words * 2.0**-22)
    return int(min(bar, _NO_BAR)) if words < 1 << 22 else _NO_BAR


@inline
def _offer(model: Model, which: int, score: np.float32, round: int, ties: Ties, room: Room) -> None:
    if score > room.best[round]:
        room.best[round], room.winners[round] = score, which
        room.bars[round] = _bar(score, room.edges[round + 1] - room.edges[round])
    elif score == room.best[round] > IMPOSSIBLE and wins_tie(
        ties, round, model.nodes[which], model.nodes[room.winners[round]]
    ):
        room.winners[round] = which


@inline
def _offer_in(model: Model, which: int, values: F32, rounds: I64, ties: Ties, room: Room) -> None:
    """Enters a class in some rounds, given its log-likelihood for each place."""
    for round in rounds:
        score = np.float32(0)
        for place in room.draws[_span(round, room)]:
            score += values[np.uint64(place) // np.uint64(LANES)]
        _offer(model, which, score, round, ties, room)


@inline
def _fill_tile(model: Model, block: int, round: int, room: Room) -> None:
    """A row for each of a round's draws. Those of round 0 are the places, and so serve all."""
    cells, handicaps = model.cells[block:].view(np.uint8), model.handicaps[block * LANES :]
    words = room.drawn[_span(round, room)]
    expand_cells(room.tile, cells, words, width_of(model) // STRIPE, handicaps)


@inline
def _slack(block: int, round: int, room: Room) -> int:
    return room.bars[np.uint64(round)] - np.int64(room.limits[_limit_at(block, round, room)])  # type: ignore[no-any-return]


@inline
def _within(lanes: int, slack: int, room: Room) -> int:
    return lanes & at_most(room.sums, 0, slack) if slack >= 0 else 0


@inline
def _screen(lanes: int, rows: I64, slack: int, room: Room) -> int:
    """Those of some lanes whose rows of the tile add up to at most the slack."""
    if slack < 0 or (slack < 255 and not lanes & small_sums(room.tile, rows, slack)):
        return 0
    add_rows(room.sums, 0, room.tile, rows)
    return _within(lanes, slack, room)


@inline
def _lanes(model: Model, block: int) -> int:
    """A bit for each class of a block."""
    return (1 << min(model.nodes.size - block * LANES, LANES)) - 1


@inline
def _cheapest(lanes: int, sums: U32) -> int:
    best = trailing_zeros(lanes)
    while lanes:
        lane, lanes = trailing_zeros(lanes), lanes & lanes - 1
        best = lane if sums[lane] < sums[best] else best
    return best  # type: ignore[no-any-return]


@inline
def _lane_of(which: int, block: int) -> int:
    return (which // LANES == block) << which % LANES


@inline
def _contest(model: Model, block: int, rounds: I64, lanes: int, ties: Ties, room: Room) -> None:
    """Lets some of a block's classes compete in some rounds."""
    whole = rounds.size * (room.edges[-1] - room.edges[-2]) >= room.edges[1]
    room.passes[:] = 0
    for i, round in enumerate(rounds):
        if i == 0 or not whole:
            _fill_tile(model, block, 0 if whole else round, room)
        rows, words = room.draws[_span(round, room)], room.drawn[_span(round, room)]
        rows = rows if whole else room.draws[: rows.size]
        left = _screen(lanes, rows, _slack(block, round, room), room)
        while left:
            lane = _cheapest(left, room.sums)
            which = block * LANES + lane
            room.passes[lane] += 1
            # For a class that passes often, it is quicker to look up every word once.
            if (_LOOK_UP * room.passes[lane] - i - 5) * (rounds.size - i) > _LOOK_UP * 8 * (i + 1):
                score_of(model, which, room.drawn[: room.edges[1]], room.values)
                _offer_in(model, which, room.values, rounds[i:], ties, room)
                lanes ^= 1 << lane
            else:
                _offer(model, which, score_of(model, which, words, room.values), round, ties, room)
            left = _within(left ^ 1 << lane, _slack(block, round, room), room)


@inline
def _find_hopes(rounds: I64, room: Room) -> None:
    for run in range(room.open.size):
        hopes, blocks = room.hopes[run * _MOST_ROUNDS :], 0
        hopes[:_MOST_ROUNDS] = 0
        for round in rounds:
            at = _limit_at(run * LANES, round, room)
            hopes[np.uint64(round)] = within = at_most(room.limits, at, room.bars[np.uint64(round)])
            blocks |= within
        room.open[run] = blocks


@inline
def _promising(block: int, room: Room) -> int:
    """Lists the rounds in which the block is still within the bar, and returns how many."""
    count = 0
    for first in range(0, room.best.size, LANES):
        rounds = sharing_bits(room.hopes, block // LANES * _MOST_ROUNDS + first, 1 << block % LANES)
        while rounds:
            round, rounds = first + trailing_zeros(rounds), rounds & rounds - 1
            room.rounds[np.uint64(count)] = round
            count += _slack(block, round, room) >= 0
    return count


@inline
def _next_block(model: Model, block: int, room: Room) -> int:
    """Strikes off a block, and returns the first that is left, or -1."""
    room.open[block // LANES] &= ~(1 << block % LANES)
    for run, blocks in enumerate(room.open):
        if blocks:
            block = run * LANES + trailing_zeros(blocks)
            return block if block < _blocks(model) else -1
    return -1


@kernel
def _sweep(
    model: Model, block: int, rounds: I64, entered: tuple[int, int], ties: Ties, room: Room
) -> None:
    """Lets every class but two compete in some rounds, beginning with those of one block."""
    _find_hopes(rounds, room)
    while block >= 0:
        lanes = _lanes(model, block) & ~(_lane_of(entered[0], block) | _lane_of(entered[1], block))
        _contest(model, block, room.rounds[: _promising(block, room)], lanes, ties, room)
        block = _next_block(model, block, room)


@kernel
def _search(
    model: Model, features: Features, trials: Trials, patch: Patch, room: Room, out: Winners
) -> None:
    """The whole query goes first, because its winner sets a high bar in most trials."""
    for read in range(features.starts.size - 1):
        words = features.keys[features.starts[read] : features.starts[read + 1]]
        if not words.size:
            continue
        block, patched, ties = _begin(model, words, trials.min_words, room), -1, trials.ties
        if patch.classes.size:
            patched, values = patch.classes[read], patch.values[features.starts[read] :]
            _offer_in(model, patched, values, room.every_round, ties, room)
        _sweep(model, block, room.every_round[:1], (patched, patched), ties, room)
        leader, others = room.winners[0], room.every_round[1:]
        if others.size and leader >= 0:
            if leader != patched:
                score_of(model, leader, room.drawn[: words.size], room.values)
                _offer_in(model, leader, room.values, others, ties, room)
            _sweep(model, leader // LANES, others, (patched, leader), ties, room)
        for round, which in enumerate(room.winners):
            out.nodes[out.starts[read] + round] = model.nodes[which] if which >= 0 else -1
            out.scores[out.starts[read] + round] = room.best[round]


def round_starts(features: Features, trials: int) -> I64:
    return starts_of((np.diff(features.starts) > 0) * (trials + 1))


def find_winners(
    model: Model, features: Features, trials: Trials, patch: Patch = NO_PATCH
) -> Winners:
    """A round that no class can win has the node -1."""
    lengths, starts = np.diff(features.starts), round_starts(features, trials.number)
    out = Winners(starts, np.full(starts[-1], -1, np.int32), np.zeros(starts[-1]))
    if model.nodes.size:
        room = Room.of(model, int(lengths.max(initial=0)), trials.number, trials.min_words)
        _search(model, features, trials, patch, room, out)
    return out


@kernel
def score_leaders(model: Model, words: I64, window: float, room: Room, scores: F32) -> None:
    """Each class's score for one query. One more than `window` below the best may be -inf."""
    first, scores[:] = _begin(model, words, 0, room), IMPOSSIBLE
    for step in range(_blocks(model)):
        block = first + step - _blocks(model) * (first + step >= _blocks(model))
        if room.limits[block] <= room.bars[0]:
            _fill_tile(model, block, 0, room)
            lanes = _screen(
                _lanes(model, block), room.draws[: words.size], _slack(block, 0, room), room
            )
            while lanes:
                lane = _cheapest(lanes, room.sums)
                score = scores[block * LANES + lane] = score_of(
                    model, block * LANES + lane, room.drawn[: words.size], room.values
                )
                room.bars[0] = min(room.bars[0], _bar(score - window, words.size))
                lanes = _within(lanes ^ 1 << lane, _slack(block, 0, room), room)
