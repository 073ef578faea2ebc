"""Pairs of neighbouring references of different classes, and edit paths between them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from taxobayes.audit.whatif import WhatIf
from taxobayes.core.arrays import I32, I64, U8
from taxobayes.core.batch import ReadBatch

LONGEST = 10_000  # letters; a path's sequences take about the square of this in bytes
_RIVALS = 5  # the classes in which a neighbour is sought


class Pair(NamedTuple):
    """Rows of the catalogue."""

    first: int
    second: int


class EditPath(NamedTuple):
    """Step 0 is the pair's first sequence, and each step makes one more edit towards the second."""

    pair: Pair
    ends: U8  # the two sequences, aligned, as two rows
    steps: I64  # for each column, the first step that has the second's letter
    nodes: I32  # each step's best class

    def letters(self, step: int) -> bytes:
        return _aligned(self.ends, self.steps, np.array([step])).tobytes().replace(b"-", b"")

    @property
    def crossings(self) -> I64:
        """The steps whose class is not that of the step before."""
        return np.flatnonzero(np.diff(self.nodes)) + 1

    def distance(self, step: int) -> int:
        """The edits along the path to the nearest sequence of another class."""
        return int(np.abs(np.flatnonzero(self.nodes != self.nodes[step]) - step).min())

    def stations(self) -> list[int]:
        """Both ends and, towards each, the steps 1, 2, 4, ... edits from its nearest crossing."""
        last, (first_crossing, last_crossing) = (
            self.nodes.size - 1,
            self.crossings[[0, -1]].tolist(),
        )
        distances = [1 << power for power in range(last.bit_length())]
        before = {max(first_crossing - distance, 0) for distance in distances}
        after = {min(last_crossing - 1 + distance, last) for distance in distances}
        return sorted({0, *before, *after, last})


def neighbours(engine: WhatIf, rng: np.random.Generator) -> Iterator[Pair]:
    """References in random order, each with the closest one among the classes that it fits next
    best. Both are called as their own classes, so a boundary lies between them."""
    nodes, letters, seen = engine.catalogue.nodes, engine.sequences.letters, set()
    short = engine.sequences.lengths - 1 <= LONGEST

    def is_usable(row: int) -> bool:
        return bool(short[row] and engine.calls(engine.sequences.reads([row]))[0] == nodes[row])

    for first in filter(is_usable, rng.permutation(nodes.size).tolist()):
        own, ranking = letters(first), engine.ranking(letters(first))
        rivals = ranking[ranking != nodes[first]][:_RIVALS]
        rows = np.flatnonzero(np.isin(nodes, rivals) & short).tolist()
        rows.sort(key=lambda row: Levenshtein.distance(own, letters(row), score_hint=128))
        second = next(filter(is_usable, rows), None)
        if second is not None and (second, first) not in seen:
            seen.add((first, second))
            yield Pair(first, second)


def align(first: bytes, second: bytes) -> U8:
    """Two rows, with gaps, that differ in as few columns as possible."""
    rows = [b"", b""]
    for _, start, end, other_start, other_end in Levenshtein.opcodes(first, second).as_list():
        width = max(end - start, other_end - other_start)
        rows[0] += first[start:end].ljust(width, b"-")
        rows[1] += second[other_start:other_end].ljust(width, b"-")
    return np.frombuffer(b"".join(rows), np.uint8).reshape(2, -1)


def _aligned(ends: U8, steps: I64, wanted: I64) -> U8:
    rows: U8 = np.where(steps <= wanted[:, None], ends[1], ends[0])
    return rows


def walk(engine: WhatIf, pair: Pair, rng: np.random.Generator) -> EditPath:
    """A shortest path, with its edits in random order."""
    ends = align(*map(engine.sequences.letters, pair))
    edits, steps = np.flatnonzero(ends[0] != ends[1]), np.zeros(ends.shape[1], np.int64)
    steps[edits] = rng.permutation(edits.size) + 1
    rows = _aligned(ends, steps, np.arange(edits.size + 1))
    batch = ReadBatch.unnamed([row.tobytes() for row in rows])
    return EditPath(pair, ends, steps, np.concatenate([*map(engine.calls, batch.parts(1 << 18))]))
