"""Finds the best class for a query's words, and for each bootstrap sample of them.

A *round* is the whole query (round 0) or one trial. Rounding is monotonic, so a block's ceilings,
added in a round's order, are at least the score of each of its classes. Only a block whose sum
reaches a round's best score so far is opened, and the result is that of scoring every class.

Before that comes a cheaper test, in bytes: each word that a class lacks leaves it short of the
ceiling by a known amount, and often every class of the block is too far short to win.
"""

from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import F32, F64, I32, I64, U8, starts_of
from taxobayes.core.intrinsics import (
    LANES,
    add_rows,
    copy_bytes,
    equal_mask32,
    expand_row,
    least_sum,
    mask_row,
    prefetch,
    trailing_zeros,
)
from taxobayes.core.kernels import inline, kernel
from taxobayes.core.scores import Features
from taxobayes.methods.rdp.model import IMPOSSIBLE, STEPS, Model, aligned, blocks_of, width_of
from taxobayes.methods.rdp.ties import Ties, wins_tie
from taxobayes.methods.rdp.words import WORDS
from taxobayes.taxonomy.tree import UNCLASSIFIED

TRIALS = 100
_LEADERS = 6  # blocks that are taken in order of promise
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
    draws: I64  # places in the read's list of words
    limits: F32  # round after round, the sum of each block's ceilings, and then _SKEW more
    tile: F32  # word after word, the log-likelihoods of the open block
    sums: F32  # for each lane
    best: F32  # for each round, the highest score so far
    rounds: I64  # those in which the open block competes
    hopes: I32  # for each block still to open, the rounds that it might win after the first block
    shortfalls: U8  # word after word, for each lane

    @classmethod
    def of(cls, model: Model, words: int, trials: int = 0, min_words: int = 0) -> "Room":
        draws = words + trials * max(words // 8, min_words)
        return cls(
            np.zeros(trials + 2, np.int64),
            np.empty(draws, np.int64),
            aligned((trials + 1) * (model.ceilings.size // WORDS + _SKEW)),
            aligned(words * LANES),
            np.empty(LANES, np.float32),
            np.empty(trials + 1, np.float32),
            np.empty(trials + 1, np.int64),
            np.empty(model.ceilings.size // WORDS, np.int32),
            aligned(words * LANES // 4).view(np.uint8),
        )


@inline
def _draw(words: int, trials: Trials, room: Room) -> None:
    """The places that the RDP classifier draws, which depend only on the number of words."""
    for place in range(words):
        room.draws[place] = place
    for round in range(trials.number + 1):
        room.edges[round + 1] = words + round * max(words // 8, trials.min_words)
    state, at = 1 ^ _MULTIPLIER, words
    while at < room.edges[-1]:
        state = (state * _MULTIPLIER + 11) & (_MODULUS - 1)
        bits = state >> 17
        if words & words - 1 == 0:
            room.draws[at] = words * bits >> 31
            at += 1
        else:
            room.draws[at] = np.uint32(bits) % np.uint32(words)
            at += bits - room.draws[at] + words - 1 < 1 << 31


@inline
def _add_ceilings(model: Model, words: I64, room: Room) -> int:
    """Fills in the limits, and returns the most promising block."""
    width = width_of(model)
    for word in words:
        for lane in range(0, width, 16):
            prefetch(model.ceilings, word * width + lane)
    for lane in range(0, width, LANES):
        for i, word in enumerate(words):
            copy_bytes(room.tile, i * LANES, model.ceilings, word * width + lane, 4 * LANES)
        for round in range(room.best.size):
            draws = room.draws[room.edges[round] : room.edges[round + 1]]
            add_rows(room.limits, round * (width + _SKEW) + lane, room.tile, draws, LANES)
    best = 0
    for block in range(blocks_of(model)):
        best = block if room.limits[block] > room.limits[best] else best
    return best


@inline
def _open(model: Model, block: int, words: I64, places: I64, room: Room) -> None:
    """Fills the tile's rows for some places in the list of words."""
    cells, blocks, log_sizes = (
        model.cells[block:],
        blocks_of(model),
        model.log_sizes[block * LANES :],
    )
    for place in places:
        prefetch(cells, words[np.uint64(place)] * blocks)
    for place in places:
        word = words[np.uint64(place)]
        entry = model.firsts[np.uint64(word)] + (cells[np.uint64(word * blocks)] >> LANES)
        prefetch(model.entries, entry)
        prefetch(model.entries, entry + 16)
    for place in places:
        word, row = words[np.uint64(place)], room.tile[np.uint64(place * LANES) :]
        cell = cells[np.uint64(word * blocks)]
        entry = model.firsts[np.uint64(word)] + (cell >> LANES)
        expand_row(row, model.entries, entry, cell, model.log_priors[np.uint64(word)], log_sizes)


@inline
def _promising(block: int, room: Room) -> int:
    """Lists the rounds that a class of the block might win, and returns their number."""
    limits, width, best, count = room.limits[block:], room.hopes.size + _SKEW, room.best, 0
    for round in range(best.size):
        room.rounds[np.uint64(count)] = round
        count += limits[np.uint64(round * width)] >= best[round]
    return count


@inline
def _fall_short(model: Model, block: int, words: I64, places: I64, room: Room) -> None:
    """Fills the rows of shortfalls for some places in the list of words."""
    handicaps = model.handicaps[block * LANES :]
    cells, blocks = model.cells[block:], blocks_of(model)
    gaps, width = model.gaps[block:], width_of(model)
    for place in places:
        word = words[np.uint64(place)]
        cell, gap = cells[np.uint64(word * blocks)], gaps[np.uint64(word * width)]
        mask_row(room.shortfalls, place * LANES, cell, gap, handicaps)


@inline
def _is_whole(rounds: int, room: Room) -> bool:
    """Whether some rounds draw so many words that it is quicker to take every word once."""
    return rounds * (room.edges[-1] - room.edges[-2]) >= room.edges[1]  # type: ignore[no-any-return]


@inline
def _screen(model: Model, block: int, words: I64, count: int, room: Room) -> int:
    """Strikes off the listed rounds in which every class falls too far short."""
    whole, kept = _is_whole(count, room), 0
    if whole:
        _fall_short(model, block, words, room.draws[: words.size], room)
    for round in room.rounds[:count]:
        draws, best = room.draws[room.edges[round] : room.edges[round + 1]], room.best[round]
        if not whole:
            _fall_short(model, block, words, draws, room)
        rounding = draws.size * (1 - best) * 2.0**-18  # well above that of any of these sums
        lead = room.limits[round * (room.hopes.size + _SKEW) + block] - best + rounding
        room.rounds[np.uint64(kept)] = round
        kept += least_sum(room.shortfalls, draws) <= STEPS * lead
    return kept


@inline
def _contest(round: int, rivals: I32, draws: I64, room: Room, ties: Ties, nodes: I32) -> None:
    """Lets the classes of the open block compete in one round."""
    top = add_rows(room.sums, 0, room.tile, draws, LANES)
    if top >= room.best[round] and top > IMPOSSIBLE:
        lanes = equal_mask32(room.sums.view(np.int32), 0, np.float32(top).view(np.int32))
        while lanes:
            rival, lanes = rivals[trailing_zeros(lanes)], lanes & lanes - 1
            if top > room.best[round] or wins_tie(ties, round, rival, nodes[round]):
                nodes[round], room.best[round] = rival, top


@inline
def _count_hopes(room: Room) -> None:
    hopes = room.hopes
    hopes[:] = 0
    for round, best in enumerate(room.best):
        limits = room.limits[round * (hopes.size + _SKEW) :]
        for block in range(hopes.size):
            hopes[block] += limits[block] >= best


@inline
def _next_block(hopes: I32, blocks: int, step: int, last: int) -> int:
    """The most hopeful blocks go first, to raise the bar for the rest. Returns -1 at the end."""
    if step <= _LEADERS:
        chosen = 0
        for block in range(blocks):
            chosen = block if hopes[block] > hopes[chosen] else chosen
        return chosen if hopes[chosen] else -1
    for block in range(0 if step == _LEADERS + 1 else last, blocks):
        if hopes[block]:
            return block
    return -1


@kernel
def _search(
    model: Model, features: Features, trials: Trials, patch: Patch, room: Room, out: Winners
) -> None:
    for read in range(features.starts.size - 1):
        words = features.keys[features.starts[read] : features.starts[read + 1]]
        if not words.size:
            continue
        if words.size != room.edges[1]:
            _draw(words.size, trials, room)
        nodes, room.best[:] = out.nodes[out.starts[read] :], IMPOSSIBLE
        block, step = _add_ceilings(model, words, room), 0
        if patch.classes.size:  # its block goes first, where no ceiling can rule it out
            block = patch.classes[read] // LANES
        while block >= 0:
            count = _promising(block, room)
            if step and count:
                count = _screen(model, block, words, count, room)
            rounds, rivals = room.rounds[:count], model.nodes[block * LANES :]
            whole = _is_whole(count, room)
            if whole:
                _open(model, block, words, room.draws[: words.size], room)
            if patch.classes.size and step == 0:
                lane, values = patch.classes[read] % LANES, patch.values[features.starts[read] :]
                for i in range(words.size):
                    room.tile[i * LANES + lane] = values[i]
            for round in rounds:
                draws = room.draws[room.edges[round] : room.edges[round + 1]]
                if not whole:
                    _open(model, block, words, draws, room)
                _contest(round, rivals, draws, room, trials.ties, nodes)
            if step == 0:
                _count_hopes(room)
            room.hopes[block], step = 0, step + 1
            block = _next_block(room.hopes, blocks_of(model), step, block)
        for round, score in enumerate(room.best):
            out.scores[out.starts[read] + round] = score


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
    """Each lane's score for one query. One more than `window` below the best may be -inf."""
    room.edges[1], scores[:] = words.size, IMPOSSIBLE
    draws = room.draws[: words.size]
    for place in range(words.size):
        draws[place] = place
    first, blocks, best = _add_ceilings(model, words, room), blocks_of(model), IMPOSSIBLE
    for step in range(blocks):
        block = (first + step) % blocks
        if room.limits[block] >= best - window:
            _open(model, block, words, draws, room)
            best = max(best, add_rows(scores, block * LANES, room.tile, draws, LANES))
