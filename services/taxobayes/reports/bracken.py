"""Bracken's table: the reads called in each taxon, and those added from above it."""

from collections.abc import Sequence

from taxobayes.core.tables import as_text
from taxobayes.reports.abundance import Abundance
from taxobayes.taxonomy.ranks import RANKS

_HEADER = (
    "name\ttaxonomy_id\ttaxonomy_lvl\t"
    "kraken_assigned_reads\tadded_reads\tnew_est_reads\tfraction_total_reads\n"
)


def bracken_table(rows: Sequence[Abundance], reads: int) -> str:
    """`reads` is the size of the sample."""
    if not rows:  # which taxpasta would refuse
        return f"{_HEADER}unclassified\t0\tU\t{reads}\t0\t{reads}\t1.00000000\n"
    total = sum(row.reads for row in rows)
    return _HEADER + "".join(
        f"{as_text(it.name)}\t{it.taxid}\t{it.rank[0].upper() if it.rank in RANKS else '-'}\t"
        f"{it.called_reads}\t{it.added_reads}\t{it.reads}\t{it.reads / total:.8f}\n"
        for it in rows
    )
