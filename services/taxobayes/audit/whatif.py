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
from taxobayes.methods.rdp.model import (
    Model,
    Priors,
    classes_of,
    held_by,
    log_likelihood,
    train,
)
from taxobayes.methods.rdp.search import Room, Trials, find_winners, score_leaders
from taxobayes.methods.rdp.store import holders_in, sequences_in
from taxobayes.methods.rdp.ties import Ties
from taxobayes.methods.rdp.words import WORDS, distinct_words, leanings_of, query_words
from taxobayes.taxonomy.tree import UNCLASSIFIED

_WINDOW = 8.0  # nats; a wider lead than this is not measured
_ROUNDING = 2.0**-22  # four times what one single-precision step can add to a relative error
_PART = 256  # the probes that a thread takes at a time


class Addition(NamedTuple):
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
    leanings: F64  # towards the chosen strand, for each word


class Probes(NamedTuple):
    """Single reads, with what it takes to screen them."""

    batch: ReadBatch
    features: Features
    vocabulary: I64  # the distinct words
    standings: _Standings
    nodes: I32


class _Shift(NamedTuple):
    """The database after the additions."""

    priors: Priors
    drifts: F32  # for each word, the rise of its prior's logarithm
    enlarged: Bools  # for each class, whether it has new sequences
    places: I64  # for each class, its place in ties


class _Best(NamedTuple):
    """For each probe, the best of the classes whose new scores are known."""

    classes: I64
    scores: F64


@kernel
def _stand(model: Model, features: Features, room: Room, scores: F32, out: _Standings) -> None:
    for probe in range(out.leaders.size):
        words = features.keys[features.starts[probe] : features.starts[probe + 1]]
        if words.size:
            score_leaders(model, words, _WINDOW, room, scores)
            best = second = -np.inf
            for which, score in enumerate(scores):
                second = max(second, min(best, score))
                if score > best:
                    out.leaders[probe], best = which, score
            out.scores[probe], out.seconds[probe] = best, max(second, best - _WINDOW)


@inline
def _offer(best: _Best, probe: int, which: int, score: np.float32, places: I64) -> None:
    tied = score == best.scores[probe] and places[which] < places[best.classes[probe]]
    if tied or score > best.scores[probe]:
        best.classes[probe], best.scores[probe] = which, score


@kernel
def _challenge(
    model: Model, shift: _Shift, which: int, added: I64, probes: Probes, column: F32, best: _Best
) -> None:
    """Scores every probe for an enlarged class. `added` counts its new holders of each word, and
    then its new sequences."""
    size, features = model.sizes[which] + added[WORDS], probes.features
    for word in probes.vocabulary:
        held = held_by(model, word, which) + added[word]
        column[word] = log_likelihood(shift.priors, word, held, size)
    for probe in range(best.classes.size):
        score = np.float32(0)
        for word in features.keys[features.starts[probe] : features.starts[probe + 1]]:
            score += column[np.uint64(word)]
        if probes.standings.leaders[probe] >= 0:
            _offer(best, probe, which, score, shift.places)


@inline
def _bounds(shift: _Shift, words: I64, score: float) -> tuple[float, float]:
    """How far a class with no new sequences, and about this score, can fall and rise."""
    moved = net = 0.0
    for word in words:
        moved += abs(shift.drifts[np.uint64(word)])
        net += shift.drifts[np.uint64(word)]
    error = (words.size + 8) * (abs(score) + moved + words.size) * _ROUNDING
    return (moved - net) / 2 + error, (moved + net) / 2 + error


@inline
def _rescore(model: Model, shift: _Shift, words: I64, which: int) -> np.float32:
    score = np.float32(0)
    for word in words:
        held = held_by(model, word, which)
        score += log_likelihood(shift.priors, word, held, model.sizes[which])
    return score


