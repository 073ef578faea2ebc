"""The references of an experiment, and the ways to split them into training and test genomes."""

from collections.abc import Iterable

import numpy as np

from taxobayes.core.arrays import I32, I64, Bools
from taxobayes.core.errors import InputError, UsageError
from taxobayes.references.reference import Reference, References
from taxobayes.taxonomy.labels import label_problems, tree_of
from taxobayes.taxonomy.taxonomy import Taxonomy


class Collection:
    """References in the order of their ids. One with a predicted label is no truth, so is out."""

    def __init__(self, given: References, lowest_rank: str | None) -> None:
        self._taxonomy, taxonomy = given.taxonomy, given.taxonomy or Taxonomy.of([])
        trusted = (it for it in given.references if it.provenance.label_status != "predicted")
        self.references = sorted(trusted, key=lambda reference: reference.id)
        self.predicted = len(given.references) - len(self.references)
        labels = [reference.label for reference in self.references]
        origins = (it.origin or it.id for it in self.references)
        problems = label_problems(zip(origins, labels, strict=True), taxonomy, lowest_rank)
        if given.problems or problems:
            raise InputError.listing([*given.problems, *problems])
        if not labels:
            raise InputError("every reference has a predicted label, so none can stand as a truth")
        self.tree, species = tree_of(labels, taxonomy, lowest_rank)
        self.nodes = np.array([self.tree.nodes[taxid] for taxid in species], np.int32)

    def __len__(self) -> int:
        return len(self.references)

    def nodes_of(self, ids: Iterable[str]) -> I32:
        rows = {reference.id: row for row, reference in enumerate(self.references)}
        return self.nodes[[rows[id] for id in ids]]

    def some(self, rows: Iterable[int]) -> list[Reference]:
        return [self.references[row] for row in rows]

    def training(self, chosen: Bools) -> References:
        return References(self.some(np.flatnonzero(chosen)), self._taxonomy, [])

    def held_out_strains(self, share: float, seed: int) -> Bools:
        """That share of each species' genomes: at least one, and never the last."""
        if not 0 < share < 1:
            raise UsageError(f"--hold-out is a fraction between 0 and 1, not {share}")
        order = np.lexsort((np.random.default_rng(seed).random(len(self)), self.nodes))
        nodes, held = self.nodes[order], np.zeros(len(self), bool)
        sizes = np.bincount(nodes)[nodes]
        wanted = np.minimum(np.maximum(np.round(share * sizes), 1), sizes - 1)
        held[order] = np.arange(len(self)) - np.searchsorted(nodes, nodes) < wanted
        if not held.any():
            raise InputError("no species has two genomes, so no strain can be held out")
        return held

    def folds(self, count: int, seed: int) -> I64:
        """The fold of each genome, whatever its species. The folds' sizes differ by one at most."""
        if not 2 <= count <= len(self):
            raise UsageError(f"--folds must be from 2 to the {len(self)} genomes, not {count}")
        return np.random.default_rng(seed).permutation(len(self)) % count
