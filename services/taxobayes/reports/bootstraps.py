"""Lineages with bootstrap confidences: RDP's allrank and fixrank, and QIIME 2's taxonomy table.

A read's candidates are its lineage from the root down, each with the trials that it won of 100.
"""

import functools
from abc import ABC, abstractmethod

import numpy as np

from taxobayes.core.arrays import I32, I64, U8, starts_of
from taxobayes.core.batch import Heads
from taxobayes.core.kernels import kernel
from taxobayes.core.scores import Calls
from taxobayes.core.tables import as_text
from taxobayes.core.text import NEWLINE, SLACK, Texts, put_byte, put_text
from taxobayes.reports.cells import put_id
from taxobayes.taxonomy.ranks import RANKS, SEVEN_RANKS, canonical_rank
from taxobayes.taxonomy.tree import UNCLASSIFIED, Taxon, Tree

_CONFIDENCES = Texts.of(str(trials / 100) for trials in range(101))
_STRANDS = Texts.of(["", "\t", "\t-"])
_NONE = -1  # in place of a depth, for a confidence of 0
_EXTRA = 4  # the most bytes of a confidence, or of a row beside its id and cells

Cell = tuple[str, int]  # some text, and the depth in the lineage whose confidence follows it


@kernel
def _rows(
    heads: Heads, calls: Calls, strands: I64, spans: I64, texts: Texts, depths: I64, out: U8
) -> int:
    """Each read has a text of _STRANDS, and the cells from spans[read, 0] up to spans[read, 1]."""
    at = 0
    for read, strand in enumerate(strands):
        at = put_text(out, put_id(out, at, heads, read), _STRANDS, strand)
        for cell in range(spans[read, 0], spans[read, 1]):
            won = 0 if depths[cell] == _NONE else calls.shared[calls.starts[read] + depths[cell]]
            at = put_text(out, put_text(out, at, texts, cell), _CONFIDENCES, won)
        at = put_byte(out, at, NEWLINE)
    return at


@functools.lru_cache(maxsize=1 << 16)
def _name(text: str) -> str:
    """RDP's training sets put some names in quotation marks, which other programs expect."""
    inner = text.strip('"')
    return text if inner == as_text(inner) else as_text(text)


def best_classes(calls: Calls) -> I32:
    """The end of each read's lineage, whatever its confidence."""
    last = np.where(np.diff(calls.starts), calls.starts[1:] - 1, -1)
    return np.append(calls.species, np.int32(UNCLASSIFIED))[last]


class LineageFormat(ABC):
    header = b""

    def __init__(self, tree: Tree) -> None:
        self._tree, self._known = tree, dict[int, tuple[bytes, I64]]()

    @abstractmethod
    def _cells(self, lineage: list[Taxon]) -> list[Cell]:
        """The lineage begins with the root, or is empty."""

    def _choose(self, calls: Calls) -> tuple[I32, I64]:
        """For each read, the node to write, and its text in _STRANDS."""
        nodes = best_classes(calls)
        return nodes, 1 + ((nodes >= 0) & (calls.strands > 0)).astype(np.int64)

    def _row(self, node: int) -> tuple[bytes, I64]:
        """A node's cells end to end, and the length and depth of each."""
        if node not in self._known:
            path = self._tree.path(node) if node >= 0 else []
            cells = self._cells([self._tree.taxa[step] for step in path])
            sizes = np.array([(len(text.encode()), depth) for text, depth in cells], np.int64)
            self._known[node] = "".join(text for text, _ in cells).encode(), sizes.reshape(-1, 2)
        return self._known[node]

    def rows(self, heads: Heads, calls: Calls) -> memoryview:
        nodes, strands = self._choose(calls)
        distinct, which = np.unique(nodes, return_inverse=True)
        rows = [self._row(node) for node in distinct.tolist()]
        cells = np.concatenate([np.zeros((0, 2), np.int64), *(cells for _, cells in rows)])
        data = bytearray().join([*(text for text, _ in rows), bytes(SLACK)])
        texts, depths = (
            Texts(np.frombuffer(data, np.uint8), starts_of(cells[:, 0])),
            cells[:, 1].copy(),
        )
        starts = starts_of([len(cells) for _, cells in rows])
        spans = np.column_stack([starts[which], starts[which + 1]])
        size = np.diff(texts.starts[spans] + _EXTRA * spans).sum() + _EXTRA * nodes.size
        out = np.empty(heads.ids.size + size + SLACK, np.uint8)
        return out[: _rows(heads, calls, strands, spans, texts, depths, out)].data


class AllRankFormat(LineageFormat):
    def _cells(self, lineage: list[Taxon]) -> list[Cell]:
        below = enumerate(lineage[1:], 1)
        cells = [(f"\t{_name(it.name)}\t{_name(it.rank)}\t", depth) for depth, it in below]
        return [("\tRoot\trootrank\t", 0 if lineage else _NONE), *cells]


class FixRankFormat(LineageFormat):
    """A rank that a lineage skips takes the next taxon down. Species are there if any class is."""

    def __init__(self, tree: Tree) -> None:
        super().__init__(tree)
        has_species = any(taxon.rank == "species" for taxon in tree.taxa)
        self._ranks = SEVEN_RANKS if has_species else SEVEN_RANKS[:-1]

    def _cells(self, lineage: list[Taxon]) -> list[Cell]:
        depths = {canonical_rank(taxon): depth for depth, taxon in enumerate(lineage)}
        if "kingdom" in depths:
            depths.setdefault("domain", depths["kingdom"])
        name = as_text(f"unclassified_{lineage[-1].name if lineage[1:] else 'Root'}")
        cells, depth = [], _NONE
        for rank in reversed(self._ranks):
            if rank in depths:
                depth, name = depths[rank], _name(lineage[depths[rank]].name)
            cells.append((f"\t{name}\t{rank}\t", depth))
        return cells[::-1]


class QiimeFormat(LineageFormat):
    """The lineage down to the call, and the call's confidence."""

    header = b"Feature ID\tTaxon\tConfidence\n"

    def _choose(self, calls: Calls) -> tuple[I32, I64]:
        return calls.nodes, np.zeros(calls.nodes.size, np.int64)

    def _cells(self, lineage: list[Taxon]) -> list[Cell]:
        ranks = [canonical_rank(taxon) for taxon in lineage[1:]]
        steps = list(zip(ranks, lineage[1:], strict=True))
        names = [f"{rank[0]}__{taxon.name}" for rank, taxon in steps if rank in RANKS]
        text = "; ".join(names or [taxon.name for _, taxon in steps]) or "Unassigned"
        return [(f"\t{as_text(text)}\t", len(lineage) - 1)]


BOOTSTRAP_FORMATS: dict[str, type[LineageFormat]] = {
    "allrank.tsv": AllRankFormat,
    "fixrank.tsv": FixRankFormat,
    "qiime2.tsv": QiimeFormat,
}
