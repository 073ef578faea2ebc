"""Text for Krona's ktImportText: a count of reads, and then their lineage."""

import numpy as np

from taxobayes.core.tables import as_text
from taxobayes.reports.counts import Counts
from taxobayes.taxonomy.ranks import RANKS, canonical_rank
from taxobayes.taxonomy.tree import UNCLASSIFIED, Tree

# Krona copies names into its page as they are, so markup gives way to look-alikes.
_NO_MARKUP = str.maketrans('<>"&', "()'+")


def krona_text(tree: Tree, counts: Counts) -> str:
    rows = [f"{counts.reads[UNCLASSIFIED]}\tUnclassified\n"]
    for node in np.flatnonzero(counts.reads[: len(tree)]).tolist():
        shown = [it for it in tree.path(node)[1:] if canonical_rank(tree.taxa[it]) in RANKS]
        if node and node not in shown and tree.ends[node] == node + 1:
            shown.append(node)
        names = (as_text(tree.taxa[it].name.translate(_NO_MARKUP)) for it in shown)
        rows.append("\t".join([str(counts.reads[node]), *names]) + "\n")
    return "".join(rows)
