"""The part of a taxonomy that one database version uses."""

import functools
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import I32
from taxobayes.core.kernels import inline

ROOT_TAXID = 1
UNCLASSIFIED = -1  # in place of a node


class Taxon(NamedTuple):
    taxid: int
    parent: int  # a taxid; the root is its own parent
    rank: str
    name: str


ROOT = Taxon(ROOT_TAXID, ROOT_TAXID, "no rank", "root")


class Tree:
    """Taxa numbered in lineage order: depth first, siblings by name and then taxid.

    That number is a taxon's *node*. The root is node 0, and the clade of node n is the nodes from
    n up to ends[n]. Ties between taxa go to the lower node, whatever the history of the database.
    """

    def __init__(self, taxa: Iterable[Taxon]) -> None:
        children: dict[int, list[Taxon]] = defaultdict(list)
        for taxon in taxa:
            if taxon.taxid != ROOT_TAXID:
                children[taxon.parent].append(taxon)
        self.taxa: list[Taxon] = []
        stack = [ROOT]
        while stack:
            self.taxa.append(stack.pop())
            below = children[self.taxa[-1].taxid]
            stack += sorted(below, key=lambda taxon: (taxon.name, taxon.taxid), reverse=True)
        self.nodes = {taxon.taxid: node for node, taxon in enumerate(self.taxa)}
        parents = [self.nodes[taxon.parent] for taxon in self.taxa]
        ends = list(range(1, len(parents) + 1))
        for node in range(len(parents) - 1, 0, -1):
            ends[parents[node]] = max(ends[parents[node]], ends[node])
        self.taxids = np.array(list(self.nodes), np.int32)
        self.parents = np.array(parents, np.int32)
        self.ends = np.array(ends, np.int32)

    def __len__(self) -> int:
        return len(self.taxa)

    @functools.cached_property
    def height(self) -> int:
        """The most nodes in a path."""
        depths = [1]
        for parent in self.parents[1:].tolist():
            depths.append(depths[parent] + 1)
        return max(depths)

    def taxon(self, taxid: int) -> Taxon | None:
        return self.taxa[self.nodes[taxid]] if taxid in self.nodes else None

    def find(self, name: str) -> list[Taxon]:
        """Every taxon of that name, in any letter case."""
        return [taxon for taxon in self.taxa if taxon.name.casefold() == name.casefold()]

    def path(self, node: int) -> list[int]:
        """The nodes from the root down to `node`."""
        path = [node]
        while path[-1]:
            path.append(self.nodes[self.taxa[path[-1]].parent])
        return path[::-1]


@inline
def common_ancestor(parents: I32, a: int, b: int) -> int:
    """The lowest node whose clade holds both nodes."""
    while a != b:
        if a > b:
            a = parents[a]
        else:
            b = parents[b]
    return a
