"""A whole taxonomy, held in arrays so that millions of taxa load at once.

Stored form, little-endian: the line `taxobayes taxonomy 1`; a line of JSON with the rank names and
the counts of taxa, merged taxids and name bytes, padded with spaces so that the two lines fill a
multiple of 8 bytes; then the arrays of `_shapes`, end to end.
"""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import I32, U16, Array
from taxobayes.core.errors import DatabaseError, InputError
from taxobayes.taxonomy.strings import Strings
from taxobayes.taxonomy.tree import ROOT, ROOT_TAXID, Taxon

MAX_TAXID = 2**31 - 1
DEEPEST = 200  # taxa in a lineage; NCBI's longest has about 40
CONTROL = re.compile(r"[\x00-\x1f\x7f]")  # which would break the rows of every report
_MAGIC = b"taxobayes taxonomy 1\n"
_LONGEST_HEADER = 1 << 20


class Taxa(NamedTuple):
    """Taxa by columns."""

    taxids: I32
    parents: I32
    ranks: U16  # indices into rank_names
    rank_names: Sequence[str]
    names: Strings

    @classmethod
    def of(cls, taxa: Sequence[Taxon]) -> "Taxa":
        codes: dict[str, int] = {}
        return cls(
            np.array([taxon.taxid for taxon in taxa], np.int32),
            np.array([taxon.parent for taxon in taxa], np.int32),
            np.array([codes.setdefault(taxon.rank, len(codes)) for taxon in taxa], np.uint16),
            list(codes),
            Strings.of([taxon.name for taxon in taxa]),
        )


class Merges(NamedTuple):
    """Retired taxids and those that took their place."""

    old: I32
    new: I32

    @classmethod
    def of(cls, merged: Mapping[int, int]) -> "Merges":
        return cls(np.array(list(merged), np.int32), np.array(list(merged.values()), np.int32))


