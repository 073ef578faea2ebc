"""Bracken's table: the reads called in each taxon, and those added from above it."""

from collections.abc import Sequence

from taxobayes.core.tables import as_text
from taxobayes.reports.abundance import Abundance
from taxobayes.taxonomy.ranks import RANKS

_HEADER = (
    "name\ttaxonomy_id\ttaxonomy_lvl\t"
    "kraken_assigned_reads\tadded_reads\tnew_est_reads\tfraction_total_reads\n"
)


def bracken_table(rows: Sequence[Abundance], rank: str, reads: int) -> str:
    """`reads` is the size of the sample."""
    level = rank[0].upper() if rank in RANKS else "-"
    if not rows:  # taxpasta refuses a table without rows, and Bracken one of another level
        return f"{_HEADER}unclassified\t0\t{level}\t{reads}\t0\t{reads}\t1.00000000\n"
    total = sum(row.reads for row in rows)
    return _HEADER + "".join(
        f"{as_text(it.name)}\t{it.taxid}\t{level}\t"
        f"{it.called_reads}\t{it.added_reads}\t{it.reads}\t{it.reads / total:.8f}\n"
        for it in rows
    )
