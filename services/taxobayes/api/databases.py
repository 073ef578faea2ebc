"""Building, updating and inspecting databases."""

import functools
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from taxobayes.api.arguments import Names, names_of, optional_path
from taxobayes.core.errors import InputError, UsageError
from taxobayes.core.progress import Progress, silent
from taxobayes.core.resources import Resources
from taxobayes.database import contents
from taxobayes.database.diff import Diff, compare
from taxobayes.database.listings import GenomeRow, Version, genome_rows, versions_in
from taxobayes.database.manifest import Manifest
from taxobayes.database.snapshot import Snapshot, folder_of, split_version
from taxobayes.database.transaction import check_vacant
from taxobayes.methods import method_named
from taxobayes.references.cells import parse_taxid
from taxobayes.references.reference import References
from taxobayes.references.sources import open_references, read_labels
from taxobayes.taxonomy.labels import Label, parse_lineage
from taxobayes.taxonomy.taxdump import read_taxdump, write_taxdump
from taxobayes.trainer import building
from taxobayes.trainer.adding import Admission
from taxobayes.trainer.draft import Change
from taxobayes.trainer.trainer import Trainer
from taxobayes.trainer.workshop import Workshop

if TYPE_CHECKING:
    from taxobayes.rpc.trainer_client import TrainerClient


def label_of(given: int | str) -> Label:
    """A taxid, or a lineage such as `d__Bacteria;...;s__Escherichia coli`."""
    if re.search("[\ud800-\udfff]", str(given)):  # how Python holds an argument's stray bytes
        raise InputError(f"the label {given!r} is not UTF-8 text")
    if re.search("__|[;|]", text := str(given).strip()):
        return parse_lineage(text)
    try:
        return parse_taxid(text)
    except ValueError as error:
        raise InputError(f"{error}, nor a lineage such as d__Bacteria;...;s__X y") from None


def build(
    database: str | Path,
    genomes: str | Path,
    taxonomy: str | Path | None = None,
    *,
    labels: str | Path | None = None,
    method: str = "minimizer",
    shards: int = 1,
    shard: int | None = None,
    skip_duplicates: bool = False,
    include_predicted: bool = False,
    threads: int | None = None,
    max_memory: int | str | None = None,
    progress: Progress = silent,
    **parameters: int | None,
) -> Change:
    """Makes a database. `parameters`, such as `k`, are the method's.

    With `shard`, from 1 to `shards`, it builds that piece alone, for `finalise` to join.
    """
    resources = Resources.of(threads, max_memory)
    shop = Workshop(folder_of(database), method_named(method, parameters), resources, progress)
    admission = Admission(False, skip_duplicates, include_predicted)
    check_vacant(shop.folder)
    files = Path(genomes), optional_path(taxonomy), optional_path(labels)
    with open_references(*files, by_sequence=shop.method.by_sequence) as given:
        if shard is None:
            return building.build(shop, given, shards, admission)
        return building.build_piece(shop, given, shard - 1, shards, admission)


def finalise(
    database: str | Path,
    others: Iterable[str | Path] = (),
    *,
    skip_duplicates: bool = False,
    threads: int | None = None,
    max_memory: int | str | None = None,
    progress: Progress = silent,
) -> Change:
    """Joins the pieces that `build` left in `database`, or in `others`, into `database`."""
    admission, resources = Admission(False, skip_duplicates), Resources.of(threads, max_memory)
    return building.finalise(
        folder_of(database), list(map(Path, others)), admission, resources, progress
    )


