"""Cross-validation by genome, at several k, as in Zhao et al. 2020."""

import shutil
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from taxobayes.database.snapshot import Snapshot
from taxobayes.evaluation.collection import Collection
from taxobayes.evaluation.lab import Lab
from taxobayes.evaluation.samples import Design, origins_of
from taxobayes.evaluation.scoring import SIX_RANKS, Tally
from taxobayes.evaluation.tables import Row
from taxobayes.methods.method import Method


def accuracy_cells(tally: Tally) -> Row:
    return {
        "reads": tally.positives,
        "known_reads": tally.known,
        "right": tally.right,
        "accuracy_all": tally.recall,
        "accuracy_known": tally.known_recall,
        "precision": tally.precision,
    }


def _spread(values: Iterable[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return statistics.stdev(defined) if len(defined) > 1 else None


def fold_rows(
    lab: Lab, collection: Collection, methods: Sequence[Method], design: Design, count: int
) -> Iterator[Row]:
    """Each method indexes the genomes once. Removing a fold then equals never adding it."""
    folds = collection.folds(count, design.seed)
    origins = [origins_of(collection, folds == fold) for fold in range(count)]
    tests = [lab.simulate(f"fold{fold}", own, design) for fold, own in enumerate(origins)]
    for method in methods:
        database = lab.build("db", method, collection.training(np.ones(len(collection), bool)))
        indexed = {genome.id for genome in Snapshot.open(database).catalogue.genomes}
        found: dict[tuple[str, str], list[Tally]] = defaultdict(list)
        for fold, test in enumerate(tests):
            lab.progress("Classifying the folds", fold, count)
            if doomed := [origin.id for origin in origins[fold] if origin.id in indexed]:
                lab.trainer(database).remove(doomed, [])
            for kind in design.kinds:
                for rank, tally in lab.score(database, collection, test, kind, {}).items():
                    found[kind, rank].append(tally)
            lab.trainer(database).rollback("1")
        shutil.rmtree(database)
        for kind, rank in ((kind, rank) for kind in design.kinds for rank in SIX_RANKS):
            if each := found[kind, rank]:
                yield {
                    "kind": kind,
                    "k": method.parameters.get("k"),
                    "rank": rank,
                    **accuracy_cells(Tally.total(each)),
                    "sd_all": _spread(tally.recall for tally in each),
                    "sd_known": _spread(tally.known_recall for tally in each),
                }
