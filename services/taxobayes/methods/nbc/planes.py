"""Counts, stored in the minimizer engine's index of sets.

A genome's counts are cut into bit planes: plane b is the set of keys whose count has bit b. To the
engine each plane is one more member of a colour. A segment's array `planes` gives each member's bit
and slot, so a key's count in a genome is the sum of 2^bit over that genome's members in its colour.
Members are in order of bit and then slot, which keeps the strains of a species in the same words.
"""

from collections.abc import Sequence

import numpy as np

from taxobayes.core.arrays import I32, I64, starts_of
from taxobayes.core.kernels import kernel
from taxobayes.core.parallel import ordered_map
from taxobayes.core.resources import Resources
from taxobayes.database.segment import Segment, SegmentWriter
from taxobayes.database.snapshot import Source
from taxobayes.methods.method import Sketch
from taxobayes.methods.minimizer.merging import merge_segments, write_sets

_FILLER = np.iinfo(np.int32).max  # above every key


def planes_of(segment: Segment) -> tuple[I64, I64]:
    """The bit and the slot of each member."""
    bits, slots = segment.read("planes").reshape(2, -1)
    return bits, slots


@kernel
def _halve(keys: I32, odd: I32) -> tuple[int, int]:
    """Moves sorted keys' pairs, one key for each, to the front, and those left over to `odd`."""
    at = pairs = left = 0
    while at < keys.size:
        key = keys[at]
        if at + 1 < keys.size and keys[at + 1] == key:
            keys[pairs] = key
            at, pairs = at + 2, pairs + 1
        else:
            odd[left] = key
            at, left = at + 1, left + 1
    return pairs, left


def cut_into_planes(keys: I32) -> list[int]:
    """Turns keys into the sorted planes of their counts, in place. There is at least one.

    Returns where each plane starts, from bit 0 up. Bit 0 lies last, and fillers end each plane.
    """
    keys.sort()
    odd, starts = np.empty_like(keys), list[int]()
    while keys.size or not starts:
        pairs, left = _halve(keys, odd)
        keys[pairs : pairs + left], keys[pairs + left :] = odd[:left], _FILLER
        starts.append(pairs)
        keys = keys[:pairs]
    return starts


def write_counts(
    sketches: Sequence[tuple[int, Sketch]], key_bits: int, out: SegmentWriter, resources: Resources
) -> None:
    """Each sketch is keys in any order, with their repeats."""
    sketches = sorted(sketches, key=lambda it: it[0])
    keys = np.concatenate([sketch.data for _, sketch in sketches])
    slots, firsts = np.unique([slot for slot, _ in sketches], return_index=True)
    edges = starts_of([sketch.data.size for _, sketch in sketches])[firsts]
    cuts = ordered_map(cut_into_planes, np.split(keys, edges[1:]), resources.threads)
    planes = [
        (bit, slot, edge + start)
        for slot, edge, starts in zip(slots, edges, cuts, strict=True)
        for bit, start in reversed(list(enumerate(starts)))
    ]
    bits, slots, starts = np.array(planes, np.int64).T
    members = _number(bits, slots, out)
    write_sets(keys, np.append(starts, keys.size), members, key_bits, out, resources)


def _number(bits: I64, slots: I64, out: SegmentWriter) -> I64:
    """Records some planes, and returns the member that each is; -1 where its slot is."""
    order = np.lexsort((slots, bits))
    order = order[slots[order] >= 0]
    members = np.full(slots.size, -1, np.int64)
    members[order] = np.arange(order.size)
    out.append("planes", np.stack([bits[order], slots[order]]))
    return members


def merge_counts(
    sources: Sequence[Source], key_bits: int, out: SegmentWriter, resources: Resources
) -> None:
    """A genome in several sources keeps the planes of each, as their counts must add up."""
    planes = [planes_of(source.segment) for source in sources]
    bits = np.concatenate([bits for bits, _ in planes])
    slots = np.concatenate([it.slots[old] for it, (_, old) in zip(sources, planes, strict=True)])
    members = _number(bits, slots, out)
    each = np.split(members, starts_of([bits.size for bits, _ in planes])[1:-1])
    renamed = [Source(it.segment, own) for it, own in zip(sources, each, strict=True)]
    merge_segments(renamed, key_bits, out, resources)
