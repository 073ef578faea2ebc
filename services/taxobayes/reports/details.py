"""The table behind `--details`: each read's lineage, counts, score, genomes and confidence."""

import numpy as np

from taxobayes.core.arrays import U8
from taxobayes.core.batch import Heads
from taxobayes.core.kernels import inline, kernel
from taxobayes.core.scores import Calls
from taxobayes.core.tables import as_text, line_of
from taxobayes.core.text import (
    NEWLINE,
    SLACK,
    TAB,
    Texts,
    put_byte,
    put_decimal,
    put_number,
    put_text,
)
from taxobayes.database.catalogue import Catalogue
from taxobayes.reports.cells import put_id
from taxobayes.taxonomy.ranks import RANKS, ancestors_at

_SEMICOLON = ord(";")
_COLUMNS = ("read", "taxid", "rank", *RANKS, "shared", "total", "score", "genomes", "confidence")
_NUMBERS = 72  # the most bytes that a row's numbers and separators take


@inline
def _shared_with_call(calls: Calls, read: int) -> int:
    """The called species' count or, for a call above the species, the best one."""
    shared = 0
    for i in range(calls.starts[read], calls.starts[read + 1]):
        if i == calls.starts[read] or calls.species[i] == calls.nodes[read]:
            shared = calls.shared[i]
    return shared


@kernel
def _rows(heads: Heads, calls: Calls, lineages: Texts, genomes: Texts, out: U8) -> int:
    at = 0
    for read, node in enumerate(calls.nodes):
        at = put_text(out, put_id(out, at, heads, read), lineages, node + 1)
        at = put_byte(out, put_number(out, at, _shared_with_call(calls, read)), TAB)
        at = put_byte(out, put_number(out, at, calls.totals[read]), TAB)
        if node >= 0:
            at = put_decimal(out, at, calls.scores[read], 3)
        at = put_byte(out, at, TAB)
        named = calls.genomes[calls.genome_starts[read] : calls.genome_starts[read + 1]]
        for genome in named:
            at = put_byte(out, put_text(out, at, genomes, genome), _SEMICOLON)
        at = put_byte(out, at - (named.size > 0), TAB)
        if node >= 0 and calls.ladder.size:
            at = put_decimal(out, at, calls.ladder[calls.ladder_starts[read]], 4)
        at = put_byte(out, at, NEWLINE)
    return at


class DetailsFormat:
    header = line_of(*_COLUMNS).encode()

    def __init__(self, catalogue: Catalogue) -> None:
        tree = catalogue.tree
        names = [*(as_text(taxon.name) for taxon in tree.taxa), ""]
        ancestors = np.column_stack([ancestors_at(tree, rank) for rank in RANKS]).tolist()
        cells = [["0", "unclassified", *[""] * len(RANKS)]]
        for taxon, above in zip(tree.taxa, ancestors, strict=True):
            cells.append([str(taxon.taxid), as_text(taxon.rank), *(names[node] for node in above)])
        self._lineages = Texts.of("\t".join(["", *row, ""]) for row in cells)
        self._genomes = Texts.of(as_text(genome.id) for genome in catalogue.genomes)

    def rows(self, heads: Heads, calls: Calls) -> memoryview:
        size = heads.ids.size + _NUMBERS * calls.nodes.size + SLACK
        size += self._lineages.lengths[calls.nodes + 1].sum()
        size += self._genomes.lengths[calls.genomes].sum() + calls.genomes.size
        out = np.empty(size, np.uint8)
        return out[: _rows(heads, calls, self._lineages, self._genomes, out)].data
