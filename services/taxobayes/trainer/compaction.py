"""Rewrites segments: to move genomes between shards, to drop them, and to keep segments few."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

import numpy as np

from taxobayes.database.catalogue import Catalogue
from taxobayes.database.segment import Segment, SegmentEntry, write_segment
from taxobayes.database.snapshot import Source
from taxobayes.trainer.workshop import Workshop

DROP = -1
# A segment is merged with the smaller ones once they reach 1/RATIO of its size. So each byte is
# rewritten about RATIO times for each RATIO-fold growth, and a shard has a handful of segments.
RATIO = 4
SMALL_BYTES = 96 << 20  # segments under this are always merged, which takes about a second
# A second segment slows classification by 5 to 20%, more if it is larger. So a segment that merges
# in seconds, of up to _QUICK times SMALL_BYTES, does so _SOONER times sooner.
_QUICK, _SOONER = 10, 4
_MOST_SOURCES = 64


class Compactor:
    def __init__(self, shop: Workshop, catalogue: Catalogue) -> None:
        self._shop = shop
        nodes = catalogue.nodes.tolist()
        self._order = {g.serial: (nodes[row], row) for row, g in enumerate(catalogue.genomes)}
        self._own: set[str] = set()  # segments made here, which no manifest or journal names

    def rehomed(
        self, entries: Iterable[SegmentEntry], shard_of: Callable[[int, int], int]
    ) -> list[SegmentEntry]:
        """`shard_of(serial, present shard)` says where each slot belongs, or DROP."""
        result = []
        for entry in entries:
            serials = Segment(self._shop.objects, entry).serials.tolist()
            result += self._split(entry, {each: shard_of(each, entry.shard) for each in serials})
        return result

    def _split(self, entry: SegmentEntry, homes: Mapping[int, int]) -> list[SegmentEntry]:
        """By halves, so that a split into n reads each key log n times."""
        shards = sorted(set(homes.values()))
        if len(shards) <= 1:
            return [entry._replace(shard=shard) for shard in shards if shard != DROP]
        result = []
        for half in (set(shards[: len(shards) // 2]), set(shards[len(shards) // 2 :])):
            if part := {serial: to for serial, to in homes.items() if to in half and to != DROP}:
                result += self._split(self._merge([entry], max(half), part), part)
        self._discard([entry])
        return result

    def compacted(
        self, entries: Sequence[SegmentEntry], settled: Collection[SegmentEntry] = ()
    ) -> list[SegmentEntry]:
        """Merges each shard's segments, but those that are `settled` only when they are due."""
        result = []
        for shard in sorted({entry.shard for entry in entries}):
            own = sorted((it for it in entries if it.shard == shard), key=lambda it: it.size)
            older = [it for it in own if it in settled]
            kept = older[_due(older, sum(it.size for it in own if it not in older)) :]
            result += [*kept, *self._merged([it for it in own if it not in kept], shard)]
        return result

    def _merged(self, entries: list[SegmentEntry], shard: int) -> list[SegmentEntry]:
        """One segment, or as few as the memory limit allows. `entries` rise in size."""
        shop = self._shop
        while len(entries) > 1:
            front = entries[:_MOST_SOURCES]
            needs = [shop.method.merge_memory(Segment(shop.objects, entry)) for entry in front]
            group = front[: np.searchsorted(np.cumsum(needs), shop.resources.spare // 2, "right")]
            if len(group) < 2:
                break
            rest = [self._merge(group, shard), *entries[len(group) :]]
            entries = sorted(rest, key=lambda entry: entry.size)
            self._discard(group)
        return entries

    def _merge(
        self, entries: Sequence[SegmentEntry], shard: int, only: Iterable[int] | None = None
    ) -> SegmentEntry:
        shop = self._shop
        shop.progress("Merging segments", 0, 0)
        segments = [Segment(shop.objects, entry) for entry in entries]
        held = [segment.serials.tolist() for segment in segments]
        # The strains of a species go side by side, which keeps their colours short.
        serials = sorted(
            set().union(*held) if only is None else only,
            key=lambda serial: self._order.get(serial, (1 << 32, serial)),
        )
        slots = {serial: slot for slot, serial in enumerate(serials)}
        sources = [
            Source(segment, np.array([slots.get(serial, -1) for serial in own], np.int64))
            for segment, own in zip(segments, held, strict=True)
        ]
        entry = write_segment(
            shop.objects,
            shard,
            serials,
            lambda out: shop.method.merge(sources, out, shop.resources),
        )
        self._own.add(entry.name)
        return entry

    def _discard(self, entries: Iterable[SegmentEntry]) -> None:
        for name in self._own.intersection(entry.name for entry in entries):
            (self._shop.objects / name).unlink()


def _due(rising: Sequence[SegmentEntry], new: int) -> int:
    """How many of a shard's smallest segments to merge with `new` bytes."""
    count, smaller = 0, new
    for i, entry in enumerate(rising):
        ratio = RATIO * _SOONER if entry.size <= _QUICK * SMALL_BYTES else RATIO
        if entry.size <= max(ratio * smaller, SMALL_BYTES):
            count = i + 1
        smaller += entry.size
    return count
