"""The abundance table: the reads and bases called within each species."""

import numpy as np

from taxobayes.core.tables import as_text
from taxobayes.reports.counts import Counts, clade_sums
from taxobayes.taxonomy.ranks import ancestors_at
from taxobayes.taxonomy.tree import Tree


def abundance_table(tree: Tree, counts: Counts, rank: str = "species") -> str:
    reads, bases = clade_sums(tree, counts.reads), clade_sums(tree, counts.bases)
    nodes = np.flatnonzero((ancestors_at(tree, rank) == np.arange(len(tree))) & (reads > 0))
    rows = ["taxid\tname\trank\treads\tbases\n"]
    for node in nodes[np.argsort(-reads[nodes], kind="stable")]:
        taxon = tree.taxa[node]
        rows.append(f"{taxon.taxid}\t{as_text(taxon.name)}\t{rank}\t{reads[node]}\t{bases[node]}\n")
    return "".join(rows)
