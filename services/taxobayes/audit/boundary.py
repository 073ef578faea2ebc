"""What sequences near a decision boundary do when they are added under the classifier's own label.

The experiment is that of Muralidharan, Fox and Pop 2024.
"""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from taxobayes.audit.boundary_paths import EditPath, neighbours, walk
from taxobayes.audit.probes import from_file
from taxobayes.audit.whatif import Labelled, Panel, WhatIf
from taxobayes.core.arrays import I32, starts_of
from taxobayes.core.batch import ReadBatch
from taxobayes.core.errors import InputError
from taxobayes.core.parallel import ordered_map
from taxobayes.core.progress import Progress
from taxobayes.sequences.simulation import ReadModel, draw_reads
from taxobayes.taxonomy.ranks import RANKS, ancestors_at
from taxobayes.taxonomy.tree import UNCLASSIFIED

DEFAULT_PROBES = 10_000
MOST_LETTERS = 100_000_000  # of probes, each of which takes about 25 bytes while they are prepared
_AMPLICON = ReadModel(250, 250, substitutions=0.01)


class Design(NamedTuple):
    pairs: int
    paths: int  # for each pair
    seed: int


class PathRow(NamedTuple):
    path: int  # from 1
    first: str
    first_class: str
    second: str
    second_class: str
    edits: int
    first_distance: int  # from the first sequence to the boundary, in edits along the path
    second_distance: int
    crossings: int


class Effect(NamedTuple):
    """Of adding one step of a path, and nothing else."""

    path: int
    step: int
    label: str
    class_size: int
    distance: int
    changed: int  # probes with another best class
    gained: int  # of those, by the labelled class
    lost: int
    across_phyla: int


class Turn(NamedTuple):
    """Of adding many sequences, each labelled after those before it were added."""

    additions: int
    changed: int
    across_phyla: int


class Move(NamedTuple):
    """Some of the probes that the worst addition relabels."""

    before: str
    before_phylum: str
    after: str
    after_phylum: str
    probes: int


class BoundaryAudit(NamedTuple):
    probes: int  # long enough to classify
    paths: list[PathRow]
    sides: list[I32]  # for each step of each path: 0 the first's class, 1 the second's, 2 a third
    effects: list[Effect]
    series: list[Turn]
    worst: Effect
    worst_record: str  # FASTA, with the lineage in the header
    worst_moves: list[Move]


def read_probes(path: Path) -> ReadBatch:
    """Each mate of a pair is a probe of its own."""
    bases, lengths = [], []
    for batch, _ in from_file(path):
        bases.append(batch.bases)
        lengths.append(np.diff(batch.starts))
        if sum(it.size for it in bases) > MOST_LETTERS:
            raise InputError(
                f"{path}: has over {MOST_LETTERS:,} letters. Give a sample of the reads as probes."
            )
    starts = starts_of(np.concatenate(lengths))
    return ReadBatch(np.concatenate(bases), starts, np.zeros(0, np.uint8), np.zeros_like(starts), 1)


def reference_probes(engine: WhatIf, seed: int) -> ReadBatch:
    """Amplicon-sized pieces of the references, with sequencing errors."""
    records = engine.sequences.reads(engine.sequences.numbers)
    return draw_reads(records, DEFAULT_PROBES, _AMPLICON, np.random.default_rng(seed))


