"""What some probes would be called if sequences were added to an rdp database.

An addition changes its own class outright, and every other class only through the word priors. If
a prior's logarithm moves by d, each log-likelihood of that word moves by between 0 and d. So a
probe's lead over the runner-up mostly proves that its call stands, and only the rest are rescored.
The calls are exactly those of the retrained database.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import F32, F64, I32, I64, Bools
from taxobayes.core.batch import ReadBatch
from taxobayes.core.kernels import inline, kernel
from taxobayes.core.parallel import ordered_map
from taxobayes.core.scores import Features
from taxobayes.database.snapshot import Snapshot
from taxobayes.methods.rdp.bounds import Room
from taxobayes.methods.rdp.model import (
    Model,
    Priors,
    classes_of,
    held_by,
    log_likelihood,
    train,
)
from taxobayes.methods.rdp.search import Trials, find_winners, score_leaders
from taxobayes.methods.rdp.store import holders_in, sequences_in
from taxobayes.methods.rdp.ties import Ties
from taxobayes.methods.rdp.words import WORDS, distinct_words, leanings_of, query_words
from taxobayes.taxonomy.tree import UNCLASSIFIED

_WINDOW = 8.0  # nats; a wider lead than this is not measured
_ROUNDING = 2.0**-22  # four times what one single-precision step can add to a relative error
_PART = 256  # the probes that a thread takes at a time


class Labelled(NamedTuple):
    letters: bytes
    node: int  # a class of the database


class Outcome(NamedTuple):
    nodes: I32  # each probe's best class, whatever its confidence
    rescored: int


class _Standings(NamedTuple):
    """For each probe, under the database as it is."""

    leaders: I64  # classes; -1 for a probe that is too short
    scores: F64
    seconds: F64  # no other class scores more


class Panel(NamedTuple):
    """Single reads, with what it takes to screen them."""

    batch: ReadBatch
    features: Features
    vocabulary: I64  # the distinct words
    standings: _Standings
    nodes: I32


class _Shift(NamedTuple):
    """The database after the additions."""

    priors: Priors
    rises: F32  # for each word, how far its prior's logarithm rose, or 0
    fall: float  # the most that any fell
    leanings: F32
    enlarged: Bools  # for each class, whether it has new sequences
    places: I64  # for each class, its place in ties


class _Best(NamedTuple):
    """For each probe, the best of the classes whose new scores are known."""

    classes: I64
    scores: F64
    rises: F64  # the sums of the shift's values over its words
    leanings: F64


@kernel
def _stand(
    model: Model, places: I64, features: Features, room: Room, scores: F32, out: _Standings
) -> None:
    for probe in range(out.leaders.size):
        words = features.keys[features.starts[probe] : features.starts[probe + 1]]
        if words.size:
            score_leaders(model, words, _WINDOW, room, scores)
            best, second, leader = -np.inf, -np.inf, 0
            for which, score in enumerate(scores):
                if score >= second:
                    second = min(best, score)
                    if score > best or (score == best and places[which] < places[leader]):
                        leader, best = which, score
            out.leaders[probe], out.scores[probe] = leader, best
            out.seconds[probe] = max(second, best - _WINDOW)


@inline
def _offer(best: _Best, probe: int, which: int, score: np.float32, places: I64) -> None:
    tied = score == best.scores[probe] and places[which] < places[best.classes[probe]]
    if tied or score > best.scores[probe]:
        best.classes[probe], best.scores[probe] = which, score


@kernel
def _challenge(
    model: Model, shift: _Shift, which: int, added: I64, probes: Panel, column: F32, best: _Best
) -> None:
    """Scores every probe for an enlarged class. `added` counts its new holders of each word, and
    then its new sequences."""
    size, features = model.sizes[which] + added[WORDS], probes.features
    for word in probes.vocabulary:
        held = held_by(model, word, which) + added[word]
        column[word, 0] = log_likelihood(shift.priors, word, held, size)
        column[word, 1], column[word, 2] = shift.rises[word], shift.leanings[word]
    for probe in range(best.classes.size):
        score = rise = leaning = np.float32(0)
        for word in features.keys[features.starts[probe] : features.starts[probe + 1]]:
            row = column[np.uint64(word)]
            score, rise, leaning = score + row[0], rise + row[1], leaning + row[2]
        if probes.standings.leaders[probe] >= 0:
            best.rises[probe], best.leanings[probe] = rise, leaning
            _offer(best, probe, which, score, shift.places)


@inline
def _bounds(words: int, fall: float, rise: float, score: float) -> tuple[float, float]:
    """How far a class with no new sequences, and about this score, can fall and rise."""
    error = (words + 8) * (abs(score) + fall + rise + words) * _ROUNDING
    return fall + error, rise + error


@inline
def _rescore(model: Model, shift: _Shift, words: I64, which: int) -> np.float32:
    score = np.float32(0)
    for word in words:
        held = held_by(model, word, which)
        score += log_likelihood(shift.priors, word, held, model.sizes[which])
    return score


@kernel
def _settle(model: Model, shift: _Shift, probes: Panel, room: Room, old: F32, best: _Best) -> int:
    """Brings the other classes into `best`, and returns how many probes had to be rescored."""
    rescored, features, standings = 0, probes.features, probes.standings
    for probe, leader in enumerate(standings.leaders):
        if leader < 0:
            continue
        words = features.keys[features.starts[probe] : features.starts[probe + 1]]
        score, second = standings.scores[probe], standings.seconds[probe]
        lowest = min(score, best.scores[probe]) if shift.enlarged[leader] else score
        fall, rise = _bounds(words.size, words.size * shift.fall, best.rises[probe], lowest)
        if best.scores[probe] > (second if shift.enlarged[leader] else score) + rise:
            continue
        if not shift.enlarged[leader]:
            if score - fall > max(best.scores[probe], second + rise):
                best.classes[probe] = leader
                continue
            _offer(best, probe, leader, _rescore(model, shift, words, leader), shift.places)
        rescored += 1
        score_leaders(model, words, score + rise - best.scores[probe], room, old)
        for which, enlarged in enumerate(shift.enlarged):
            if old[which] + rise >= best.scores[probe] and not enlarged and which != leader:
                _offer(best, probe, which, _rescore(model, shift, words, which), shift.places)
    return rescored


class WhatIf:
    """One version of an rdp database, which is never changed. Safe to use from several threads."""

    def __init__(self, snapshot: Snapshot, threads: int) -> None:
        self.catalogue, self.sequences = snapshot.catalogue, sequences_in(snapshot.sources, threads)
        self._threads, self._holders, nodes = threads, holders_in(snapshot), self.catalogue.nodes
        priors = Priors.of(self._holders, nodes.size)
        self._model = train(self.sequences, nodes, priors, threads, counted=True)
        self._leanings, self._ties = leanings_of(priors.logs), Ties.of(self.catalogue.tree)
        self._places = self._ties.places[self._model.nodes]
        self._nodes = np.append(self._model.nodes, np.int32(UNCLASSIFIED))

    def calls(self, batch: ReadBatch) -> I32:
        """The best classes, with nothing added."""
        features = query_words(batch, self._leanings)
        return find_winners(self._model, features, Trials(0, 0, self._ties)).firsts

    def ranking(self, letters: bytes) -> I32:
        """The classes, from the best for a sequence on the strand given to the worst."""
        features = query_words(ReadBatch.unnamed([letters]))
        room, scores = self._scratch(features)
        score_leaders(self._model, features.keys, np.inf, room, scores)
        return self._model.nodes[np.lexsort((self._model.nodes, -scores))]

    def _scratch(self, features: Features) -> tuple[Room, F32]:
        longest = int(np.diff(features.starts).max(initial=0))
        return Room.of(self._model, longest), np.empty(self._model.nodes.size, np.float32)

    def prepare(self, batch: ReadBatch) -> Panel:
        return self._prepare(batch, query_words(batch, self._leanings))

    def _prepare(self, batch: ReadBatch, features: Features) -> Panel:
        scores, seconds = np.zeros((2, batch.reads))
        standings = _Standings(np.full(batch.reads, -1), scores, seconds)

        def stand(first: int) -> None:
            starts = features.starts[first : first + _PART + 1]
            part = Features(starts - starts[0], features.keys[starts[0] : starts[-1]])
            own = _Standings._make(column[first : first + _PART] for column in standings)
            _stand(self._model, self._places, part, *self._scratch(part), own)

        threads = self._threads if batch.reads > _PART else 1
        list(ordered_map(stand, range(0, batch.reads, _PART), threads))
        vocabulary = np.flatnonzero(np.bincount(features.keys))
        return Panel(batch, features, vocabulary, standings, self._nodes[standings.leaders])

    def after(self, additions: Sequence[Labelled], probes: Panel) -> Outcome:
        holders, added = self._holders.copy(), defaultdict[int, list[I64]](list)
        for letters, node in additions:
            words = distinct_words(letters)
            holders[words] += 1
            added[int(classes_of(self._model, node))].append(np.append(words, WORDS))
        priors = Priors.of(holders, self.catalogue.nodes.size + len(additions))
        enlarged = np.isin(np.arange(self._model.nodes.size), list(added))
        drifts, leanings = priors.logs - self._model.log_priors, leanings_of(priors.logs)
        fall = max(-float(drifts.min()), 0.0)
        shift = _Shift(priors, drifts.clip(0), fall, leanings, enlarged, self._places)
        best, rescored = self._after(shift, added, probes)
        if (turned := _turned(shift, best, probes)).any():
            batch = probes.batch.select(turned)
            again = self._prepare(batch, query_words(batch, leanings))
            best.classes[turned] = self._after(shift, added, again)[0].classes
        return Outcome(self._nodes[best.classes], rescored + int(turned.sum()))

    def _after(
        self, shift: _Shift, added: dict[int, list[I64]], probes: Panel
    ) -> tuple[_Best, int]:
        """With the number of probes that were rescored."""
        reads, column = probes.batch.reads, np.empty((WORDS, 3), np.float32)
        best = _Best(
            np.full(reads, -1), np.full(reads, -np.inf), np.zeros(reads), np.full(reads, np.inf)
        )
        for which, words in added.items():
            more = np.bincount(np.concatenate(words))
            _challenge(self._model, shift, which, more, probes, column, best)
        return best, _settle(self._model, shift, probes, *self._scratch(probes.features), best)


def _turned(shift: _Shift, best: _Best, probes: Panel) -> Bools:
    """The probes that the new priors put on the other strand."""
    words = np.diff(probes.features.starts)
    turned: Bools = best.leanings <= words**2 * _ROUNDING * np.abs(shift.leanings).max()
    if turned.any():
        strands = query_words(probes.batch.select(turned), shift.leanings).strands
        turned[turned.copy()] = strands != probes.features.strands[turned]
    return turned
