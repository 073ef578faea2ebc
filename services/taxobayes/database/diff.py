"""How two versions differ."""

from typing import NamedTuple

from taxobayes.database.catalogue import Catalogue
from taxobayes.taxonomy.tree import Taxon, Tree


class Diff(NamedTuple):
    """Genomes by id."""

    added: list[str]
    removed: list[str]
    replaced: list[str]  # the same id with other sequence
    relabelled: list[tuple[str, Taxon, Taxon]]  # with the species before and after
    renumbered: list[tuple[Taxon, Taxon]]  # the same lineage of names under another taxid
    revised: list[tuple[Taxon, Taxon]]  # the same taxid with another name, rank or parent


def _by_lineage(tree: Tree) -> dict[tuple[str, ...], Taxon]:
    lineages: list[tuple[str, ...]] = [()]
    for taxon, parent in zip(tree.taxa[1:], tree.parents[1:].tolist(), strict=True):
        lineages.append((*lineages[parent], taxon.name))
    return dict(zip(lineages, tree.taxa, strict=True))


def compare(before: Catalogue, after: Catalogue) -> Diff:
    old, new = ({genome.id: genome for genome in each.genomes} for each in (before, after))
    both = [(old[id], genome) for id, genome in new.items() if id in old]
    was, now = ({taxon.taxid: taxon for taxon in each.tree.taxa} for each in (before, after))
    named = _by_lineage(before.tree)
    namesakes = [(named[key], it) for key, it in _by_lineage(after.tree).items() if key in named]
    return Diff(
        added=[id for id in new if id not in old],
        removed=[id for id in old if id not in new],
        replaced=[a.id for a, b in both if a.digest != b.digest],
        relabelled=[
            (a.id, was[a.species], now[b.species]) for a, b in both if a.species != b.species
        ],
        renumbered=[(a, b) for a, b in namesakes if a.taxid != b.taxid],
        revised=[(was[taxid], it) for taxid, it in now.items() if was.get(taxid, it) != it],
    )
