"""Makes new databases: whole, as independent pieces with a final step, or as a copy."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

from taxobayes.core.errors import DatabaseError, InputError, UsageError
from taxobayes.core.progress import Progress
from taxobayes.core.resources import Resources
from taxobayes.core.spool import remove_folder
from taxobayes.database.manifest import MANIFEST, MOST_SHARDS, OBJECTS, PIECES
from taxobayes.database.objects import share_object
from taxobayes.database.snapshot import Snapshot
from taxobayes.database.transaction import check_vacant, creating
from taxobayes.methods import method_of
from taxobayes.references.reference import References
from taxobayes.trainer.adding import Addition, Admission
from taxobayes.trainer.draft import Change, Draft
from taxobayes.trainer.workshop import Workshop


def check_shards(shards: int) -> None:
    if not 1 <= shards <= MOST_SHARDS:
        raise UsageError(f"the number of shards must be from 1 to {MOST_SHARDS}, not {shards}")


def _check_filled(draft: Draft) -> None:
    if not draft.genomes:
        why = "".join(f" {id} {reason}." for id, reason in draft.skipped[:1])
        raise InputError(f"there is no genome to build from.{why}")


def build(shop: Workshop, given: References, shards: int, admission: Admission) -> Change:
    check_shards(shards)
    with creating(shop.folder, shop.progress):
        draft = Draft(shop, shards)
        Addition(draft, given, admission).index()
        _check_filled(draft)
        return draft.commit("build")


def build_piece(
    shop: Workshop, given: References, shard: int, shards: int, admission: Admission
) -> Change:
    """A database of one shard's species, in a subfolder, for `finalise` to take in.

    Its log's reason names the shard and the whole plan, on which all the pieces must agree.
    """
    check_shards(shards)
    if not 0 <= shard < shards:
        raise UsageError(f"--shard counts from 1/{shards} to {shards}/{shards}")
    check_vacant(shop.folder)
    shop = shop._replace(folder=shop.folder / PIECES / f"{shard + 1}-of-{shards}")
    (shop.folder / MANIFEST).unlink(missing_ok=True)  # a job that is run again starts again
    with creating(shop.folder, shop.progress):
        draft = Draft(shop, shards)
        addition = Addition(draft, given, admission._replace(skip_duplicates=False))
        addition.index(only_shard=shard)
        plan = [(reference.id, reference.label, home) for reference, home in addition.placed]
        digest = hashlib.sha256(
            json.dumps([shop.method.name, shop.method.parameters, plan]).encode()
        )
        return draft.commit("piece", f"{shard + 1} {digest.hexdigest()}")


def _pieces_in(folders: Sequence[Path]) -> list[Snapshot]:
    found = {path.resolve() for folder in folders for path in folder.glob(f"{PIECES}/*/{MANIFEST}")}
    pieces = [Snapshot.open(path.parent) for path in sorted(found)]
    if not pieces:
        raise DatabaseError(f"{folders[0]}: no finished piece. Run `taxobayes build --shard I/N`.")
    plans = [(it.manifest.shards, it.entry.taxonomy, it.entry.reason.split()[1:]) for it in pieces]
    for piece, plan in zip(pieces, plans, strict=True):
        if plan != plans[0]:
            raise DatabaseError(
                f"{pieces[0].folder} and {piece.folder} were built from different references or "
                "options. Build every piece with the same command, and delete those of other tries."
            )
    shards, by_number = plans[0][0], {int(it.entry.reason.split()[0]): it for it in pieces}
    if missing := [f"{i}/{shards}" for i in range(1, shards + 1) if i not in by_number]:
        raise DatabaseError(f"{folders[0]}: these pieces are not built: {', '.join(missing)}")
    return list(by_number.values())


def finalise(
    folder: Path,
    others: Sequence[Path],
    admission: Admission,
    resources: Resources,
    progress: Progress,
) -> Change:
    """Joins the pieces in `folder`, which it then deletes, and those in `others`."""
    check_vacant(folder)
    pieces = _pieces_in([folder, *others])
    shop = Workshop(folder, method_of(pieces[0]), resources, progress)
    with creating(folder, progress):
        draft = Draft(shop, len(pieces))
        draft.taxonomy = pieces[0].taxonomy()
        for piece in pieces:
            draft.hold(piece)
            for segment in piece.segments:
                share_object(segment.path, shop.objects)
                draft.segments.append(segment.entry)
        genomes = [genome for piece in pieces for genome in piece.catalogue.genomes]
        draft.admit(genomes, skip_duplicates=admission.skip_duplicates)
        _check_filled(draft)
        change = draft.commit("build")
        remove_folder(folder / PIECES)
    return change


def share_all(source: Snapshot, folder: Path) -> None:
    """Puts every object of a database into a folder that is being created."""
    for name in source.manifest.objects:
        share_object(source.folder / OBJECTS / name, folder / OBJECTS)
