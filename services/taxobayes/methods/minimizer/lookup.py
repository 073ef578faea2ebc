"""Finds the colours of many keys in a segment's pages.

A block of keys goes through several passes, with few branches that depend on the table. The pass
that waits for memory is kept short, so that the CPU has many keys' cache misses in flight at once.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import I64, U8, U16, Array
from taxobayes.core.intrinsics import equal_mask, equal_tags, load64, prefetch, trailing_zeros
from taxobayes.core.kernels import inline, kernel
from taxobayes.database.segment import Segment
from taxobayes.methods.minimizer.pages import (
    LINE,
    Shape,
    bits_at,
    decode_page,
    item_size,
    search,
    shapes_of,
)
from taxobayes.methods.minimizer.sieve import MOST_KEYS, NO_SIEVE, Sieve

_BLOCK = 1024
_AHEAD = 16  # keys between asking for a line and reading it
_STEPS = 4  # along a line's list; few lists are longer

# A *probe* is a key's tag and extra bits at the top of a word, and its page's *form* below them:
# a byte for 16 less the slots in a line, a byte for the payload's bits, and the extra bits' number.
_TAG_SHIFT, _FORM = 48, (1 << 21) - 1
_LINES, _START, _SHIFT, _FORM_OF, _COLUMNS = range(5)


class Pages(NamedTuple):
    data: U8
    guide: I64  # for each page: its lines, where it starts, the shift to a probe, and its form
    shapes: I64
    inner_bits: int  # the bits of a key after its page number
    sieve: Sieve = NO_SIEVE


def load_pages(segment: Segment, threads: int) -> Pages:
    """The footer that follows the last page leaves room for loads of whole words."""
    data, starts = segment.map("pages", threads)
    shapes = np.array(shapes_of(segment))
    lines, slots, scale, extra_bits, payload_bits = shapes.T
    form = 16 - slots | payload_bits << 8 | extra_bits << 16
    guide = np.column_stack([lines, starts, _TAG_SHIFT - extra_bits - scale, form])
    return Pages(data, guide.ravel(), shapes, segment.facts["inner_bits"])


def load_shard(segments: Sequence[Segment], threads: int) -> list[Pages]:
    """The pages of a shard's segments, with a sieve for each that is small beside the largest."""

    def load(segment: Segment) -> Pages:
        pages, shapes = load_pages(segment, threads), shapes_of(segment)
        keys, bits = segment.facts["keys"], pages.inner_bits
        # The sieve takes three bits from the last 18 of a key, which must not be a page's number.
        if 4 * keys > most or keys > MOST_KEYS or bits < 18:
            return pages

        sizes = segment.chunk_sizes("pages")

        def keys_of(page: int) -> I64:
            data = pages.data[pages.guide[_COLUMNS * page + _START] :][: sizes[page]]
            return decode_page(data, shapes[page], bits, 0, 1 << bits)[0]

        return pages._replace(sieve=Sieve.of(keys_of, len(shapes), keys, bits, threads))

    most = max((segment.facts["keys"] for segment in segments), default=0)
    return list(map(load, segments))


class _Work(NamedTuple):
    """For each key of a block."""

    lines: I64  # where its line starts
    probes: I64
    payloads: I64  # from the first slot with its tag on
    matches: U16  # a bit for each slot with its tag
    last_tags: U16
    open: U8  # 1 if the line alone did not settle it
    # For each key that is still open:
    keys: I64  # its place in the block
    items: I64  # where the next item of its line's list is; 0 if there is no list


@inline
def _page_of(pages: Pages, key: int) -> int:
    """The mask keeps a key from outside the index's range inside the table."""
    return (key >> (pages.inner_bits & 63)) & (pages.shapes.shape[0] - 1)  # type: ignore[no-any-return]


@inline
def _guided(pages: Pages, key: int, column: int) -> int:
    return pages.guide[np.uint64(_COLUMNS * _page_of(pages, key) + column)]  # type: ignore[no-any-return]


@inline
def _locate(pages: Pages, keys: I64, work: _Work) -> None:
    bits = pages.inner_bits & 63
    mask = (1 << bits) - 1
    for i in range(keys.size):
        key = keys[i]
        product = (key & mask) * _guided(pages, key, _LINES)
        line = _guided(pages, key, _START) + LINE * (product >> bits)
        probe = (product & mask) << (_guided(pages, key, _SHIFT) & 63) & ~_FORM
        work.lines[i], work.probes[i] = line, probe | _guided(pages, key, _FORM_OF)


