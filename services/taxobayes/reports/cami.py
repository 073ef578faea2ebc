"""CAMI's taxonomic profile, which OPAL reads."""

from collections import defaultdict

import numpy as np

from taxobayes.core.arrays import F64
from taxobayes.core.tables import as_text
from taxobayes.reports.lineages import ranked_lineage
from taxobayes.taxonomy.ranks import SEVEN_RANKS
from taxobayes.taxonomy.tree import Taxon, Tree

_PLACES = 8


def sample_line(sample: str) -> str:
    return f"@SampleID:{' '.join(sample.split())}\n"


def cami_profile(sample: str, tree: Tree, direct: F64) -> str:
    """`direct` holds the part of the whole that was called as each node itself."""
    ranks: list[dict[tuple[Taxon | None, ...], float]] = [defaultdict(float) for _ in SEVEN_RANKS]
    for node in np.flatnonzero(direct).tolist():
        lineage = ranked_lineage(tree, node)
        for depth, shares in enumerate(ranks):
            if lineage[depth]:
                shares[tuple(lineage[: depth + 1])] += direct[node]
    # OPAL compares rank names, so the top one is spelt as the taxonomy of its time spells it.
    top = "domain" if any(taxon.rank == "domain" for taxon in tree.taxa) else "superkingdom"
    names = (top, *SEVEN_RANKS[1:])
    rows = [
        sample_line(sample),
        "@Version:0.9.1\n",
        f"@Ranks:{'|'.join(names)}\n",
        "@@TAXID\tRANK\tTAXPATH\tTAXPATHSN\tPERCENTAGE\n",
    ]
    for name, shares in zip(names, ranks, strict=True):
        for path, share in sorted(shares.items(), key=lambda item: -item[1]):
            taxids = [str(it.taxid) if it else "" for it in path]
            taxa = as_text("|".join(it.name.replace("|", "_") if it else "" for it in path))
            # Rounded down, since a rank may not sum to more than 100.
            percent = int(share * 10 ** (_PLACES + 2) + 1e-4) / 10**_PLACES
            rows.append(
                f"{taxids[-1]}\t{name}\t{'|'.join(taxids)}\t{taxa}\t{percent:.{_PLACES}f}\n"
            )
    return "".join(rows)
