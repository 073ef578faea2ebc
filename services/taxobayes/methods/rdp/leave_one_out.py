"""Calls each training sequence with the model that all the others would give.

Every word of a sequence that is left out loses one holder, so one set of priors serves them all,
and only the sequence's own class needs other counts.
"""

from collections.abc import Sequence

import numpy as np

from taxobayes.core.kernels import kernel
from taxobayes.core.scores import Calls, Features, Rule
from taxobayes.database.snapshot import Snapshot
from taxobayes.methods.rdp.bootstrap import Clades, calls_of
from taxobayes.methods.rdp.model import (
    IMPOSSIBLE,
    Model,
    Priors,
    classes_of,
    held_by,
    log_likelihood,
    table_memory,
    train,
)
from taxobayes.methods.rdp.search import TRIALS, Patch, Trials, find_winners
from taxobayes.methods.rdp.store import holders_in, letters_in, sequences_in
from taxobayes.methods.rdp.ties import Ties
from taxobayes.methods.rdp.words import query_words


@kernel
def _fill_patch(model: Model, priors: Priors, features: Features, patch: Patch) -> None:
    for read, own in enumerate(patch.classes):
        size = model.sizes[own] - 1
        for i in range(features.starts[read], features.starts[read + 1]):
            word = features.keys[i]
            held = held_by(model, word, own) - 1
            patch.values[i] = log_likelihood(priors, word, held, size) if size else IMPOSSIBLE


class LeaveOneOut:
    """Safe to call from several threads."""

    def __init__(self, snapshot: Snapshot, threads: int) -> None:
        self._catalogue, self._sequences = (
            snapshot.catalogue,
            sequences_in(snapshot.sources, threads),
        )
        others = max(len(self._catalogue.genomes) - 1, 0)
        self._priors = Priors.of(np.maximum(holders_in(snapshot) - 1, 0), others)
        nodes = self._catalogue.nodes
        self._model = train(self._sequences, nodes, self._priors, threads, counted=True)
        self._classes = classes_of(self._model, nodes)
        self._clades, self._ties = Clades.of(self._catalogue.tree), Ties.of(self._catalogue.tree)

    @staticmethod
    def memory(snapshot: Snapshot) -> int:
        """A letter is kept, and brings at most one entry with its count."""
        letters = sum(map(letters_in, snapshot.segments))
        return 9 * letters + table_memory(np.unique(snapshot.catalogue.nodes).size)

    def calls(self, rows: Sequence[int], rule: Rule) -> Calls:
        """For some rows of the catalogue, each on the strand that it was trained on.

        A call is the best class, whatever its confidence.
        """
        features = query_words(self._sequences.reads(rows))
        patch = Patch(self._classes[list(rows)], np.empty(features.keys.size, np.float32))
        _fill_patch(self._model, self._priors, features, patch)
        trials = Trials(TRIALS, rule.min_words, self._ties)
        return calls_of(features, find_winners(self._model, features, trials, patch), self._clades)
