"""The replay of Zhao et al. 2020: a database grows year by year, against the same test reads."""

import shutil
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from taxobayes.core.arrays import I64
from taxobayes.core.errors import InputError
from taxobayes.database.snapshot import Snapshot
from taxobayes.evaluation.collection import Collection
from taxobayes.evaluation.folds import accuracy_cells
from taxobayes.evaluation.lab import Lab
from taxobayes.evaluation.samples import Design, origins_of
from taxobayes.evaluation.tables import Row
from taxobayes.methods.method import Method
from taxobayes.trainer.adding import Admission


def _years(collection: Collection) -> I64:
    if undated := [it for it in collection.references if not it.provenance.released]:
        raise InputError(
            f"{undated[0].origin or undated[0].id}: has no release date. {len(undated):,} of the "
            f"{len(collection):,} references lack one; give them in the column `released`."
        )
    return np.array([int(it.provenance.released[:4]) for it in collection.references])


class Replay:
    """One fold of the genomes gives the reads, and the others join in their year of release."""

    def __init__(
        self, lab: Lab, collection: Collection, method: Method, design: Design, folds: int
    ) -> None:
        self._lab, self._collection, self._method, self._design = lab, collection, method, design
        self._years, self._held = _years(collection), collection.folds(folds, design.seed) == 0
        self.versions: dict[str, str] = {}  # where each year's is, once its rows have been given

    def rows(self) -> Iterator[Row]:
        lab, collection = self._lab, self._collection
        test = lab.simulate("test", origins_of(collection, self._held), self._design)
        years = np.unique(self._years[~self._held]).tolist()
        database = lab.scratch / "db"
        self._warm_up(years[:2])
        for done, year in enumerate(years):
            lab.progress("Replaying the years", done, len(years))
            update, retraining = self._update(database, year), self._retrain(year)
            snapshot = Snapshot.open(database)
            self.versions[str(year)] = f"{database}@{snapshot.entry.number}"
            for kind in self._design.kinds:
                for rank, tally in lab.score(database, collection, test, kind, {}).items():
                    yield {
                        "kind": kind,
                        "year": year,
                        "genomes": snapshot.entry.genomes,
                        "update_seconds": update,
                        "retrain_seconds": retraining,
                        "rank": rank,
                        **accuracy_cells(tally),
                    }

    def _warm_up(self, years: list[int]) -> None:
        """Loads or compiles the kernels, which would otherwise count against the first updates."""
        for year in years:
            self._update(self._lab.scratch / "warm", year)
        shutil.rmtree(self._lab.scratch / "warm")

    def _update(self, database: Path, year: int) -> float:
        new = self._collection.training(~self._held & (self._years == year))
        started = time.perf_counter()
        if database.exists():
            self._lab.trainer(database).add(new._replace(taxonomy=None), Admission())
        else:
            self._lab.build(database.name, self._method, new)
        return round(time.perf_counter() - started, 3)

    def _retrain(self, year: int) -> float:
        everything = self._collection.training(~self._held & (self._years <= year))
        started = time.perf_counter()
        fresh = self._lab.build("fresh", self._method, everything)
        seconds = time.perf_counter() - started
        shutil.rmtree(fresh)
        return round(seconds, 3)
