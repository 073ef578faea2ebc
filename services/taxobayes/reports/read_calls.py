"""Calls as one object for each read, for programs that ask about a few reads."""

from collections.abc import Iterable, Iterator
from itertools import islice, repeat
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from taxobayes.core.arrays import I64
from taxobayes.core.scores import Calls
from taxobayes.database.catalogue import Catalogue
from taxobayes.taxonomy.tree import Taxon, Tree

_UNCLASSIFIED = Taxon(0, 0, "", "unclassified")


class ReadCall(NamedTuple):
    taxid: int  # 0 if unclassified
    name: str
    rank: str
    total: int  # the read's minimizers
    candidates: dict[int, int]  # how many of them each candidate species shares, by taxid
    confidence: float | None = None  # where the method has one
    genomes: tuple[str, ...] = ()  # with `details`, those behind the call


def taxon_called(tree: Tree, node: int) -> Taxon:
    return tree.taxa[node] if node >= 0 else _UNCLASSIFIED


def _groups(items: Iterable[Any], starts: I64) -> Iterator[Iterator[Any]]:
    """Each must be used up before the next is taken."""
    return map(islice, repeat(iter(items)), np.diff(starts).tolist())


def read_calls(catalogue: Catalogue, calls: Calls) -> Iterator[ReadCall]:
    """Made column by column, so that no Python code runs for each read."""
    tree, nodes = catalogue.tree, calls.nodes.tolist()
    called = list(map({node: taxon_called(tree, node) for node in set(nodes)}.get, nodes))
    named = (map(attrgetter(field), called) for field in ("taxid", "name", "rank"))
    pairs = zip(tree.taxids[calls.species].tolist(), calls.shared.tolist(), strict=True)
    candidates = map(dict, _groups(pairs, calls.starts))
    confidences, sure = np.full(len(nodes), None), np.flatnonzero(np.diff(calls.ladder_starts))
    confidences[sure] = calls.ladder[calls.ladder_starts[sure]]
    ids = map(attrgetter("id"), map(catalogue.genomes.__getitem__, calls.genomes.tolist()))
    genomes = map(tuple, _groups(ids, calls.genome_starts)) if calls.genomes.size else repeat(())
    rows = zip(*named, calls.totals.tolist(), candidates, confidences, genomes, strict=False)
    return map(tuple.__new__, repeat(ReadCall), rows)
