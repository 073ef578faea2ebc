"""Lineages with bootstrap confidences: RDP's allrank and fixrank, and QIIME 2's taxonomy table.

A read's candidates are its lineage from the root down, each with the trials that it won of 100.
"""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import I64, U8, Bools, owners_of
from taxobayes.core.batch import Heads
from taxobayes.core.kernels import kernel
from taxobayes.core.scores import Calls
from taxobayes.core.tables import as_text
from taxobayes.core.text import SLACK, Texts, put_text
from taxobayes.reports.cells import put_id
from taxobayes.taxonomy.ranks import RANKS, SEVEN_RANKS, canonical_rank
from taxobayes.taxonomy.tree import UNCLASSIFIED, Tree

# Every format's texts begin with these, so a number of trials is also the number of its text.
_COMMON = [*(f"\t{trials / 100}" for trials in range(101)), "\t", "\t-", "\n", ""]
_TAB, _REVERSED, _NEWLINE, _NOTHING = range(101, len(_COMMON))


@kernel
def _rows(heads: Heads, texts: Texts, pieces: I64, out: U8) -> int:
    """A read's row is its id, and then the texts that its row of `pieces` names."""
    at = 0
    for read in range(pieces.shape[0]):
        at = put_id(out, at, heads, read)
        for piece in pieces[read]:
            at = put_text(out, at, texts, piece)
    return at


def _name(text: str) -> str:
    """RDP's training sets put some names in quotation marks, which other programs expect."""
    inner = text.strip('"')
    return text if inner == as_text(inner) else as_text(text)


class _Lineages(NamedTuple):
    """A row for each read and a column for each depth. The last column is past every lineage."""

    nodes: I64  # UNCLASSIFIED past the end
    won: I64

    @classmethod
    def of(cls, calls: Calls) -> "_Lineages":
        lengths, reads = np.diff(calls.starts), owners_of(calls.starts)
        shape = lengths.size, lengths.max(initial=1) + 1
        lineages = cls(np.full(shape, UNCLASSIFIED), np.zeros(shape, np.int64))
        depths = np.arange(reads.size) - calls.starts[reads]
        lineages.nodes[reads, depths], lineages.won[reads, depths] = calls.species, calls.shared
        return lineages

    def lowest(self, chosen: Bools) -> tuple[I64, I64]:
        """Each read's deepest chosen node and its trials, or else UNCLASSIFIED and 0."""
        reads, depths = np.arange(len(chosen)), -1 - chosen[:, ::-1].argmax(axis=1)
        return self.nodes[reads, depths], self.won[reads, depths]


def _strands(calls: Calls) -> I64:
    return np.where((np.diff(calls.starts) > 0) & (calls.strands > 0), _REVERSED, _TAB)


class LineageFormat(ABC):
    header = b""

    def _keep(self, *groups: Iterable[str]) -> list[int]:
        """Sets the format's own texts, and returns the number of the first of each group."""
        lists = [_COMMON, *map(list, groups)]
        self._texts = Texts.of(text for texts in lists for text in texts)
        self._lengths = self._texts.lengths
        return list(itertools.accumulate(map(len, lists[:-1])))

    @abstractmethod
    def _pieces(self, calls: Calls, lineages: _Lineages) -> list[I64]:
        """Columns of the numbers of texts, with a row for each read."""

    def rows(self, heads: Heads, calls: Calls) -> memoryview:
        ends = np.full(calls.nodes.size, _NEWLINE)
        pieces = np.column_stack([*self._pieces(calls, _Lineages.of(calls)), ends]).copy()
        out = np.empty(heads.ids.size + ends.size + self._lengths[pieces].sum() + SLACK, np.uint8)
        return out[: _rows(heads, self._texts, pieces, out)].data


class AllRankFormat(LineageFormat):
    def __init__(self, tree: Tree) -> None:
        ranks = {rank: _name(rank) for rank in {taxon.rank for taxon in tree.taxa}}
        below = (f"\t{_name(taxon.name)}\t{ranks[taxon.rank]}" for taxon in tree.taxa[1:])
        [self._taxa] = self._keep(["\tRoot\trootrank", *below])

    def _pieces(self, calls: Calls, lineages: _Lineages) -> list[I64]:
        lineages.nodes[:, 0], pieces = 0, [_strands(calls)]
        for nodes, won in zip(lineages.nodes.T, lineages.won.T, strict=True):
            pieces += [np.where(nodes >= 0, it, _NOTHING) for it in (self._taxa + nodes, won)]
        return pieces


class FixRankFormat(LineageFormat):
    """A rank that a lineage skips takes the next taxon down. Species are there if any class is."""

    def __init__(self, tree: Tree) -> None:
        has_species = any(taxon.rank == "species" for taxon in tree.taxa)
        self._wanted = SEVEN_RANKS if has_species else SEVEN_RANKS[:-1]
        numbers = {rank: number for number, rank in enumerate(RANKS)}
        self._ranks = np.array([*(numbers.get(canonical_rank(it), -1) for it in tree.taxa), -1])
        names = ["Root", *(taxon.name for taxon in tree.taxa[1:])]
        self._names, self._unnamed, self._labels = self._keep(
            (f"\t{_name(name)}" for name in names),
            ("\t" + as_text(f"unclassified_{name}") for name in names),
            (f"\t{rank}" for rank in self._wanted),
        )

    def _pieces(self, calls: Calls, lineages: _Lineages) -> list[I64]:
        ranks, pieces = self._ranks[lineages.nodes], list[I64]()
        names = self._unnamed + lineages.nodes.max(axis=1).clip(0)
        won = np.zeros_like(names)
        for place, rank in reversed(list(enumerate(self._wanted))):
            for taken in ("kingdom", rank) if rank == "domain" else (rank,):
                nodes, trials = lineages.lowest(ranks == RANKS.index(taken))
                names = np.where(nodes >= 0, self._names + nodes, names)
                won = np.where(nodes >= 0, trials, won)
            pieces = [names, np.full_like(won, self._labels + place), won, *pieces]
        return [_strands(calls), *pieces]


class QiimeFormat(LineageFormat):
    """The main ranks down to the call, or else all its lineage, and the call's confidence."""

    header = b"Feature ID\tTaxon\tConfidence\n"

    def __init__(self, tree: Tree) -> None:
        steps = [(canonical_rank(taxon), taxon.name) for taxon in tree.taxa]
        self._main = np.array([rank in RANKS for rank, _ in steps])
        labels = [f"{rank[0]}__{name}" if rank in RANKS else name for rank, name in steps]
        self._firsts, self._others, self._unassigned = self._keep(
            (f"\t{as_text(it)}" for it in labels),
            (as_text(f"; {it}") for it in labels),
            ["\tUnassigned"],
        )

    def _pieces(self, calls: Calls, lineages: _Lineages) -> list[I64]:
        nodes = lineages.nodes
        called = (nodes >= 0) & (nodes <= calls.nodes[:, None])
        main = called & self._main[nodes]
        shown = np.where(main.any(axis=1, keepdims=True), main, called & (nodes > 0))
        labels = nodes + np.where(shown.cumsum(axis=1) > 1, self._others, self._firsts)
        blank = np.where(shown.any(axis=1), _NOTHING, self._unassigned)
        return [np.where(shown, labels, _NOTHING), blank, lineages.lowest(called)[1]]


BOOTSTRAP_FORMATS: dict[str, Callable[[Tree], LineageFormat]] = {
    "allrank.tsv": AllRankFormat,
    "fixrank.tsv": FixRankFormat,
    "qiime2.tsv": QiimeFormat,
}
