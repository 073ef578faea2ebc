"""The data that the page's script draws."""

import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from taxobayes.core.arrays import F64
from taxobayes.reports.profile import Profile, caveats, spelt_out
from taxobayes.taxonomy.ranks import RANKS, canonical_rank
from taxobayes.taxonomy.tree import Tree


class Column(NamedTuple):
    field: str  # of Abundance
    label: str
    kind: str  # how the script shows it
    help: str


# The script takes the first for the share.
_COLUMNS = (
    Column("share", "Share", "share", "The taxon's part of the depths at this rank."),
    Column("reads", "Reads", "count", "Called in the taxon, or above it but likeliest from it."),
    Column("bases", "Bases", "count", "The bases of those reads."),
    Column("depth", "Depth", "number", "Bases over genome size; for a marker gene, reads."),
    Column("distinct_minimizers", "Minimizers", "count", "Distinct minimizers seen in the reads."),
    Column(
        "expected_minimizers",
        "Expected",
        "count",
        "Distinct minimizers expected at this depth. Far fewer seen means that the reads pile up "
        "on a small part of the genome.",
    ),
    Column("identity", "Identity", "percent", "Estimated identity to the nearest reference."),
    Column(
        "unknown_relative",
        "Unknown relative",
        "flag",
        "The reads more likely come from a related species that the database lacks.",
    ),
)


def _provenance(record: dict[str, Any]) -> list[tuple[str, str]]:
    database, times = record["database"], record["times"]
    files = (run.get(part) for run in record["inputs"] for part in ("reads", "mates"))
    return [
        ("Sample", record["sample"]),
        ("Reads", "\n".join(filter(None, files))),
        ("Database", database["location"]),
        ("Database version", database["version"]),
        ("Method", f"{database['method']} ({spelt_out(database['parameters'])})"),
        ("Settings", spelt_out(record["parameters"])),
        ("Classified", f"{times['started']}, in {times['seconds']} s"),
        ("Software", f"{record['software']['name']} {record['software']['version']}"),
    ]


def _shown_taxa(
    tree: Tree, rank: str, taxids: set[int]
) -> tuple[list[tuple[int, int, str, str]], dict[int, int]]:
    """The taxa to draw, each after its parent, and where each taxid is drawn among them."""
    taxa: list[tuple[int, int, str, str]] = []
    places: dict[int, int] = {}
    for node in sorted({node for taxid in taxids for node in tree.path(tree.nodes[taxid])} | {0}):
        taxon = tree.taxa[node]
        places[taxon.taxid] = above = places.get(taxon.parent, 0)
        own = canonical_rank(taxon)
        if node == 0 or own in (*RANKS, rank) or tree.ends[node] == node + 1:
            places[taxon.taxid] = len(taxa)
            taxa.append((taxon.taxid, above, own, taxon.name))
    return taxa, places


def _short(values: Sequence[Any]) -> list[Any]:
    return [
        (float(f"{it:.5g}") if math.isfinite(it) else None) if type(it) is float else it
        for it in values
    ]


def page_content(
    tree: Tree, rank: str, profiles: Sequence[Profile], distances: F64
) -> dict[str, Any]:
    rows = [row for it in profiles for row in it.rows]
    called = np.unique(np.concatenate([it.called for it in profiles])).tolist()
    taxa, places = _shown_taxa(tree, rank, {*called, *(row.taxid for row in rows)})
    known = [it for it in _COLUMNS if any(getattr(row, it.field) is not None for row in rows)]
    columns = known or _COLUMNS[:4]
    fields = operator.attrgetter(*(it.field for it in columns))
    samples = [
        {
            "name": it.name,
            "reads": it.record["totals"]["reads"],
            "classified": it.record["totals"]["classified"],
            "called": [places[taxid] for taxid in it.called.tolist()],
            "calls": it.calls.tolist(),
            "rows": [[places[row.taxid], *_short(fields(row))] for row in it.rows],
            "provenance": _provenance(it.record),
        }
        for it in profiles
    ]
    thousandths = np.rint(1000 * distances).astype(np.int16)
    return {
        "rank": rank,
        "taxa": taxa,
        "columns": [it._asdict() for it in columns],
        "samples": samples,
        "distances": [row[:i].tolist() for i, row in enumerate(thousandths)],
        "caveats": caveats(profiles),
    }
