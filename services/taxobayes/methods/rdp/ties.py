"""Which class wins when scores are exactly equal. It depends on the lineages alone."""

import functools
import hashlib
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import I64, end_to_end, owners_of
from taxobayes.core.kernels import inline
from taxobayes.taxonomy.tree import Tree


class Ties(NamedTuple):
    """By node."""

    places: I64  # in the order in which the RDP classifier numbers its taxa
    hashes: I64  # of the names of the lineage

    @classmethod
    @functools.lru_cache(maxsize=1)  # the judge and each shard ask in turn
    def of(cls, tree: Tree) -> "Ties":
        digests, children = [bytes(8)], defaultdict(list)
        names = [taxon.name for taxon in tree.taxa]
        codes = _java_hashes(names).tolist()
        for node, parent in enumerate(tree.parents[1:].tolist(), 1):
            digests.append(hashlib.sha256(digests[parent] + names[node].encode()).digest()[:8])
            children[parent].append((codes[node], node))
        walk, stack = [], [0]
        while stack:
            walk.append(stack.pop())
            if below := children.get(walk[-1]):
                slots = max(16, 1 << ((4 * len(below) - 1) // 3).bit_length())
                stack += [node for _, node in sorted((it % slots, node) for it, node in below)][
                    ::-1
                ]
        return cls(np.argsort(walk), np.frombuffer(b"".join(digests), "<i8").astype(np.int64))


def _java_hashes(names: list[str]) -> I64:
    """The RDP classifier keeps a taxon's children in a java.util.HashMap, under their names."""
    text, starts = end_to_end([name.encode("utf-16-le") for name in names])
    units, owners = text.view("<u2"), owners_of(starts // 2)
    powers = np.uint32(31) ** (starts[owners + 1] // 2 - 1 - np.arange(units.size)).astype(
        np.uint32
    )
    codes = np.zeros(len(names), np.uint32)
    np.add.at(codes, owners, units * powers)
    return (codes ^ codes >> 16).astype(np.int64)


@inline
def _lot(lineage: int, round: int) -> int:
    """The output of SplitMix64 for this round, with the lineage as its seed."""
    mixed = np.uint64(lineage) + np.uint64(round) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ mixed >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return int(mixed ^ mixed >> np.uint64(31))


@inline
def wins_tie(ties: Ties, round: int, node: int, holder: int) -> bool:
    """Round 0, the whole query, goes to the first place, and a trial to the highest lot."""
    own, other = _lot(ties.hashes[node], round), _lot(ties.hashes[holder], round)
    if round and own != other:
        return own > other
    return bool(ties.places[node] < ties.places[holder])
