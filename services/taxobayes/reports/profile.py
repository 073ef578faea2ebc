"""What tables and pages need of each sample, small enough to hold for thousands of them."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from taxobayes.core.arrays import I32, I64
from taxobayes.core.errors import UsageError
from taxobayes.reports.abundance import Abundance
from taxobayes.reports.evidence import Evidence
from taxobayes.taxonomy.ranks import RANKS, canonical_rank
from taxobayes.taxonomy.tree import Taxon, Tree


class Profile(NamedTuple):
    record: dict[str, Any]
    rows: list[Abundance]
    called: I32  # the taxids that reads were called as
    calls: I64  # how many reads, for each

    @classmethod
    def of(cls, evidence: Evidence, rank: str) -> "Profile":
        nodes = np.flatnonzero(evidence.counts.reads[:-1])
        rows = evidence.abundances(rank, relatives=True)
        return cls(evidence.record, rows, evidence.tree.taxids[nodes], evidence.counts.reads[nodes])

    @property
    def name(self) -> str:
        return str(self.record["sample"])

    @property
    def version(self) -> str:
        return str(self.record["database"]["version"])

    @property
    def settings(self) -> str:
        return spelt_out(self.record["parameters"])


def spelt_out(values: dict[str, Any]) -> str:
    return ", ".join(f"{key}={value}" for key, value in values.items() if value is not None)


@functools.lru_cache(maxsize=4)
def chosen_rank(tree: Tree, rank: str | None) -> str:
    """A rank as users type it. By default, the lowest main rank that the tree has."""
    known = dict.fromkeys(map(canonical_rank, tree.taxa[1:]))
    if rank is None:
        return next((it for it in reversed(RANKS) if it in known), RANKS[-1])
    name = " ".join(rank.lower().split())
    name = {"superkingdom": "domain", **{it[0]: it for it in RANKS}}.get(name, name)
    for nesting in ("no rank", "clade"):  # these hold one another, so reads would count twice
        known.pop(nesting, None)
    if name not in known:
        ranks = dict.fromkeys([*(it for it in RANKS if it in known), *known])
        raise UsageError(f"--rank {rank}: the database's ranks are {', '.join(ranks)}")
    return name


def joined_tree(trees: Iterable[Tree]) -> Tree:
    """All the taxa of several trees. Each keeps the name and parent that the first gave it."""
    taxa: dict[int, Taxon] = {}
    for tree in trees:
        for taxon in tree.taxa:
            taxa.setdefault(taxon.taxid, taxon)
    return Tree(taxa.values())


def caveats(profiles: Sequence[Profile]) -> list[str]:
    """What, other than their reads, can make these samples differ."""
    versions = dict.fromkeys(it.version for it in profiles)
    rules = [it.record["parameters"] for it in profiles]
    deciding = (key for key in rules[0] if key not in ("details", "all_scores"))
    differing = [key for key in deciding if any(it.get(key) != rules[0][key] for it in rules)]
    found = []
    if len(versions) > 1:
        found.append(f"The samples come from different database versions: {', '.join(versions)}.")
    if differing:
        found.append(f"The samples were classified with different {', '.join(differing)}.")
    return found
