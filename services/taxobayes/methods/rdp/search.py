"""Finds the best class for a query's words, and for each bootstrap sample of them.

Only the few classes that their bounds allow are scored. The result is that of scoring them all.
"""

from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import F32, F64, I32, I64, starts_of
from taxobayes.core.kernels import inline, kernel
from taxobayes.core.scores import Features
from taxobayes.methods.rdp.bounds import (
    Room,
    bar_of,
    begin,
    blocks_of,
    cheapest,
    fill_tile,
    find_hopes,
    lanes_of,
    next_block,
    promising,
    screen,
    slack_of,
    span,
    within,
)
from taxobayes.methods.rdp.model import (
    IMPOSSIBLE,
    Model,
    score_of,
)
from taxobayes.methods.rdp.ties import Ties, wins_tie
from taxobayes.methods.rdp.vectors import (
    LANES,
)
from taxobayes.taxonomy.tree import UNCLASSIFIED

TRIALS = 100
_LOOK_UP = 4  # times as long as adding a value that is at hand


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


@inline
def _offer(model: Model, which: int, score: np.float32, round: int, ties: Ties, room: Room) -> None:
    if score > room.best[round]:
        room.best[round], room.winners[round] = score, which
        room.bars[round] = bar_of(score, room.edges[round + 1] - room.edges[round])
    elif score == room.best[round] > IMPOSSIBLE and wins_tie(
        ties, round, model.nodes[which], model.nodes[room.winners[round]]
    ):
        room.winners[round] = which


@inline
def _offer_in(model: Model, which: int, values: F32, rounds: I64, ties: Ties, room: Room) -> None:
    """Enters a class in some rounds, given its log-likelihood for each place."""
    for round in rounds:
        score = np.float32(0)
        for place in room.draws[span(round, room)]:
            score += values[np.uint64(place) // np.uint64(LANES)]
        _offer(model, which, score, round, ties, room)


@inline
def _bit_of(which: int, block: int) -> int:
    return (which // LANES == block) << which % LANES


@inline
def _worth_listing(passes: int, seen: int, left: int) -> bool:
    """Whether a class passes so often that it is quicker to look up every word once, which costs
    eight trials' look-ups, and add up all the rounds that are left. Its first pass says nothing."""
    return (_LOOK_UP * (passes - 1) - seen) * left > _LOOK_UP * 8 * seen


@inline
def _contest(model: Model, block: int, rounds: I64, lanes: int, ties: Ties, room: Room) -> None:
    """Lets some of a block's classes compete in some rounds."""
    whole = rounds.size * (room.edges[-1] - room.edges[-2]) >= room.edges[1]
    room.passes[:] = 0
    for i, round in enumerate(rounds):
        if i == 0 or not whole:
            fill_tile(model, block, 0 if whole else round, room)
        rows, words = room.draws[span(round, room)], room.drawn[span(round, room)]
        rows = rows if whole else room.draws[: rows.size]
        left = screen(lanes, rows, slack_of(block, round, room), room)
        while left:
            lane = cheapest(left, room.sums)
            which = block * LANES + lane
            room.passes[lane] += 1
            if _worth_listing(room.passes[lane], i + 1, rounds.size - i):
                score_of(model, which, room.drawn[: room.edges[1]], room.values)
                _offer_in(model, which, room.values, rounds[i:], ties, room)
                lanes ^= 1 << lane
            else:
                _offer(model, which, score_of(model, which, words, room.values), round, ties, room)
            left = within(left ^ 1 << lane, slack_of(block, round, room), room)


@kernel
def _sweep(
    model: Model, block: int, rounds: I64, entered: tuple[int, int], ties: Ties, room: Room
) -> None:
    """Lets every class but two compete in some rounds, beginning with those of one block."""
    find_hopes(rounds, room)
    while block >= 0:
        lanes = lanes_of(model, block) & ~(_bit_of(entered[0], block) | _bit_of(entered[1], block))
        _contest(model, block, room.rounds[: promising(block, room)], lanes, ties, room)
        block = next_block(model, block, room)


@kernel
def _search(
    model: Model, features: Features, trials: Trials, patch: Patch, room: Room, out: Winners
) -> None:
    """The whole query goes first, because its winner sets a high bar in most trials."""
    for read in range(features.starts.size - 1):
        words = features.keys[features.starts[read] : features.starts[read + 1]]
        if not words.size:
            continue
        block, patched, ties = begin(model, words, trials.min_words, room), -1, trials.ties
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
    first, scores[:] = begin(model, words, 0, room), IMPOSSIBLE
    places, drawn = room.draws[: words.size], room.drawn[: words.size]
    for step in range(blocks_of(model)):
        block = first + step - blocks_of(model) * (first + step >= blocks_of(model))
        if slack_of(block, 0, room) >= 0:
            fill_tile(model, block, 0, room)
            lanes = screen(lanes_of(model, block), places, slack_of(block, 0, room), room)
            while lanes:
                lane = cheapest(lanes, room.sums)
                which = block * LANES + lane
                scores[which] = score_of(model, which, drawn, room.values)
                room.bars[0] = min(room.bars[0], bar_of(scores[which] - window, words.size))
                lanes = within(lanes ^ 1 << lane, slack_of(block, 0, room), room)
