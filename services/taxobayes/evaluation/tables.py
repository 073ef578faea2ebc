"""The experiments' rows as tab-separated text."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

from taxobayes.evaluation.collection import Collection
from taxobayes.evaluation.samples import Origin
from taxobayes.reports.cells import table_lines
from taxobayes.taxonomy.ranks import RANKS, ancestors_at

Row: TypeAlias = dict[str, str | int | float | None]  # None is undefined, such as 0 out of 0


def row_lines(rows: Sequence[Row]) -> Iterator[str]:
    """There is at least one row, and all have the same columns."""
    return table_lines(rows[0], (row.values() for row in rows))


def truth_rows(collection: Collection, origins: Iterable[Origin]) -> Iterator[Row]:
    tree = collection.tree
    names = [*(taxon.name for taxon in tree.taxa), None]
    above = {rank: [*ancestors_at(tree, rank).tolist(), -1] for rank in RANKS}
    taxids = [*tree.taxids.tolist(), 0]
    for origin in origins:
        lineage = {rank: names[nodes[origin.node]] for rank, nodes in above.items()}
        yield {"id": origin.name, "taxid": taxids[origin.node], **lineage}
