"""MetaPhlAn's profile: the share of each clade, with every rank summing to 100."""

import re
from collections import defaultdict

import numpy as np

from taxobayes.core.arrays import F64
from taxobayes.core.tables import as_text
from taxobayes.reports.lineages import PREFIXES, ranked_lineage
from taxobayes.taxonomy.tree import Tree


def _clades(tree: Tree, node: int) -> list[tuple[str, str]]:
    """A node's names and taxids down to each rank. A gap is named after the taxon above it."""
    names: list[str] = []
    taxids: list[str] = []
    clades, last = [], "root"
    for prefix, taxon in zip(PREFIXES, ranked_lineage(tree, node), strict=True):
        if taxon:
            last = re.sub(r"\W+", "_", taxon.name).strip("_")
        names.append(f"{prefix}{last}" if taxon else f"{prefix}{last}_unclassified")
        taxids.append(str(taxon.taxid) if taxon else "" if taxids else "-1")  # no empty cell
        clades.append(("|".join(names), "|".join(taxids)))
    return clades


def metaphlan_profile(sample: str, version: str, reads: int, tree: Tree, direct: F64) -> str:
    """`direct` holds the part of the whole that was called as each node itself."""
    ranks: list[dict[tuple[str, str], float]] = [defaultdict(float) for _ in PREFIXES]
    if not direct.any():  # MultiQC and taxpasta need rows, so all is unclassified at each rank
        direct = np.ones(1)
    for node in np.flatnonzero(direct).tolist():
        for shares, clade in zip(ranks, _clades(tree, node), strict=True):
            shares[clade] += direct[node]
    rows = [
        f"#mpa_vTaxobayes_{version}\n",
        f"#{reads} reads processed\n",
        f"#SampleID\t{as_text(sample)}\n",
        "#clade_name\tNCBI_tax_id\trelative_abundance\tadditional_species\n",
    ]
    for shares in ranks:
        for (names, taxids), share in sorted(shares.items(), key=lambda item: -item[1]):
            rows.append(f"{names}\t{taxids}\t{100 * share:.5f}\t\n")
    return "".join(rows)