@kernel
def _settle(model: Model, shift: _Shift, probes: Probes, room: Room, old: F32, best: _Best) -> int:
    """Brings the other classes into `best`, and returns how many probes had to be rescored."""
    rescored, features, standings = 0, probes.features, probes.standings
    for probe, leader in enumerate(standings.leaders):
        if leader < 0:
            continue
        words = features.keys[features.starts[probe] : features.starts[probe + 1]]
        score, second = standings.scores[probe], standings.seconds[probe]
        lowest = min(score, best.scores[probe]) if shift.enlarged[leader] else score
        fall, rise = _bounds(shift, words, lowest)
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

    def calls(self, batch: ReadBatch) -> I32:
        """The best classes, with nothing added."""
        return self._calls(query_words(batch, self._leanings))

    def _calls(self, features: Features) -> I32:
        return find_winners(self._model, features, Trials(0, 0, self._ties)).firsts

    def ranking(self, letters: bytes) -> I32:
        """The classes, from the best for a sequence on the strand given to the worst."""
        features = query_words(ReadBatch.unnamed([letters]))
        room, scores = self._scratch(features)
        score_leaders(self._model, features.keys, np.inf, room, scores)
        nodes = self._model.nodes
        return nodes[np.lexsort((nodes, -scores[: nodes.size]))]

    def _scratch(self, features: Features) -> tuple[Room, F32]:
        longest = int(np.diff(features.starts).max(initial=0))
        return Room.of(self._model, longest), np.empty_like(self._model.log_sizes)

    def prepare(self, batch: ReadBatch) -> Probes:
        return self._prepare(batch, query_words(batch, self._leanings))

    def _prepare(self, batch: ReadBatch, features: Features) -> Probes:
        sums = np.append(0, np.cumsum(self._leanings[features.keys], dtype=np.float64))
        leanings = np.diff(sums[features.starts]) / np.maximum(np.diff(features.starts), 1)
        scores, seconds = np.zeros((2, batch.reads))
        standings = _Standings(np.full(batch.reads, -1), scores, seconds, leanings)

        def stand(first: int) -> I32:
            starts = features.starts[first : first + _PART + 1]
            part = Features(starts - starts[0], features.keys[starts[0] : starts[-1]])
            own = _Standings._make(column[first : first + _PART] for column in standings)
            _stand(self._model, part, *self._scratch(part), own)
            return self._calls(part)

        threads = self._threads if batch.reads > _PART else 1
        nodes = [np.zeros(0, np.int32), *ordered_map(stand, range(0, batch.reads, _PART), threads)]
        vocabulary = np.flatnonzero(np.bincount(features.keys))
        return Probes(batch, features, vocabulary, standings, np.concatenate(nodes))

    def after(self, additions: Sequence[Addition], probes: Probes) -> Outcome:
        holders, added = self._holders.copy(), defaultdict[int, list[I64]](list)
        for letters, node in additions:
            words = distinct_words(letters)
            holders[words] += 1
            added[int(classes_of(self._model, node))].append(np.append(words, WORDS))
        priors = Priors.of(holders, self.catalogue.nodes.size + len(additions))
        enlarged = np.isin(np.arange(self._model.nodes.size), list(added))
        places = self._ties.places[self._model.nodes]
        shift = _Shift(priors, priors.logs - self._model.log_priors, enlarged, places)
        nodes, rescored = self._after(shift, added, probes)
        turned, features = self._turned(leanings_of(priors.logs), probes)
        if turned.any():
            again = self._prepare(probes.batch.select(turned), features)
            nodes[turned] = self._after(shift, added, again).nodes
        return Outcome(nodes, rescored + int(turned.sum()))

    def _after(self, shift: _Shift, added: dict[int, list[I64]], probes: Probes) -> Outcome:
        best = _Best(np.full(probes.batch.reads, -1), np.full(probes.batch.reads, -np.inf))
        column, scratch = np.empty(WORDS, np.float32), self._scratch(probes.features)
        for which, words in added.items():
            more = np.bincount(np.concatenate(words))
            _challenge(self._model, shift, which, more, probes, column, best)
        rescored = _settle(self._model, shift, probes, *scratch, best)
        nodes = np.append(self._model.nodes, np.int32(UNCLASSIFIED))
        return Outcome(nodes[best.classes], rescored)

    def _turned(self, leanings: F32, probes: Probes) -> tuple[Bools, Features]:
        """The probes that the new priors put on the other strand, and their words there."""
        longest = np.diff(probes.features.starts).max(initial=0)
        error = longest * max(np.abs(leanings).max(), np.abs(self._leanings).max()) * _ROUNDING
        turned = probes.standings.leanings <= np.abs(leanings - self._leanings).max() + error
        strands = query_words(probes.batch.select(turned), leanings).strands
        turned[turned.copy()] = strands != probes.features.strands[turned]
        return turned, query_words(probes.batch.select(turned), leanings)
