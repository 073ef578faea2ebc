"""MNBC's table: each read's taxid at eight ranks, and its candidate genomes if they were kept."""

from collections.abc import Iterable, Iterator

import numpy as np

from taxobayes.core.arrays import U8
from taxobayes.core.batch import Heads
from taxobayes.core.kernels import kernel
from taxobayes.core.scores import Called, Calls
from taxobayes.core.tables import as_text
from taxobayes.core.text import NEWLINE, SLACK, Texts, put_byte, put_text
from taxobayes.database.catalogue import Catalogue
from taxobayes.reports.cells import put_id
from taxobayes.taxonomy.ranks import RANKS, ancestors_at

_SEMICOLON = ord(";")


@kernel
def _rows(heads: Heads, calls: Calls, lineages: Texts, genomes: Texts, out: U8) -> int:
    """Text n + 1 is node n's lineage, and text 0 is for no call."""
    at = 0
    for read, node in enumerate(calls.nodes):
        at = put_text(out, put_id(out, at, heads, read), lineages, node + 1)
        if node >= 0 and calls.genome_starts.size:
            named = calls.genomes[calls.genome_starts[read] : calls.genome_starts[read + 1]]
            for genome in named:
                at = put_byte(out, put_text(out, at, genomes, genome), _SEMICOLON)
            at -= named.size > 0
        at = put_byte(out, at, NEWLINE)
    return at


def mnbc_table(catalogue: Catalogue, batches: Iterable[Called]) -> Iterator[bytes | memoryview]:
    tree, ranks = catalogue.tree, RANKS[::-1]
    taxids = [*map(str, tree.taxids.tolist()), "null"]
    ancestors = np.column_stack([ancestors_at(tree, rank) for rank in ranks]).tolist()
    cells = ("\t".join(["", *(taxids[node] for node in above), ""]) for above in ancestors)
    lineages = Texts.of(["\tunclassified", *cells])
    genomes = Texts.of(as_text(genome.id) for genome in catalogue.genomes)
    yield ("\t".join(["Read", *map(str.capitalize, ranks), "Candidates"]) + "\n").encode()
    for heads, calls in batches:
        size = heads.ids.size + (lineages.lengths[calls.nodes + 1] + 2).sum()
        out = np.empty(size + (genomes.lengths[calls.genomes] + 1).sum() + SLACK, np.uint8)
        yield out[: _rows(heads, calls, lineages, genomes, out)].data
