"""What a reference is said to be, a taxid or a lineage, and the tree that such labels make."""

import functools
import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import TypeAlias

from taxobayes.core.errors import InputError
from taxobayes.taxonomy.ranks import NO_RANK, RANKS, SEVEN_RANKS, canonical_rank
from taxobayes.taxonomy.taxonomy import CONTROL, DEEPEST, Taxonomy
from taxobayes.taxonomy.tree import ROOT, ROOT_TAXID, Taxon, Tree

Step: TypeAlias = tuple[str, str, int]  # rank, name, and taxid or 0
Lineage: TypeAlias = tuple[Step, ...]  # from below the root downwards
Label: TypeAlias = int | Lineage

_GENERATED = 2**30  # generated taxids are the 2³⁰ numbers from here on, far above NCBI's
_PREFIXES = {rank[0]: rank for rank in RANKS} | {"sk": "domain", "t": "strain"}
_DOMAINS = frozenset(["Archaea", "Bacteria", "Eukaryota", "Viruses"])
_GAPS = frozenset(["", "na", "n/a", "null", "none", "unclassified", "unassigned", "unknown"])


@functools.lru_cache(maxsize=1 << 14)
def parse_lineage(text: str) -> Lineage:
    """Reads `d__Bacteria;p__...;s__Escherichia coli`, leaving out gaps such as `g__`.

    Up to seven names without prefixes are domain, phylum, class, order, family, genus and species.
    """
    parts = [" ".join(part.split()) for part in re.split("[;|]", text.strip().rstrip(";"))]
    if parts[0].lower() in ("root", "r__root"):
        del parts[0]
    positional = len(parts) <= len(SEVEN_RANKS) and not re.search("[a-zA-Z]__", text)
    steps: list[Step] = []
    for place, part in enumerate(parts):
        if prefixed := re.fullmatch(r"(?:([a-zA-Z]{1,2})|D_\d+)?__ ?(.*)", part):
            prefix, part = prefixed.groups()
        rank = SEVEN_RANKS[place] if positional else NO_RANK
        if prefixed and prefix:
            rank = _PREFIXES.get(prefix.lower(), NO_RANK)
        if rank == "kingdom" and not steps and part in _DOMAINS:
            rank = "domain"  # as Greengenes and MetaPhlAn write it
        if part.lower() in _GAPS:
            continue
        if rank == "species" and steps and steps[-1][0] == "genus" and re.fullmatch("[a-z]+", part):
            part = f"{steps[-1][1]} {part}"  # an epithet alone
        steps.append(_step(rank, part))
    return tuple(steps)


@functools.lru_cache(maxsize=1 << 16)
def _step(rank: str, name: str) -> Step:
    """One object for a step that many lineages share."""
    return rank, name, 0


def label_problem(label: Label, taxonomy: Taxonomy, lowest: str | None = "species") -> str | None:
    """Why `tree_of` cannot take the label, or None if it can."""
    try:
        if isinstance(label, int):
            _taxa_down_to(label, taxonomy, lowest)
        else:
            _steps_down_to(label, lowest)
    except InputError as error:
        return str(error)
    return None


def label_problems(
    labelled: Iterable[tuple[str, Label]], taxonomy: Taxonomy, lowest: str | None
) -> list[str]:
    """For each (origin, label) that cannot be placed, why not. A missing taxdump is said once."""
    pairs = list(labelled)
    if len(taxonomy) == 1:
        by_taxid = [pair for pair in pairs if isinstance(pair[1], int)]
        pairs = by_taxid[:1] + [pair for pair in pairs if not isinstance(pair[1], int)]
    why = {label: label_problem(label, taxonomy, lowest) for label in {it for _, it in pairs}}
    return [f"{origin}: {why[label]}" for origin, label in pairs if why[label]]


def tree_of(
    labels: Sequence[Label], taxonomy: Taxonomy, lowest: str | None = "species"
) -> tuple[Tree, list[int]]:
    """The tree from the root down to each label's taxon of rank `lowest`, and those taxa's taxids.

    With `lowest=None` each label's own taxon is kept. The order of the labels does not matter.
    """
    taxa = {ROOT_TAXID: ROOT}
    classes: dict[Label, int] = {}
    lineages = {}
    for label in dict.fromkeys(labels):
        if isinstance(label, int):
            path = _taxa_down_to(label, taxonomy, lowest)
            taxa.update((taxon.taxid, taxon) for taxon in path)
            classes[label] = path[-1].taxid
        else:
            lineages[label] = _steps_down_to(label, lowest)
    if lineages:
        placed = _Grafter(taxa).place(lineages.values())
        classes.update((label, placed[steps]) for label, steps in lineages.items())
    return Tree(taxa.values()), [classes[label] for label in labels]