class BaseDatabase(ABC):
    """What a folder and a server can both do."""

    @property
    @abstractmethod
    def _trainer(self) -> "Trainer | TrainerClient": ...

    @abstractmethod
    def log(self) -> list[Version]: ...

    def add(
        self,
        genomes: str | Path,
        taxonomy: str | Path | None = None,
        *,
        labels: str | Path | None = None,
        replace: bool = False,
        skip_duplicates: bool = False,
        include_predicted: bool = False,
        reason: str = "",
        out: str | Path | None = None,
        dry_run: bool = False,
        max_impact: float | str | None = None,
        probes: str | Path | None = None,
        impact_out: str | Path | None = None,
    ) -> Change:
        """With `out`, the result is a new database there, and this one is left untouched.

        Any of the last four measures the impact first. Over `max_impact` it raises `ImpactError`.
        """
        trainer, admission = self._trainer, Admission(replace, skip_duplicates, include_predicted)
        files = Path(genomes), optional_path(taxonomy), optional_path(labels)

        def listed() -> AbstractContextManager[References]:
            method = method_named(trainer.method(), {})
            return open_references(*files, by_sequence=method.by_sequence)

        if not dry_run and (max_impact, probes, impact_out) == (None, None, None):
            with listed() as given:
                return trainer.add(given, admission, reason, optional_path(out))
        if not isinstance(trainer, Trainer):
            raise UsageError(
                "a server cannot do --dry-run, --max-impact, --probes or --impact-out. "
                "Run `add` on the database's folder."
            )
        from taxobayes.api.auditing import ImpactAudit

        audit = ImpactAudit(probes, max_impact, impact_out, trainer.resources, trainer.progress)
        with listed() as given:
            review = functools.partial(
                audit.run, references=given.references, outcome=" Nothing was added."
            )
            return trainer.add_reviewed(
                given, admission, review, reason=reason, out=optional_path(out), dry_run=dry_run
            )

    def remove(
        self,
        ids: str | Iterable[str] = (),
        *,
        clades: Names = (),
        reason: str = "",
    ) -> Change:
        return self._trainer.remove(names_of(ids), names_of(clades), reason)

    def retax(
        self,
        taxonomy: str | Path | None = None,
        *,
        labels: str | Path | Mapping[str, int | str] | None = None,
        reason: str = "",
    ) -> Change:
        """`labels` maps ids to taxids or lineages. A table's other ids are ignored."""
        trainer = self._trainer
        if isinstance(labels, str | Path):
            new = read_labels(Path(labels))
        else:
            new = {id: label_of(label) for id, label in (labels or {}).items()}
        newer = None if taxonomy is None else read_taxdump(Path(taxonomy))
        return trainer.retax(newer, new, reason, ignore_unknown=isinstance(labels, str | Path))


class Database(BaseDatabase):
    """A database's folder. `FOLDER@VERSION` can be asked about, but not changed."""

    def __init__(
        self,
        location: str | Path,
        *,
        threads: int | None = None,
        max_memory: int | str | None = None,
        progress: Progress = silent,
    ) -> None:
        self.folder, self._version = split_version(location)
        self._resources, self._progress = Resources.of(threads, max_memory), progress
        Manifest.read(self.folder)

    def _snapshot(self, version: str | int | None = None) -> Snapshot:
        return Snapshot.open(self.folder, self._version if version is None else str(version))

    @property
    def _trainer(self) -> Trainer:
        if self._version is not None:
            raise UsageError(
                f"a version never changes. Give {self.folder} without @{self._version}"
            )
        return Trainer(self.folder, self._resources, self._progress)

    def rollback(self, version: str | int, *, reason: str = "") -> Change:
        return self._trainer.rollback(str(version), reason)

    def tag(self, name: str, version: str | int | None = None, *, delete: bool = False) -> None:
        trainer = Trainer(self.folder, self._resources, self._progress)
        trainer.tag(name, self._version if version is None else str(version), delete=delete)

    def compact(self) -> None:
        self._trainer.compact()

    def reshard(self, shards: int) -> None:
        self._trainer.reshard(shards)

    def prune(self, keep: int = 1) -> list[int]:
        """Forgets all but the last `keep` versions and the tagged ones; returns their numbers."""
        return self._trainer.prune(keep)

    def info(self) -> dict[str, Any]:
        return contents.summary(self._snapshot())

    def genomes(self, clade: str | int | None = None) -> list[GenomeRow]:
        """With `clade`, a taxid or a name, only the genomes within it."""
        return genome_rows(self._snapshot(), None if clade is None else str(clade))

    def log(self) -> list[Version]:
        """Every update, oldest first."""
        return versions_in(Manifest.read(self.folder))

    def diff(self, before: str | int | None = None, after: str | int | None = None) -> Diff:
        """By default, from the version before the latest to the latest."""
        new = self._snapshot(after)
        old = self._snapshot(max(new.entry.number - 1, 1) if before is None else before)
        return compare(old.catalogue, new.catalogue)

    def verify(self) -> int:
        """Checks every checksum, and returns the number of files."""
        return contents.verify(self._snapshot(), self._resources.threads)

    def export_taxonomy(self, folder: str | Path) -> None:
        """Writes the taxa in use as a taxdump."""
        if dump := next(Path(folder).glob("*.dmp"), None):
            raise UsageError(
                f"{dump} is part of a taxdump, which would be lost. Give a new folder."
            )
        write_taxdump(self._snapshot().catalogue.tree.taxa, Path(folder))
