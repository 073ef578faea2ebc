"""BIOM 1.0: a sparse JSON table of reads, taxa by samples."""

import json
from collections.abc import Sequence

from taxobayes import __version__
from taxobayes.core.arrays import owners_of
from taxobayes.reports.lineages import PREFIXES, ranked_lineage
from taxobayes.reports.matrix import Matrix
from taxobayes.reports.profile import Profile
from taxobayes.taxonomy.tree import Tree


def _observation(tree: Tree, node: int) -> dict[str, object]:
    lineage = zip(PREFIXES, ranked_lineage(tree, node), strict=True)
    taxonomy = [prefix + (taxon.name if taxon else "") for prefix, taxon in lineage]
    return {"id": str(tree.taxids[node]), "metadata": {"taxonomy": taxonomy}}


def biom_table(tree: Tree, profiles: Sequence[Profile], matrix: Matrix) -> str:
    entries = (matrix.rows, owners_of(matrix.starts), matrix.reads)
    rows = [_observation(tree, node) for node in matrix.nodes.tolist()]
    data = list(zip(*(column.tolist() for column in entries), strict=True))
    if not rows:  # biom cannot convert such a table
        rows = [{"id": "0", "metadata": {"taxonomy": ["Unassigned"]}}]
        data = [(0, i, it.record["totals"]["reads"]) for i, it in enumerate(profiles)]
    table = {
        "id": None,
        "format": "Biological Observation Matrix 1.0.0",
        "format_url": "http://biom-format.org",
        "type": "Taxon table",
        "generated_by": f"taxobayes {__version__}",
        "date": "1970-01-01T00:00:00",  # required, and fixed so that equal results are equal files
        "matrix_type": "sparse",
        "matrix_element_type": "int",
        "shape": [len(rows), len(profiles)],
        "rows": rows,
        "columns": [
            {"id": it.name, "metadata": {"database_version": it.version}} for it in profiles
        ],
        "data": data,
    }
    return json.dumps(table) + "\n"
