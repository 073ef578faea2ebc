"""Calls as one object for each read, for programs that ask about a few reads."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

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


def read_calls(catalogue: Catalogue, calls: Calls) -> Iterator[ReadCall]:
    tree, none = catalogue.tree, [0] * calls.starts.size
    pairs = list(zip(tree.taxids[calls.species].tolist(), calls.shared.tolist(), strict=True))
    genomes = [catalogue.genomes[row].id for row in calls.genomes.tolist()]
    for node, total, listed, rungs, named in zip(
        calls.nodes.tolist(),
        calls.totals.tolist(),
        pairwise(calls.starts.tolist()),
        pairwise(calls.ladder_starts.tolist() or none),
        pairwise(calls.genome_starts.tolist() or none),
        strict=True,
    ):
        taxid, _, rank, name = taxon_called(tree, node)
        confidence = float(calls.ladder[rungs[0]]) if rungs[0] < rungs[1] else None
        candidates, behind = dict(pairs[slice(*listed)]), tuple(genomes[slice(*named)])
        yield ReadCall(taxid, name, rank, total, candidates, confidence, behind)
