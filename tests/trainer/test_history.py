"""However a database came by its content, it answers as a fresh build of that content does."""

import random

import pytest

from taxobayes import api
from taxobayes.methods import METHODS
from taxobayes.taxonomy.taxdump import write_taxdump
from taxobayes.trainer import compaction
from tests.world import RESULTS, SPECIES, TAXA, results


class History:
    """A database, and beside it a plain record of what it should hold."""

    def __init__(self, world, folder, method, seed):
        self.world, self.folder, self.method = world, folder, method
        self.rng, self.merged, self.taxonomy = random.Random(seed), {}, world.taxonomy
        self.labels = {id: world.labels[id] for id in self.rng.sample(sorted(world.labels), 6)}
        table, shards = world.table(self.labels), self.rng.randint(1, 3)
        change = api.build(folder / "db", table, self.taxonomy, method=method, shards=shards)
        self.db = api.Database(folder / "db")
        self.kept = {change.number: (dict(self.labels), self.taxonomy, dict(self.merged))}

    def noted(self, change):
        self.kept[change.number] = (dict(self.labels), self.taxonomy, dict(self.merged))

    def add(self):
        ids = self.rng.sample(sorted(self.world.labels), 3)
        new = {id: self.labels.get(id, self.world.labels[id]) for id in ids}
        self.labels |= new
        self.noted(self.db.add(self.world.table(new)))

    def remove(self):
        if len(self.labels) > 2:
            ids = self.rng.sample(sorted(self.labels), 2)
            self.labels = {id: label for id, label in self.labels.items() if id not in ids}
            self.noted(self.db.remove(ids))

    def relabel(self):
        id, label = self.rng.choice(sorted(self.labels)), self.rng.choice(SPECIES)
        self.labels[id] = label
        self.noted(self.db.retax(labels={id: label}))

    def merge_species(self):
        live = [species for species in SPECIES[1:] if species not in self.merged]
        if live:
            self.merged[self.rng.choice(live)] = SPECIES[0]
            self.taxonomy = self.folder / f"taxonomy{self.rng.random()}"
            write_taxdump(
                [taxon for taxon in TAXA if taxon.taxid not in self.merged], self.taxonomy
            )
            rows = (f"{old}\t|\t{new}\t|\n" for old, new in self.merged.items())
            (self.taxonomy / "merged.dmp").write_text("".join(rows))
            self.noted(self.db.retax(self.taxonomy))

    def rollback(self):
        number = self.rng.choice(sorted(self.kept))
        labels, self.taxonomy, merged = self.kept[number]
        self.labels, self.merged = dict(labels), dict(merged)
        self.noted(self.db.rollback(number))

    def compact(self):
        self.db.compact()

    def reshard(self):
        self.db.reshard(self.rng.randint(1, 5))

    def prune(self):
        for number in self.db.prune(keep=3):
            del self.kept[number]

    def answers(self, database):
        classifier = api.Classifier(database, details=True)
        classifier.classify(self.world.reads, self.folder / "out")
        return classifier.version, results(self.folder / "out", (*RESULTS, "details.tsv"))

    def check(self, number):
        labels, taxonomy, _ = self.kept[number]
        fresh = self.folder / f"fresh{self.rng.random()}"
        api.build(fresh, self.world.table(labels), taxonomy, method=self.method)
        assert self.answers(f"{self.folder}/db@{number}") == self.answers(fresh)


STEPS = (
    "add",
    "add",
    "remove",
    "relabel",
    "merge_species",
    "rollback",
    "compact",
    "reshard",
    "prune",
)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("method", METHODS)
def test_any_history_equals_a_fresh_build(world, tmp_path, monkeypatch, method, seed):
    if seed % 2:  # leave several segments on a shard, as a large database has
        monkeypatch.setattr(compaction, "SMALL_BYTES", 0)
        monkeypatch.setattr(compaction, "RATIO", 0.3)
    history = History(world, tmp_path, method, seed)
    for step in history.rng.choices(STEPS, k=14):
        getattr(history, step)()
    history.check(max(history.kept))
    history.check(history.rng.choice(sorted(history.kept)))
    assert history.db.verify() == len(list((tmp_path / "db" / "objects").iterdir())) + 1
