"""Updates a database. Each call is one transaction: it happens whole, or nothing changes."""

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from taxobayes.core.errors import InputError, UsageError
from taxobayes.core.files import writing
from taxobayes.core.progress import Progress
from taxobayes.core.resources import Resources
from taxobayes.core.spool import scratch_folder
from taxobayes.database.contents import rows_within
from taxobayes.database.manifest import OBJECTS, VERSION_LIKE, Manifest
from taxobayes.database.snapshot import Snapshot
from taxobayes.database.transaction import check_vacant, creating, transaction
from taxobayes.methods import method_of
from taxobayes.references.labelling import plain_id
from taxobayes.references.reference import References
from taxobayes.taxonomy.labels import Label
from taxobayes.taxonomy.taxonomy import Taxonomy
from taxobayes.trainer.adding import Addition, Admission
from taxobayes.trainer.building import check_shards, share_all
from taxobayes.trainer.compaction import DROP, Compactor
from taxobayes.trainer.draft import Change, Draft
from taxobayes.trainer.placement import check_room, place
from taxobayes.trainer.workshop import Workshop

if TYPE_CHECKING:
    from taxobayes.audit.changes import Impact


class Trainer:
    def __init__(self, folder: Path, resources: Resources, progress: Progress) -> None:
        self._folder, self.resources, self.progress = folder, resources, progress

    def method(self) -> str:
        return Manifest.read(self._folder).method

    @contextlib.contextmanager
    def _latest(self, out: Path | None = None) -> Iterator[tuple[Workshop, Snapshot]]:
        """A transaction on the database or, leaving that untouched, on a copy at `out`."""
        Manifest.read(self._folder)  # so that no lock file is left in a folder that is not ours
        folder = out or self._folder
        with (creating if out else transaction)(folder, self.progress):
            latest = Snapshot.open(self._folder)
            if out:
                share_all(latest, out)
            yield Workshop(folder, method_of(latest), self.resources, self.progress), latest

    @contextlib.contextmanager
    def _trial(self, out: Path | None) -> Iterator[tuple[Workshop, Snapshot]]:
        """Like `_latest`, on a passing copy made of links, so that it needs no write access."""
        if out:
            check_vacant(out)
        latest = Snapshot.open(self._folder)
        with scratch_folder() as folder, writing(folder):
            shop = Workshop(folder, method_of(latest), self.resources, self.progress)
            shop.objects.mkdir()
            held = {segment.entry.name: segment.held_path for segment in latest.segments}
            for name in latest.manifest.objects:
                path = held.get(name) or (self._folder / OBJECTS / name).resolve()
                (shop.objects / name).symlink_to(path)
            yield shop, latest

    def add(
        self, given: References, admission: Admission, reason: str = "", out: Path | None = None
    ) -> Change:
        with self._latest(out) as (shop, latest):
            draft = Draft(shop, latest)
            Addition(draft, given, admission).index()
            return draft.commit("add", reason)

    def add_reviewed(
        self,
        given: References,
        admission: Admission,
        review: Callable[[Snapshot, Snapshot], "Impact"],
        *,
        reason: str = "",
        out: Path | None = None,
        dry_run: bool = False,
    ) -> Change:
        """`review` sees the latest version and the next, which it stops by raising an error."""
        with (self._trial if dry_run else self._latest)(out) as (shop, latest):
            draft = Draft(shop, latest)
            Addition(draft, given, admission).index()
            catalogue = draft.catalogue()
            manifest = draft.staged("add", reason, catalogue, tidy=not dry_run)
            impact = review(latest, Snapshot(shop.folder, manifest, manifest.log[-1]))
            change = draft.change(manifest, catalogue)._replace(impact=impact)
            if not dry_run:
                manifest.write(shop.folder)
        return change

    def remove(self, ids: Sequence[str], clades: Sequence[str], reason: str = "") -> Change:
        """A clade is a taxid or a name."""
        if not ids and not clades:
            raise UsageError("name the genomes to remove, by id or with --clade")
        with self._latest() as (shop, latest):
            draft, doomed = Draft(shop, latest), set(ids)
            problems = _unknown(ids, draft)
            for clade in clades:
                rows = rows_within(latest, clade)
                doomed.update(latest.catalogue.genomes[row].id for row in rows)
                problems += [] if rows else [f"the database has no genome of {clade}"]
            if problems:
                raise InputError.listing(problems)
            for id in doomed:
                del draft.genomes[id]
            return draft.commit("remove", reason)

    def retax(
        self,
        taxonomy: Taxonomy | None,
        labels: Mapping[str, Label],
        reason: str = "",
        *,
        ignore_unknown: bool = False,
    ) -> Change:
        """Moves to another taxonomy, gives some genomes new labels, or both."""
        if taxonomy is None and not labels:
            raise UsageError("give a new taxonomy, or new labels")
        with self._latest() as (shop, latest):
            draft = Draft(shop, latest)
            if taxonomy is not None:
                draft.taxonomy = taxonomy
            if ignore_unknown:
                labels = _known(labels, draft)
            problems = _unknown(list(labels), draft)
            problems += draft.label_problems((f"genome {id}", it) for id, it in labels.items())
            if problems:
                raise InputError.listing(problems)
            for id, label in labels.items():
                draft.genomes[id] = draft.genomes[id]._replace(label=label)
            return draft.commit("retax", reason)

    def rollback(self, version: str, reason: str = "") -> Change:
        """Makes a kept version the latest again. The versions since stay in the log."""
        with self._latest() as (shop, latest):
            earlier, draft = Snapshot.open(self._folder, version), Draft(shop, latest)
            draft.hold(earlier)
            draft.taxonomy = earlier.taxonomy()
            return draft.commit("rollback", reason or f"to {version}", earlier.catalogue)

    def tag(self, name: str, version: str | None = None, *, delete: bool = False) -> None:
        if not re.fullmatch(r"\w[\w.-]{0,99}", name) or VERSION_LIKE.fullmatch(name):
            raise UsageError(
                f"{name!r} cannot be a tag. Use letters, digits, '.', '_' and '-', and something "
                "that does not look like a log number or a version id, such as v2 or 2027-01."
            )
        with self._latest() as (_, latest):
            manifest, tags = latest.manifest, dict(latest.manifest.tags)
            if delete:
                if tags.pop(name, None) is None:
                    raise InputError(f"there is no tag {name}")
            elif name not in tags:
                tags[name] = manifest.find(version).number
            elif manifest.find(name).version != manifest.find(version).version:
                raise InputError(f"the tag {name} names another version. Delete it first.")
            manifest._replace(tags=tags).write(self._folder)

    def compact(self) -> None:
        with self._latest() as (shop, latest):
            compactor = Compactor(shop, latest.catalogue)
            segments = compactor.compacted(latest.manifest.segments)
            latest.manifest._replace(segments=segments).write(self._folder)

    def reshard(self, shards: int) -> None:
        check_shards(shards)
        with self._latest() as (shop, latest):
            genomes, compactor = latest.catalogue.genomes, Compactor(shop, latest.catalogue)
            homes = place(shards, [], ((genome.species, genome.bases) for genome in genomes))
            live = {genome.serial: homes[genome.species] for genome in genomes}
            check_room(shop.method, live.values())
            segments = compactor.rehomed(
                latest.manifest.segments, lambda serial, shard: live.get(serial, shard % shards)
            )
            segments = compactor.compacted(segments)
            latest.manifest._replace(shards=shards, segments=segments).write(self._folder)

    def prune(self, keep: int = 1) -> list[int]:
        """Forgets all but the last `keep` versions and the tagged ones, and the genomes that only
        the others held. Returns the log numbers of those forgotten."""
        if keep < 1:
            raise UsageError("--keep must be at least 1")
        with self._latest() as (shop, latest):
            manifest = latest.manifest
            spared = {*(entry.number for entry in manifest.kept[-keep:]), *manifest.tags.values()}
            needed = {
                genome.serial
                for number in spared
                for genome in Snapshot(
                    self._folder, manifest, manifest.log[number - 1]
                ).catalogue.genomes
            }
            segments = Compactor(shop, latest.catalogue).rehomed(
                manifest.segments, lambda serial, shard: shard if serial in needed else DROP
            )
            log = [
                entry if entry.number in spared else entry._replace(catalogue="", taxonomy="")
                for entry in manifest.log
            ]
            manifest._replace(segments=segments, log=log).write(self._folder)
            return [entry.number for entry in manifest.kept if entry.number not in spared]


def _known(labels: Mapping[str, Label], draft: Draft) -> dict[str, Label]:
    """Public tables list far more genomes than a database has, so the rest get one notice."""
    names = {id: id if id in labels else plain_id(id) for id in draft.genomes}
    known = {id: labels[name] for id, name in names.items() if name in labels}
    if not known:
        raise UsageError("the table of labels names no genome of this database")
    if others := labels.keys() - names.values():
        more = f" (ids of the table that are not: {len(others):,})" if len(others) > 1 else ""
        draft.skipped.append((min(others), f"is not in the database{more}"))
    return known


def _unknown(ids: Sequence[str], draft: Draft) -> list[str]:
    return [f"the database has no genome {id!r}" for id in ids if id not in draft.genomes]
