"""Writes a segment from sketches or from other segments, one page of keys at a time.

An *entry* is a key without its page number, shifted left, plus the number of an input colour.
Sorting a page's entries brings together the colours that make up each key's new colour.
"""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import I64, U8, Array, starts_of
from taxobayes.core.kernels import kernel
from taxobayes.core.parallel import ordered_map
from taxobayes.core.resources import Resources
from taxobayes.database.segment import Segment, SegmentWriter
from taxobayes.database.snapshot import Source
from taxobayes.methods.method import Sketch
from taxobayes.methods.minimizer.colours import (
    Colours,
    Palette,
    Renaming,
    joined,
    singletons,
    unions,
)
from taxobayes.methods.minimizer.pages import (
    MOST_INNER_BITS,
    Shape,
    decode_page,
    encode_page,
    shapes_of,
)

PAGE_ENTRIES = 1 << 18
_WORK_BYTES = 160 * PAGE_ENTRIES  # for each thread
_CHUNK_BYTES = 1 << 19  # of colours, which are loaded a chunk to a thread

Gather = Callable[[], I64]  # gives one page's entries


class Plan(NamedTuple):
    colours: Colours
    renaming: Renaming
    pages: int
    inner_bits: int
    colour_bits: int

    @classmethod
    def of(cls, colours: Colours, slots: I64, key_bits: int, entries: int) -> "Plan":
        colour_bits = colours.count_of_sets.bit_length()
        fewest = key_bits - min(MOST_INNER_BITS, 63 - colour_bits)
        page_bits = min(max((entries // PAGE_ENTRIES).bit_length(), fewest), key_bits)
        return cls(colours, Renaming.of(slots), 1 << page_bits, key_bits - page_bits, colour_bits)


def _colour_page(plan: Plan, gather: Gather) -> tuple[I64, I64, Colours]:
    """A page's keys, and their new colours as numbers in a list of the page's own."""
    entries = gather()
    entries.sort()
    keys = entries >> plan.colour_bits
    entries &= (1 << plan.colour_bits) - 1
    groups = np.append(np.flatnonzero(np.diff(keys, prepend=-1)), keys.size)
    palette = Palette()
    colours = palette.number(unions(plan.colours, plan.renaming, groups, entries))
    held = colours > 0
    return keys[groups[:-1][held]], colours[held] - 1, palette.colours(first=1)


def write_pages(
    plan: Plan, pages: Iterable[Gather], out: SegmentWriter, resources: Resources
) -> None:
    threads = max(1, min(resources.threads, resources.memory // 4 // _WORK_BYTES))
    out.facts.update(inner_bits=plan.inner_bits, keys=0, colours=0)

    def store(colours: Colours) -> None:
        out.append("lengths", np.diff(colours.starts).astype(np.uint32))
        out.append("words", colours.words)
        out.facts["colours"] += colours.count_of_sets

    def numbered() -> Iterator[tuple[I64, I64, I64]]:
        palette, stored = Palette(), 1
        for keys, own, sets in ordered_map(functools.partial(_colour_page, plan), pages, threads):
            numbers = palette.number(sets) + (out.facts["colours"] + 1 - stored)
            out.facts["keys"] += keys.size
            new, full = palette.colours(first=stored), palette.nbytes > resources.memory // 16
            if full or new.words.nbytes >= _CHUNK_BYTES:
                store(new)
                palette = Palette() if full else palette  # a colour may then be stored again
                stored = len(palette)
            yield keys, own, numbers
        store(palette.colours(first=stored))

    def encode(page: tuple[I64, I64, I64]) -> tuple[U8, Shape]:
        keys, own, numbers = page
        return encode_page(keys, numbers[own], plan.inner_bits)

    shapes = []
    for data, shape in ordered_map(encode, numbered(), threads):
        out.append("pages", data)
        shapes.append(shape)
    out.append("shapes", np.array(shapes, np.int64))


@kernel
def _first_at_least(keys: I64, starts: I64, key: int, found: I64) -> None:
    """A binary search in each sketch."""
    for sketch in range(found.size):
        low, high = starts[sketch], starts[sketch + 1]
        while low < high:
            middle = (low + high) >> 1
            low, high = (middle + 1, high) if keys[middle] < key else (low, middle)
        found[sketch] = low


@kernel
def _entries_of(keys: I64, bounds: I64, base: int, colour_bits: int, entries: I64) -> None:
    count = 0
    for sketch in range(bounds.shape[1]):
        for key in keys[bounds[0, sketch] : bounds[1, sketch]]:
            entries[count] = (key - base) << colour_bits | sketch
            count += 1


def write_sketches(
    sketches: Sequence[tuple[int, Sketch]], key_bits: int, out: SegmentWriter, resources: Resources
) -> None:
    """Each sketch is a sorted array of keys."""
    keys = np.concatenate([sketch.data for _, sketch in sketches])
    starts = starts_of([sketch.data.size for _, sketch in sketches])
    slots = np.array([slot for slot, _ in sketches], np.int64)
    write_sets(keys, starts, slots, key_bits, out, resources)


def write_sets(
    keys: Array, starts: I64, slots: I64, key_bits: int, out: SegmentWriter, resources: Resources
) -> None:
    """Sorted sets of keys, end to end, each with its slot. Keys of over `key_bits` are ignored."""
    plan = Plan.of(singletons(slots), np.arange(slots.max() + 1), key_bits, keys.size)

    def gather(page: int) -> I64:
        bounds = np.empty((2, slots.size), np.int64)
        for side in (0, 1):
            _first_at_least(keys, starts, (page + side) << plan.inner_bits, bounds[side])
        entries = np.empty((bounds[1] - bounds[0]).sum(), np.int64)
        _entries_of(keys, bounds, page << plan.inner_bits, plan.colour_bits, entries)
        return entries

    write_pages(
        plan, (functools.partial(gather, page) for page in range(plan.pages)), out, resources
    )


class _Cursor:
    """Reads a segment in key order, each of its pages once."""

    def __init__(self, segment: Segment, first_colour: int, plan: Plan) -> None:
        self._page = functools.lru_cache(1)(functools.partial(segment.chunk, "pages"))
        self._shapes, self._bits = shapes_of(segment), segment.facts["inner_bits"]
        self._first_colour, self._plan = first_colour, plan

    def parts(self, page: int) -> Iterator[Gather]:
        """What this segment has for one page of the output."""
        low, high = page << self._plan.inner_bits, (page + 1) << self._plan.inner_bits
        for own in range(low >> self._bits, ((high - 1) >> self._bits) + 1):
            yield functools.partial(self._entries, self._page(own), own, low, high)

    def _entries(self, data: U8, own: int, low: int, high: int) -> I64:
        base = own << self._bits
        span = max(low - base, 0), min(high - base, 1 << self._bits)
        keys, colours = decode_page(data, self._shapes[own], self._bits, *span)
        return (keys + (base - low)) << self._plan.colour_bits | colours + (self._first_colour - 1)


def merge_memory(segment: Segment) -> int:
    """The bytes that `merge_segments` holds for one of its sources."""
    colours = sum(segment.chunk_sizes("words")) + 24 * segment.facts["colours"]
    return colours + 2 * max(segment.chunk_sizes("pages"))


def merge_segments(
    sources: Sequence[Source], key_bits: int, out: SegmentWriter, resources: Resources
) -> None:
    colours, slots, firsts = joined(sources, resources.threads)
    plan = Plan.of(colours, slots, key_bits, sum(each.facts["keys"] for each, _ in sources))
    cursors = [_Cursor(each, int(firsts[i]), plan) for i, (each, _) in enumerate(sources)]

    def gather(page: int) -> Gather:
        parts = [part for cursor in cursors for part in cursor.parts(page)]
        return lambda: np.concatenate([part() for part in parts])

    write_pages(plan, map(gather, range(plan.pages)), out, resources)
