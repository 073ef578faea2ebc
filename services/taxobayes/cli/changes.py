"""Tells what an update did."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from taxobayes.cli.common import counted

if TYPE_CHECKING:
    from taxobayes.api import Change
    from taxobayes.database.diff import Diff
    from taxobayes.taxonomy.tree import Taxon


def _named(taxon: "Taxon") -> str:
    return f"{taxon.name} ({taxon.taxid})"


def diff_rows(diff: "Diff") -> Iterator[tuple[str, str, str, str]]:
    """What changed, which genome or taxon, from what, and to what."""
    for kind in ("added", "removed", "replaced"):
        yield from ((kind, id, "", "") for id in getattr(diff, kind))
    for id, old, new in diff.relabelled:
        yield "relabelled", id, _named(old), _named(new)
    for old, new in diff.renumbered:
        yield "renumbered", new.name, str(old.taxid), str(new.taxid)
    for old, new in diff.revised:
        was, now = (f"{it.name}, {it.rank}, under {it.parent}" for it in (old, new))
        yield "revised", f"taxid {new.taxid}", was, now


def echo_change(change: "Change", *, each_added: bool = True) -> None:
    lines = [
        f"{kind} {what}{f': {old} -> {new}' if old else ''}"
        for kind, what, old, new in diff_rows(change.diff)
        if each_added or kind != "added"
    ]
    lines += [f"skipped {id}: {why}" for id, why in change.skipped]
    lines += [f"kept {id}, which has the same sequence as {it}" for id, it in change.duplicates]
    diff, skipped = change.diff, len(change.skipped)
    lines.append(f"{len(diff.added):,} added, {skipped:,} skipped, {len(diff.removed):,} removed")
    size = counted(change.genomes, "genome")
    click.echo("\n".join([*lines, f"version {change.version} (number {change.number}), {size}"]))