class _Experiment:
    def __init__(self, engine: WhatIf, probes: Panel, paths: Sequence[EditPath]) -> None:
        self._engine, self._probes, self._paths = engine, probes, paths
        self._tree = engine.catalogue.tree
        self._sizes, self._phyla = (
            np.bincount(engine.catalogue.nodes),
            ancestors_at(self._tree, "phylum"),
        )

    def _name(self, node: int) -> str:
        return self._tree.taxa[node].name if node >= 0 else ""

    def _placed(self, node: int) -> tuple[str, str]:
        return self._name(node), self._name(self._phyla[node])

    def _addition(self, number: int, step: int) -> Labelled:
        path = self._paths[number - 1]
        return Labelled(path.letters(step), int(path.nodes[step]))

    def _moves(self, additions: Sequence[Labelled]) -> tuple[I32, I32]:
        """The classes, before and after, of the probes that change."""
        before, after = self._probes.nodes, self._engine.after(additions, self._probes).nodes
        return before[before != after], after[before != after]

    def _across_phyla(self, before: I32, after: I32) -> int:
        old, new = self._phyla[before], self._phyla[after]
        return int(np.count_nonzero((old != new) & (old >= 0) & (new >= 0)))

    def row(self, number: int) -> PathRow:
        path, genomes = self._paths[number - 1], self._engine.catalogue.genomes
        first, second, last = *path.pair, path.nodes.size - 1
        ends = (
            genomes[first].id,
            self._name(path.nodes[0]),
            genomes[second].id,
            self._name(path.nodes[last]),
        )
        return PathRow(
            number, *ends, last, path.distance(0), path.distance(last), path.crossings.size
        )

    def effect(self, number: int, step: int) -> Effect:
        addition = self._addition(number, step)
        node, (before, after) = addition.node, self._moves([addition])
        return Effect(
            path=number,
            step=step,
            label=self._name(node),
            class_size=int(self._sizes[node]),
            distance=self._paths[number - 1].distance(step),
            changed=before.size,
            gained=int(np.count_nonzero(after == node)),
            lost=int(np.count_nonzero(before == node)),
            across_phyla=self._across_phyla(before, after),
        )

    def series(self, effects: Sequence[Effect]) -> Iterator[Turn]:
        """Adds each pair's worst sequence in turn, and measures after 1, 2, 4, ... of them."""
        pairs = itertools.groupby(effects, lambda effect: self._paths[effect.path - 1].pair)
        chosen = [max(own, key=lambda it: (it.changed, -it.distance)) for _, own in pairs]
        engine, additions = self._engine, list[Labelled]()
        for count, effect in enumerate(chosen, 1):
            letters = self._addition(effect.path, effect.step).letters
            alone = engine.prepare(ReadBatch.unnamed([letters]))
            additions.append(Labelled(letters, int(engine.after(additions, alone).nodes[0])))
            if count.bit_count() == 1 or count == len(chosen):
                before, after = self._moves(additions)
                yield Turn(count, before.size, self._across_phyla(before, after))

    def record(self, effect: Effect) -> str:
        letters, node = self._addition(effect.path, effect.step)
        taxa = [self._tree.taxa[step] for step in self._tree.path(node)[1:]]
        lineage = ";".join(f"{it.rank[0]}__" * (it.rank in RANKS) + it.name for it in taxa)
        return f">path{effect.path}_step{effect.step} {lineage};\n{letters.decode()}\n"

    def moves(self, effect: Effect) -> list[Move]:
        changes = np.column_stack(self._moves([self._addition(effect.path, effect.step)]))
        pairs, counts = np.unique(changes, axis=0, return_counts=True)
        moves = [
            Move(*self._placed(old), *self._placed(new), count)
            for (old, new), count in zip(pairs.tolist(), counts.tolist(), strict=True)
        ]
        return sorted(moves, key=lambda move: -move.probes)


def _paths(engine: WhatIf, design: Design, threads: int, progress: Progress) -> list[EditPath]:
    pairs = itertools.islice(neighbours(engine, np.random.default_rng(design.seed)), design.pairs)
    plans = enumerate(pair for pair in pairs for _ in range(design.paths))
    paths = []
    for path in ordered_map(
        lambda it: walk(engine, it[1], np.random.default_rng([design.seed, it[0]])), plans, threads
    ):
        if UNCLASSIFIED not in path.nodes:  # between two sequences that are barely long enough
            paths.append(path)
        progress("Walking between neighbours", len(paths), design.pairs * design.paths)
    if not paths:
        raise InputError(
            "found no boundary to audit. That takes references of two classes which are each "
            "called as their own class."
        )
    return paths


def audit_boundaries(
    engine: WhatIf, batch: ReadBatch | None, design: Design, threads: int, progress: Progress
) -> BoundaryAudit:
    paths = _paths(engine, design, threads, progress)
    progress("Classifying the probes", 0, 0)
    probes = engine.prepare(reference_probes(engine, design.seed) if batch is None else batch)
    if not (usable := int(np.count_nonzero(probes.nodes >= 0))):
        raise InputError("no probe is long enough to classify: that takes 50 letters")
    experiment, effects = _Experiment(engine, probes, paths), []
    plans = [(number, step) for number, path in enumerate(paths, 1) for step in path.stations()]
    for effect in ordered_map(lambda it: experiment.effect(*it), plans, threads):
        effects.append(effect)
        progress("Adding one sequence at a time", len(effects), len(plans))
    progress("Adding sequences in turn", 0, 0)
    worst = max(effects, key=lambda effect: effect.changed)
    return BoundaryAudit(
        usable,
        [experiment.row(number) for number in range(1, len(paths) + 1)],
        [np.select([it.nodes == it.nodes[0], it.nodes == it.nodes[-1]], [0, 1], 2) for it in paths],
        effects,
        list(experiment.series(effects)),
        worst,
        experiment.record(worst),
        experiment.moves(worst),
    )
