"""Kraken's report: six columns, depth first, children by falling clade count."""

from collections import defaultdict

import numpy as np

from taxobayes.reports.counts import Counts, clade_sums
from taxobayes.taxonomy.ranks import canonical_rank
from taxobayes.taxonomy.tree import UNCLASSIFIED, Tree

_CODES = {
    rank: rank[0].upper()
    for rank in ("domain", "kingdom", "phylum", "class", "order", "family", "genus", "species")
}


def kraken_report(tree: Tree, counts: Counts) -> str:
    def row(clade: int, direct: int, code: str, taxid: int, name: str) -> str:
        percent = 100 * clade / total
        return f"{percent:6.2f}\t{clade}\t{direct}\t{code}\t{taxid}\t{name}\n"

    clades, reads = clade_sums(tree, counts.reads).tolist(), counts.reads.tolist()
    total, taxids = max(counts.total, 1), tree.taxids.tolist()
    children = defaultdict(list)
    for node in np.flatnonzero(clades)[1:].tolist():
        children[tree.parents[node]].append(node)
    unclassified = reads[UNCLASSIFIED]
    rows = [row(unclassified, unclassified, "U", 0, "unclassified")]
    stack = [(0, 0, "R", 0)]  # node, depth, the nearest rank's letter, and the distance to it
    while stack:
        node, depth, letter, distance = stack.pop()
        taxon = tree.taxa[node]
        if code := _CODES.get(canonical_rank(taxon)):
            letter, distance = code, 0
        code, name = f"{letter}{distance or ''}", "  " * depth + taxon.name
        rows.append(row(clades[node], reads[node], code, taxon.taxid, name))
        below = sorted(children[node], key=lambda child: (clades[child], -taxids[child]))
        stack += [(child, depth + 1, letter, distance + 1) for child in below]
    return "".join(rows)
