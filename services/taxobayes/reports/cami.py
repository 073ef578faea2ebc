"""CAMI's taxonomic profile, which OPAL reads."""

from collections import defaultdict

import numpy as np

from taxobayes.core.arrays import F64
from taxobayes.core.tables import as_text
from taxobayes.reports.lineages import SEVEN_RANKS, ranked_lineage
from taxobayes.taxonomy.ranks import canonical_rank
from taxobayes.taxonomy.tree import Tree

_PLACES = 8


def sample_line(sample: str) -> str:
    return f"@SampleID:{' '.join(sample.split())}\n"


def cami_profile(sample: str, tree: Tree, direct: F64) -> str:
    """`direct` holds the part of the whole that was called as each node itself."""
    shares: dict[int, float] = defaultdict(float)
    for called in np.flatnonzero(direct).tolist():
        for node in tree.path(called):
            shares[node] += direct[called]
    # OPAL compares rank names, so the top one is spelt as the taxonomy of its time spells it.
    top = "domain" if any(taxon.rank == "domain" for taxon in tree.taxa) else "superkingdom"
    names = (top, *SEVEN_RANKS[1:])
    rows = [
        sample_line(sample),
        "@Version:0.9.1\n",
        f"@Ranks:{'|'.join(names)}\n",
        "@@TAXID\tRANK\tTAXPATH\tTAXPATHSN\tPERCENTAGE\n",
    ]
    for depth, rank in enumerate(SEVEN_RANKS):
        nodes = [node for node in shares if canonical_rank(tree.taxa[node]) == rank]
        for node in sorted(nodes, key=lambda node: -shares[node]):
            lineage = ranked_lineage(tree, node)[: depth + 1]
            taxids = "|".join(str(it.taxid) if it else "" for it in lineage)
            path = as_text("|".join(it.name.replace("|", "_") if it else "" for it in lineage))
            # Rounded down, since a rank may not sum to more than 100.
            percent = int(shares[node] * 10 ** (_PLACES + 2) + 1e-4) / 10**_PLACES
            rows.append(
                f"{tree.taxids[node]}\t{names[depth]}\t{taxids}\t{path}\t{percent:.{_PLACES}f}\n"
            )
    return "".join(rows)