@inline
def _read_lines(data: U8, count: int, work: _Work) -> None:
    forms, tags = work.probes.view(np.uint8), work.probes.view(np.uint16)
    for i in range(count):
        prefetch(data, work.lines[i + _AHEAD])
        line = work.lines[i]
        matches = equal_tags(data, line + 32, tags[4 * i + 3]) >> (forms[8 * i] & np.uint8(63))
        bit = (trailing_zeros(matches) & 15) * forms[8 * i + 1]
        work.payloads[i] = load64(data, line + 2 + (bit >> 3)) >> np.uint64(bit & 7)
        work.matches[i], work.last_tags[i] = matches, load64(data, line + 56) >> np.uint64(48)


@inline
def _tag_of(probe: int) -> int:
    return probe >> _TAG_SHIFT & 0xFFFF


@inline
def _colour_of(probe: int, payload: int) -> tuple[int, bool]:
    """A payload's colour, and whether its extra bits are the probe's."""
    extra_bits, whole = probe >> 16 & 31, payload & ((1 << (probe >> 8 & 63)) - 1)
    same = (whole ^ probe >> _TAG_SHIFT - extra_bits) & ((1 << extra_bits) - 1) == 0
    return whole >> extra_bits, same


@inline
def _settle_lines(count: int, work: _Work, colours: I64) -> None:
    for i in range(count):
        probe, matched = work.probes[i], work.matches[i] != 0
        colour, same = _colour_of(probe, work.payloads[i])
        found = matched & same
        colours[i] = colour * found
        work.open[i] = (not found) & (matched | (_tag_of(probe) >= work.last_tags[i]))


@inline
def _find_lists(pages: Pages, keys: I64, work: _Work) -> int:
    """Returns how many keys are open."""
    count = 0
    for first in range(0, keys.size, 64):
        bits = np.int64(equal_mask(work.open, first, 1))
        while bits:
            work.keys[np.uint64(count)] = place = first + trailing_zeros(bits)
            count += place < keys.size
            bits &= bits - 1
    for i in range(count):
        place = np.uint64(work.keys[i])
        key, pointer = keys[place], bits_at(pages.data, work.lines[place], 0, 16)
        item = _guided(pages, key, _START) + LINE * _guided(pages, key, _LINES)
        item += (pointer - 1) * item_size(work.probes[place] >> 8 & 63)
        work.items[i] = item * (pointer > 0)
        prefetch(pages.data, item)
        prefetch(pages.data, item + 28)
    return count


@inline
def _settle_lists(pages: Pages, keys: I64, count: int, work: _Work, colours: I64) -> None:
    """An item's first 17 bits are its tag, and above it the bit that marks the last item."""
    data = pages.data
    for i in range(count):
        probe, item = work.probes[np.uint64(work.keys[i])], work.items[i]
        size = item_size(probe >> 8 & 63) * (item > 0)
        for _ in range(_STEPS):
            item += size * (bits_at(data, item, 0, 17) < _tag_of(probe))
        work.items[i] = item
    for i in range(count):
        place, item = np.uint64(work.keys[i]), work.items[i]
        probe, head = work.probes[place], bits_at(data, item, 0, 17)
        colour, same = _colour_of(probe, bits_at(data, item, 17, 63))
        found = (item > 0) & (head & 0xFFFF == _tag_of(probe)) & same
        colours[place] = colour * found
        if (not found) & ((item > 0) & (head <= _tag_of(probe)) | (work.matches[place] != 0)):
            key, row = keys[place], pages.shapes[_page_of(pages, keys[place])]
            shape = Shape(row[0], row[1], row[2], row[3], row[4])
            colours[place] = search(data, _guided(pages, key, _START), shape, pages.inner_bits, key)


@kernel
def _look_up(pages: Pages, keys: I64, work: _Work, colours: I64) -> None:
    for first in range(0, keys.size, _BLOCK):
        block, found = keys[first : first + _BLOCK], colours[first:]
        _locate(pages, block, work)
        _read_lines(pages.data, block.size, work)
        _settle_lines(block.size, work, found)
        _settle_lists(pages, block, _find_lists(pages, block, work), work, found)


@kernel
def _renumber(colours: I64, numbers: Array) -> None:
    for i in range(colours.size):
        colours[i] = numbers[np.uint64(colours[i])]


def look_up(pages: Pages, keys: I64, colours: I64, numbers: Array | None = None) -> None:
    """Sets the colour of each key, or 0. `numbers` has another number for each, and 0 for 0."""
    kinds = np.int64, np.int64, np.int64, np.uint16, np.uint16, np.uint8, np.int64, np.int64
    work = _Work._make(np.zeros(_BLOCK + _AHEAD, kind) for kind in kinds)
    colours = colours[: keys.size]
    passed, places = pages.sieve.sift(keys) if pages.sieve.words.size else (keys, None)
    found = colours if places is None else np.empty_like(passed)
    _look_up(pages, passed, work, found)
    if numbers is not None:
        _renumber(found, numbers)
    if places is not None:
        colours.fill(0)
        colours[places] = found
