"""The records of the reads that were called in chosen clades."""

import io
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from xopen import xopen

from taxobayes.core.arrays import I64, U8, Bools, owners_of
from taxobayes.core.batch import Heads
from taxobayes.core.errors import InputError, UsageError
from taxobayes.core.intrinsics import copy_bytes
from taxobayes.core.kernels import kernel
from taxobayes.core.scores import Calls
from taxobayes.sequences.parsing import same_text
from taxobayes.taxonomy.resolver import taxon_meant
from taxobayes.taxonomy.tree import UNCLASSIFIED, Tree

Records = tuple[U8, I64]  # read i's record is text[starts[i]:starts[i + 1]]

_COMPRESSIONS: dict[str, Literal["gz", "bz2", "xz", "zst"]] = {
    ".gz": "gz",
    ".bz2": "bz2",
    ".xz": "xz",
    ".zst": "zst",
}
_ADVICE = "Give the files that were classified, in the same order"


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


class Choice:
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


@kernel
def _first_difference(one: Heads, start: int, other: Heads, other_start: int, count: int) -> int:
    """Of `count` reads from each, the first whose id or length differs, or -1."""
    for i in range(count):
        a, b = start + i, other_start + i
        same = same_text(
            one.ids,
            one.id_starts[a],
            one.id_starts[a + 1],
            other.ids,
            other.id_starts[b],
            other.id_starts[b + 1],
        )
        for mate in range(one.mates):
            same &= one.lengths[a * one.mates + mate] == other.lengths[b * one.mates + mate]
        if not same:
            return i
    return -1


def _described(heads: Heads, read: int) -> str:
    name = heads.ids[heads.id_starts[read] : heads.id_starts[read + 1]][:200].tobytes()
    lengths = "|".join(map(str, heads.lengths[read * heads.mates : (read + 1) * heads.mates]))
    return f"{name.decode(errors='replace')!r} of {lengths} bases"


class _Pending(NamedTuple):
    heads: Heads
    wanted: Bools
    start: int  # the first read that has not been asked for


class SavedCalls:
    """Hands out saved calls in step with the reads, and checks that they are the same reads."""

    def __init__(self, batches: Iterable[tuple[Heads, Bools]]) -> None:
        self._batches: Iterator[_Pending] = (_Pending(*it, 0) for it in batches if it[1].size)
        self._pending = next(self._batches, None)
        self.taken = 0

    def take(self, file: str, heads: Heads) -> Bools:
        """Whether each of the next reads is wanted."""
        wanted, done = np.empty(heads.id_starts.size - 1, np.bool_), 0
        while done < wanted.size:
            if self._pending is None:
                raise InputError(
                    f"{file}: has more reads than the {self.taken:,} classified. {_ADVICE}"
                )
            saved, calls, start = self._pending
            if saved.mates > heads.mates:
                raise InputError(f"{file}: pairs were classified. Give --mates or --interleaved")
            if saved.mates < heads.mates:
                raise InputError(f"{file}: single reads were classified, not pairs. {_ADVICE}")
            count = min(wanted.size - done, calls.size - start)
            if (i := _first_difference(heads, done, saved, start, count)) >= 0:
                raise InputError(
                    f"{file}: read {self.taken + i + 1:,} is {_described(heads, done + i)}, but "
                    f"the one classified was {_described(saved, start + i)}. {_ADVICE}"
                )
            wanted[done : done + count] = calls[start : start + count]
            done, start, self.taken = done + count, start + count, self.taken + count
            more = start < calls.size
            self._pending = _Pending(saved, calls, start) if more else next(self._batches, None)
        return wanted

    def finish(self, file: str) -> None:
        if self._pending is not None:
            raise InputError(
                f"{file}: ended after {self.taken:,} reads, but more were classified. {_ADVICE}"
            )


@kernel
def _gather(mates: tuple[Records, Records], count: int, reads: I64, out: U8) -> int:
    at = 0
    for read in reads:
        for mate in range(count):
            text, starts = mates[mate]
            size = starts[read + 1] - starts[read]
            copy_bytes(out, at, text, starts[read], size)
            at += size
    return at


def chosen_records(mates: Sequence[Records], reads: I64) -> memoryview:
    """The records of some reads. With two mates, they alternate."""
    out = np.empty(sum(text.size for text, _ in mates), np.uint8)
    return out[: _gather((mates[0], mates[-1]), len(mates), reads, out)].data


def packed(text: bytes | memoryview, path: Path) -> bytes | memoryview:
    """Text compressed as the path's suffix says. Such pieces, end to end, are a valid file."""
    if (compression := _COMPRESSIONS.get(path.suffix.lower())) is None:
        return text
    piece = io.BytesIO()
    with xopen(piece, "wb", format=compression, threads=0) as file:
        file.write(text)
    return piece.getvalue()
