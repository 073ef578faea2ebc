"""Questions about a database's taxonomy, where an unknown taxid has no answer."""

from collections.abc import Iterable

from taxobayes.core.errors import UsageError
from taxobayes.taxonomy.ranks import canonical_rank
from taxobayes.taxonomy.taxonomy import Taxonomy
from taxobayes.taxonomy.tree import Taxon, Tree


def taxon_meant(typed: str, among: Tree | Taxonomy) -> Taxon | None:
    """What a user means by a taxid, or by a name in any letter case."""
    name = " ".join(typed.split())
    if name.isdecimal() and len(name) <= 10 and (taxon := among.taxon(int(name))):
        return taxon
    if len(found := among.find(name)) > 1:
        parents = (among.taxon(it.parent) or it for it in found)
        choices = ", ".join(
            f"{it.taxid} ({it.rank} in {parent.name})"
            for it, parent in zip(found[:10], parents, strict=False)
        )
        raise UsageError(f"{name!r} names several taxa. Give one of these taxids: {choices}")
    return found[0] if found else None


class Resolver:
    def __init__(self, taxonomy: Taxonomy, tree: Tree) -> None:
        """The tree adds the taxa that were made for lineages, which no taxdump has."""
        made = [taxon for taxon in tree.taxa if taxonomy.taxon(taxon.taxid) is None]
        self._taxonomy = taxonomy.overlaid(Taxonomy.of(made)) if made else taxonomy

    def taxon(self, taxid: int) -> Taxon | None:
        return self._taxonomy.taxon(taxid)

    def lineage(self, taxid: int) -> list[Taxon]:
        return self._taxonomy.lineage(taxid) if self.taxon(taxid) else []

    def ancestor(self, taxid: int, rank: str) -> Taxon | None:
        """The nearest taxon of that rank at or above `taxid`."""
        wanted = canonical_rank(Taxon(0, 0, rank.strip().lower(), ""))
        upwards = reversed(self.lineage(taxid))
        return next((it for it in upwards if wanted in (it.rank, canonical_rank(it))), None)

    def common_ancestor(self, taxids: Iterable[int]) -> Taxon | None:
        levels = zip(*map(self.lineage, set(taxids)), strict=False)
        shared = [level[0] for level in levels if len(set(level)) == 1]
        return shared[-1] if shared else None

    def find(self, name: str) -> list[Taxon]:
        return self._taxonomy.find(" ".join(name.split()))
