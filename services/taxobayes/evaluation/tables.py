"""The experiments' rows as tab-separated text."""

from collections.abc import Iterable, Iterator, Sequence

from taxobayes.core.tables import as_text
from taxobayes.evaluation.collection import Collection
from taxobayes.evaluation.lab import Row
from taxobayes.evaluation.samples import Origin
from taxobayes.taxonomy.ranks import RANKS, ancestors_at


def _cell(value: object) -> str:
    if isinstance(value, str):
        return as_text(value)
    return "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)


def table_lines(rows: Sequence[Row]) -> Iterator[str]:
    """There is at least one row, and all have the same columns."""
    yield "\t".join(rows[0]) + "\n"
    for row in rows:
        yield "\t".join(map(_cell, row.values())) + "\n"


def truth_rows(collection: Collection, origins: Iterable[Origin]) -> Iterator[Row]:
    tree = collection.tree
    names = [*(taxon.name for taxon in tree.taxa), None]
    above = {rank: [*ancestors_at(tree, rank).tolist(), -1] for rank in RANKS}
    taxids = [*tree.taxids.tolist(), 0]
    for origin in origins:
        lineage = {rank: names[nodes[origin.node]] for rank, nodes in above.items()}
        yield {"id": origin.id, "taxid": taxids[origin.node], **lineage}