class Taxonomy:
    """Taxa and merges, each sorted by taxid. No taxid is both live and retired."""

    def __init__(self, taxa: Taxa, merges: Merges) -> None:
        self._taxa, self._merges = taxa, merges
        self._found: dict[int, Taxon] = {}  # lineages share most of their taxa

    @classmethod
    def of(
        cls, taxa: Iterable[Taxon], merged: Mapping[int, int] = MappingProxyType({})
    ) -> "Taxonomy":
        return cls.from_columns([Taxa.of(list(taxa))], Merges.of(merged))

    @classmethod
    def from_columns(cls, parts: Sequence[Taxa], merges: Merges) -> "Taxonomy":
        """Puts columns into the one order that equal taxonomies share. A taxid's first row wins."""
        parts = [Taxa.of([ROOT]), *parts]
        taxids, rows = np.unique(np.concatenate([p.taxids for p in parts]), return_index=True)
        parents = np.concatenate([part.parents for part in parts])[rows]
        parents[(parents == taxids) | (parents == 0)] = ROOT_TAXID
        known = sorted({name for part in parts for name in part.rank_names})
        ranks = np.concatenate(
            [np.array([known.index(n) for n in p.rank_names], np.uint16)[p.ranks] for p in parts]
        )[rows]
        used = np.bincount(ranks, minlength=len(known)) > 0
        taxa = Taxa(
            taxids,
            parents,
            (np.cumsum(used) - 1).astype(np.uint16)[ranks],
            [known[code] for code in np.flatnonzero(used)],
            Strings.joined([part.names for part in parts]).take(rows),
        )
        old, rows = np.unique(merges.old, return_index=True)
        retired = ~_among(old, taxids)
        return cls(taxa, Merges(old[retired], merges.new[rows][retired]))

    def __len__(self) -> int:
        return self._taxa.taxids.size

    @property
    def columns(self) -> tuple[Taxa, Merges]:
        return self._taxa, self._merges

    def current(self, taxid: int) -> int | None:
        """The live taxid that `taxid` is or was merged into, or None if it is unknown."""
        row = self._live_row(taxid)
        return None if row is None else int(self._taxa.taxids[row])

    def taxon(self, taxid: int) -> Taxon | None:
        """The live taxon that `taxid` is or was merged into."""
        if taxid not in self._found and (row := self._live_row(taxid)) is not None:
            self._found[taxid] = self._taxon_at(row)
        return self._found.get(taxid)

    def lineage(self, taxid: int) -> list[Taxon]:
        """The taxa from the root down to `taxid`. Raises InputError if there is no such path."""
        taxon = self.taxon(taxid)
        if taxon is None:
            raise InputError(f"taxid {taxid} is not in the taxonomy")
        path = [taxon]
        while taxon.taxid != ROOT_TAXID:
            taxon = self.taxon(taxon.parent)
            if taxon is None:
                raise InputError(f"the taxonomy lacks {path[-1].parent}, an ancestor of {taxid}")
            if len(path) == DEEPEST:
                fault = "form a loop" if taxon in path else f"go down more than {DEEPEST} levels"
                raise InputError(f"the ancestors of taxid {taxid} {fault} in the taxonomy")
            path.append(taxon)
        return path[::-1]

    def find(self, name: str) -> list[Taxon]:
        """Every taxon of that name, in any letter case."""
        return [self._taxon_at(row) for row in self._taxa.names.find(name).tolist()]

    def overlaid(self, newer: "Taxonomy") -> "Taxonomy":
        """The taxa of both. Where they differ about a taxid, `newer` is right."""
        own = self._taxa
        replaced = _among(own.taxids, newer._taxa.taxids) | _among(own.taxids, newer._merges.old)
        rows = np.flatnonzero(~replaced)
        kept = Taxa(
            own.taxids[rows],
            own.parents[rows],
            own.ranks[rows],
            own.rank_names,
            own.names.take(rows),
        )
        merges = Merges(*map(np.concatenate, zip(newer._merges, self._merges, strict=True)))
        return Taxonomy.from_columns([newer._taxa, kept], merges)

    def to_bytes(self) -> bytes:
        taxa, merges = self._taxa, self._merges
        counts = {"taxa": len(self), "merged": merges.old.size, "name_bytes": taxa.names.data.size}
        header = _MAGIC + json.dumps({**counts, "ranks": list(taxa.rank_names)}).encode()
        header += b" " * (-(len(header) + 1) % 8) + b"\n"
        arrays: list[Array] = [
            taxa.names.starts, taxa.taxids, taxa.parents, *merges, taxa.ranks, taxa.names.data
        ]  # fmt: skip
        stored = zip(arrays, _shapes(**counts), strict=True)
        return b"".join([header, *(np.asarray(array, kind).data for array, (kind, _) in stored)])

    @classmethod
    def from_bytes(cls, data: bytes | memoryview) -> "Taxonomy":
        """Copies nothing, so `data` may be a view of a mapped file."""
        top = bytes(data[:_LONGEST_HEADER])
        if not top.startswith(_MAGIC):
            raise DatabaseError("the stored taxonomy is damaged or in a newer format")
        try:
            offset = top.index(b"\n", len(_MAGIC)) + 1
            header = json.loads(top[len(_MAGIC) : offset])
            rank_names = header.pop("ranks")
            arrays: list[Array] = []
            for kind, count in _shapes(**header):
                arrays.append(np.frombuffer(data, kind, count, offset))
                offset += arrays[-1].nbytes
        except (ValueError, KeyError, TypeError) as error:
            raise DatabaseError("the stored taxonomy is damaged") from error
        starts, taxids, parents, old, new, ranks, names = arrays
        return cls(
            Taxa(taxids, parents, ranks, rank_names, Strings(names, starts)), Merges(old, new)
        )

    def _live_row(self, taxid: int) -> int | None:
        for _ in range(DEEPEST):
            if (row := _row(self._taxa.taxids, taxid)) is not None:
                return row
            if (row := _row(self._merges.old, taxid)) is None:
                break
            taxid = int(self._merges.new[row])
        return None

    def _taxon_at(self, row: int) -> Taxon:
        taxa = self._taxa
        parent = int(taxa.parents[row])
        above = self._found.get(parent)
        return Taxon(
            int(taxa.taxids[row]),
            above.taxid if above else self.current(parent) or parent,
            CONTROL.sub(" ", taxa.rank_names[taxa.ranks[row]]),
            CONTROL.sub(" ", taxa.names.get(row)),
        )


def _shapes(taxa: int, merged: int, name_bytes: int) -> list[tuple[str, int]]:
    """The type and length of each stored array."""
    return [
        ("<i8", taxa + 1),  # where each name starts
        ("<i4", taxa),  # taxids, ascending
        ("<i4", taxa),  # their parents' taxids
        ("<i4", merged),  # retired taxids, ascending
        ("<i4", merged),  # their successors
        ("<u2", taxa),  # indices into the rank names
        ("u1", name_bytes),  # names in UTF-8
    ]


def _row(taxids: I32, taxid: int) -> int | None:
    if not 0 < taxid <= MAX_TAXID:
        return None
    row = int(taxids.searchsorted(np.int32(taxid)))  # a Python int would have the array widened
    return row if row < taxids.size and taxids[row] == taxid else None


def _among(taxids: I32, ascending: I32) -> Array:
    return ascending.searchsorted(taxids, "right") > ascending.searchsorted(taxids)
