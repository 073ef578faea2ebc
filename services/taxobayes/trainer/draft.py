"""The next version of a database while it is being put together."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import TYPE_CHECKING, NamedTuple

from taxobayes.core.errors import InputError
from taxobayes.database.catalogue import Catalogue, Genome
from taxobayes.database.diff import Diff, compare
from taxobayes.database.manifest import LogEntry, Manifest
from taxobayes.database.objects import write_object
from taxobayes.database.snapshot import Snapshot
from taxobayes.taxonomy.labels import Label, label_problems, tree_of
from taxobayes.taxonomy.taxonomy import Taxonomy
from taxobayes.taxonomy.tree import Tree
from taxobayes.trainer.compaction import Compactor
from taxobayes.trainer.placement import place
from taxobayes.trainer.workshop import Workshop

if TYPE_CHECKING:
    from taxobayes.audit.changes import Impact


class Change(NamedTuple):
    """What an update did."""

    version: str
    number: int  # in the log
    genomes: int  # now in the database
    diff: Diff
    skipped: list[tuple[str, str]]  # ids, and why
    duplicates: list[tuple[str, str]]  # ids that were kept, and another with the same sequence
    impact: "Impact | None" = None  # if it was measured


class Draft:
    """Lives inside a transaction. Change `genomes`, `taxonomy` and `segments`; then `commit`."""

    def __init__(self, shop: Workshop, base: Snapshot | int) -> None:
        """`base` is the latest version or, for a new database, the number of shards."""
        self.shop = shop
        self.shards_held: dict[int, int] = {}  # by serial
        if isinstance(base, int):
            self.manifest = Manifest(shop.method.name, shop.method.parameters, base, [], [], {})
            self.before, self.taxonomy = Catalogue([], Tree([])), Taxonomy.of([])
        else:
            self.manifest, self.before = base.manifest, base.catalogue
            self.taxonomy = base.taxonomy()
            self.hold(base)
        self._stored = self.taxonomy if self.manifest.log else None
        self.genomes = {genome.id: genome for genome in self.before.genomes}
        self.segments = list(self.manifest.segments)
        self.skipped: list[tuple[str, str]] = []
        self.duplicates: list[tuple[str, str]] = []

    def hold(self, snapshot: Snapshot) -> None:
        """Notes which shards a version's genomes are on."""
        serials = (genome.serial for genome in snapshot.catalogue.genomes)
        self.shards_held.update(zip(serials, snapshot.placement.tolist(), strict=True))

    def label_problems(self, labelled: Iterable[tuple[str, Label]]) -> list[str]:
        return label_problems(labelled, self.taxonomy, self.shop.method.lowest_rank)

    def catalogue(self) -> Catalogue:
        """The genomes under the taxonomy as it now is."""
        genomes = list(self.genomes.values())
        if self.taxonomy is not self._stored:
            if problems := self.label_problems((f"genome {g.id}", g.label) for g in genomes):
                raise InputError.listing(problems)
            genomes = [genome._replace(label=self._current(genome.label)) for genome in genomes]
        labels = [genome.label for genome in genomes]
        tree, species = tree_of(labels, self.taxonomy, self.shop.method.lowest_rank)
        return Catalogue(
            (g._replace(species=s) for g, s in zip(genomes, species, strict=True)), tree
        )

    def _current(self, label: Label) -> Label:
        return (self.taxonomy.current(label) or label) if isinstance(label, int) else label

    def staged(
        self, action: str, reason: str, catalogue: Catalogue, *, tidy: bool = True
    ) -> Manifest:
        """Writes all that the new version needs, except the manifest, which it returns.

        A version that will not be kept need not have `tidy` segments, merged and on their shards.
        """
        shop, log = self.shop, self.manifest.log
        held = [(g.species, g.bases, self.shards_held[g.serial]) for g in catalogue.genomes]
        homes = place(self.manifest.shards, held)
        shards = {genome.serial: homes[genome.species] for genome in catalogue.genomes}
        compactor, segments = Compactor(shop, catalogue), self.segments
        if tidy:
            segments = compactor.rehomed(segments, shards.get)
            segments = compactor.compacted(segments, settled=self.manifest.segments)
        taxonomy = log[-1].taxonomy if log else ""
        if self.taxonomy is not self._stored:
            taxonomy = write_object(shop.objects, self.taxonomy.to_bytes(), ".taxonomy")
        entry = LogEntry(
            number=len(log) + 1,
            version=catalogue.version(shop.method.name, shop.method.parameters),
            date=datetime.now(UTC).isoformat(timespec="seconds"),
            action=action,
            reason=reason,
            genomes=len(catalogue.genomes),
            catalogue=write_object(shop.objects, catalogue.to_bytes(), ".catalogue"),
            taxonomy=taxonomy,
        )
        if log and (entry.catalogue, entry.taxonomy) == (log[-1].catalogue, log[-1].taxonomy):
            return self.manifest
        return self.manifest._replace(segments=segments, log=[*log, entry])

    def change(self, manifest: Manifest, catalogue: Catalogue) -> Change:
        entry, diff = manifest.log[-1], compare(self.before, catalogue)
        return Change(
            entry.version, entry.number, entry.genomes, diff, self.skipped, self.duplicates
        )

    def commit(self, action: str, reason: str = "", catalogue: Catalogue | None = None) -> Change:
        catalogue = catalogue or self.catalogue()
        manifest = self.staged(action, reason, catalogue)
        manifest.write(self.shop.folder)
        return self.change(manifest, catalogue)

    def admit(self, genomes: Iterable[Genome], *, skip_duplicates: bool) -> None:
        """Takes in indexed genomes. Of those with the same sequence, the lowest id counts first."""
        new = sorted(genomes, key=lambda genome: genome.id)
        for genome in new:
            self.genomes.pop(genome.id, None)
        known = {genome.digest: genome.id for genome in reversed(self.genomes.values())}
        for genome in new:
            twin = known.setdefault(genome.digest, genome.id)
            if twin != genome.id and skip_duplicates:
                self.skipped.append((genome.id, f"has the same sequence as {twin}"))
                continue
            if twin != genome.id:
                self.duplicates.append((genome.id, twin))
            self.genomes[genome.id] = genome