def _taxa_down_to(taxid: int, taxonomy: Taxonomy, lowest: str | None) -> list[Taxon]:
    if len(taxonomy) == 1:
        raise InputError(f"taxid {taxid} needs a taxonomy: give a taxdump with --taxonomy")
    path = taxonomy.lineage(taxid)
    for depth in range(len(path), 1, -1):
        if lowest in (None, canonical_rank(path[depth - 1])):
            return path[:depth]
    raise InputError(
        f"taxid {taxid} ({path[-1].name}, {path[-1].rank}) "
        f"is not at or below the rank of {lowest or 'domain'}"
    )


def _steps_down_to(lineage: Lineage, lowest: str | None) -> Lineage:
    if len(lineage) >= DEEPEST:
        raise InputError(f"the lineage goes down more than {DEEPEST} levels")
    for rank, name, _ in lineage:
        if CONTROL.search(rank + name):
            raise InputError(f"the name {name!r} or its rank holds a control character")
    for depth in range(len(lineage), 0, -1):
        if lowest in (None, lineage[depth - 1][0]):
            return lineage[:depth]
    text = ";".join(name for _, name, _ in lineage)
    raise InputError(
        f"the lineage {text!r} has no {lowest or 'taxon'}. "
        "Write it as d__Bacteria;p__...;g__Escherichia;s__Escherichia coli"
    )


class _Grafter:
    """Adds lineages to the taxa that taxids brought in, so that no taxon is there twice."""

    def __init__(self, taxa: dict[int, Taxon]) -> None:
        self._taxa = taxa
        self._given = frozenset(taxa)
        self._named: dict[tuple[str, str], list[int]] = defaultdict(list)
        for taxon in taxa.values():
            self._named[canonical_rank(taxon), taxon.name].append(taxon.taxid)

    def place(self, lineages: Collection[Lineage]) -> dict[Lineage, int]:
        """The taxid of each lineage, and of each of its beginnings."""
        paths = sorted({steps[: end + 1] for steps in lineages for end in range(len(steps))})
        reserved = {path[-1][2] for path in paths}
        placed: dict[Lineage, int] = {(): ROOT_TAXID}
        fresh = set()
        for path in paths:
            rank, name, taxid = path[-1]
            parent = placed[path[:-1]]
            same = self._same_taxon(path[-1], parent)
            if same is None:
                if not taxid or taxid in self._taxa:
                    taxid = _hashed(path)
                    while taxid in self._taxa or taxid in reserved:
                        taxid = _GENERATED + (taxid + 1) % _GENERATED
                self._taxa[taxid] = Taxon(taxid, parent, rank, name)
                fresh.add(taxid)
            placed[path] = same or taxid
        # A step whose lineages all went on into taxa that were there already leads nowhere.
        for steps in lineages:
            fresh.difference_update(self._ancestry(placed[steps]))
        for taxid in fresh:
            del self._taxa[taxid]
        return placed

    def _same_taxon(self, step: Step, parent: int) -> int | None:
        rank, name, taxid = step
        if taxid:
            known = self._taxa.get(taxid)
            return taxid if known and canonical_rank(known) == rank else None
        namesakes = self._named.get((rank, name))
        if not namesakes:
            return None
        # One name can belong to two taxa, so the lineage must have led to the same clade.
        clade = next(above for above in self._ancestry(parent) if above in self._given)
        if clade == ROOT_TAXID != parent:
            return None
        inside = [other for other in namesakes if clade in self._ancestry(other)]
        return inside[0] if len(inside) == 1 else None

    def _ancestry(self, taxid: int) -> list[int]:
        path = [taxid]
        while path[-1] != ROOT_TAXID:
            path.append(self._taxa[path[-1]].parent)
        return path


def _hashed(path: Lineage) -> int:
    text = json.dumps([[rank, name] for rank, name, _ in path])
    return _GENERATED + int.from_bytes(hashlib.sha256(text.encode()).digest()[:4]) % _GENERATED
