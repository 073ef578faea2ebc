"""Which reads `extract` wants, going by their calls."""

from collections.abc import Sequence

import numpy as np

from taxobayes.core.arrays import Bools, owners_of
from taxobayes.core.errors import InputError, UsageError
from taxobayes.core.scores import Calls
from taxobayes.taxonomy.resolver import taxon_meant
from taxobayes.taxonomy.tree import UNCLASSIFIED, Tree


def _clade(tree: Tree, taxon: str) -> slice:
    """The nodes of a clade that is given by taxid or by name."""
    if taxon.strip().casefold() in ("0", "unclassified"):
        return slice(UNCLASSIFIED, None)
    if (found := taxon_meant(taxon, tree)) is None:
        raise InputError(
            f"the database had no taxon {taxon!r}, so no read can have been called as it. "
            "Give a taxid or a name at species rank or above, or 'unclassified'"
        )
    node = tree.nodes[found.taxid]
    return slice(node, tree.ends[node])


class Selection:
    """Which reads are in a kept clade, if any is named, and in no dropped one."""

    def __init__(self, tree: Tree, keep: Sequence[str], drop: Sequence[str]) -> None:
        if not keep and not drop:
            raise UsageError("name a taxon to --keep or to --drop")
        # Each of these is for every node, and then for the unclassified.
        self._dropped = np.zeros(len(tree) + 1, np.bool_)
        for taxon in drop:
            self._dropped[_clade(tree, taxon)] = True
        self._kept = np.full_like(self._dropped, not keep)
        for taxon in keep:
            clade = _clade(tree, taxon)
            if self._dropped[clade][0]:
                raise UsageError(f"--keep {taxon!r} lies within what --drop removes")
            self._kept[clade] = True
        self._vague = np.append(tree.ends > np.arange(1, len(tree) + 1), True)

    def wanted(self, calls: Calls) -> Bools:
        """A read that got no species is also dropped if nothing matches it better than a dropped
        species does. Otherwise a host's reads that were traced back to its genus would get out."""
        wanted: Bools = self._kept[calls.nodes] & ~self._dropped[calls.nodes]
        reads = owners_of(calls.starts)
        best = calls.shared == calls.shared[calls.starts[reads]]
        wanted[reads[best & self._dropped[calls.species] & self._vague[calls.nodes[reads]]]] = False
        return wanted
