"""The table from keys to colours. It stores keys exactly, and a look-up reads one cache line.

A key's leading bits pick a page. The rest, as a fraction of the page's range, times the page's
number of lines, gives a line and a remainder, and only the remainder is stored: its first 16 bits
as a *tag*, and any more in a *payload* with the colour. A line of 64 bytes holds a 16-bit pointer,
then its slots' payloads, bit by bit, and ends with their tags, which rise. The last keys of a line
that is too full go to a list after the lines, at the pointer, each with a bit that says if it is
the last. Free slots have the highest tag and colour 0.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import I64, U8
from taxobayes.core.intrinsics import equal_tags, load64, prefetch, store64, trailing_zeros
from taxobayes.core.kernels import inline, kernel
from taxobayes.database.segment import PADDING, Segment
from taxobayes.methods.minimizer.sieve import MOST_KEYS, NO_SIEVE, Sieve

MOST_INNER_BITS = 43  # so that a key times a number of lines fits 63 bits
_LINE = 64
_LOAD = 0.92  # keys for each slot; about one look-up in eight then goes on to the list
_AHEAD = 32  # keys between asking for a line and reading it
# In a larger table, finding a line's address in the page tables takes longer than reading it, and
# a prefetch holds up the work behind it meanwhile.
VAST_BYTES = 1 << 29
_BLOCK = 512  # keys between visits to the lists


class Shape(NamedTuple):
    """The layout of one page."""

    lines: int
    slots: int  # in each line
    scale: int  # the bits of `lines` after the first; remainders are stored without as many
    extra_bits: int  # of a remainder, beyond its tag
    payload_bits: int


class Pages(NamedTuple):
    data: U8
    rows: I64  # for each page, its shape and then where it starts
    inner_bits: int  # the bits of a key after its page number
    sieve: Sieve = NO_SIEVE


@inline
def _address(key: int, shape: Shape, inner_bits: int) -> tuple[int, int]:
    """A key's line and remainder."""
    mask = (1 << inner_bits) - 1
    product = (key & mask) * shape.lines
    return product >> inner_bits, (product & mask) >> shape.scale


@inline
def _bits(data: U8, start: int, bit: int, count: int) -> int:
    word = np.int64(load64(data, start + (bit >> 3)))
    return (word >> (bit & 7)) & ((1 << count) - 1)  # type: ignore[return-value]


@inline
def _set_bits(data: U8, start: int, bit: int, value: int) -> None:
    at = start + (bit >> 3)
    store64(data, at, np.int64(load64(data, at)) | value << (bit & 7))


@inline
def _tag_at(line: int, shape: Shape, slot: int) -> int:
    return line + _LINE - 2 * (shape.slots - slot)


@inline
def _slot(data: U8, line: int, shape: Shape, slot: int) -> tuple[int, int]:
    """The remainder and colour in a slot of the line that starts at byte `line`."""
    payload = _bits(data, line, 16 + slot * shape.payload_bits, shape.payload_bits)
    at = np.uint64(_tag_at(line, shape, slot))
    tag = np.int64(data[at]) | np.int64(data[at + np.uint64(1)]) << 8
    extra = payload & ((1 << shape.extra_bits) - 1)
    return tag << shape.extra_bits | extra, payload >> shape.extra_bits  # type: ignore[return-value]


@inline
def _listed_at(page: int, shape: Shape, pointer: int) -> int:
    """An item of the list is a tag, and then a payload with the last-item bit below it."""
    return page + _LINE * shape.lines + (pointer - 1) * (3 + shape.payload_bits // 8)


@inline
def _listed(data: U8, at: int, shape: Shape) -> tuple[int, int, int]:
    """The remainder, colour and last-item bit of an item."""
    payload = _bits(data, at, 17, shape.payload_bits)
    rest = _bits(data, at, 0, 16) << shape.extra_bits | payload & ((1 << shape.extra_bits) - 1)
    return rest, payload >> shape.extra_bits, _bits(data, at, 16, 1)


@kernel
def _encode(keys: I64, colours: I64, shape: Shape, inner_bits: int, data: U8) -> int:
    """Returns the page's size, or 0 if its list is too long for the pointers."""
    end, pointer = 0, 1
    for line in range(shape.lines):
        first, start = end, _LINE * line
        while end < keys.size and _address(keys[end], shape, inner_bits)[0] == line:
            end += 1
        if end - first > shape.slots:
            if pointer > 0xFFFF:
                return 0
            _set_bits(data, start, 0, pointer)
        for slot in range(end - first):
            rest = _address(keys[first + slot], shape, inner_bits)[1]
            tag, extra = rest >> shape.extra_bits, rest & ((1 << shape.extra_bits) - 1)
            payload = colours[first + slot] << shape.extra_bits | extra
            if slot < shape.slots:
                _set_bits(data, start, 16 + slot * shape.payload_bits, payload)
                at = _tag_at(start, shape, slot)
            else:
                at = _listed_at(0, shape, pointer)
                _set_bits(data, at, 16, payload << 1 | (first + slot == end - 1))
                pointer += 1
            data[at], data[at + 1] = tag, tag >> 8
        data[_tag_at(start, shape, end - first) : start + _LINE] = 0xFF
    return _listed_at(0, shape, pointer)


def _shape_for(room: int, colour_bits: int, inner_bits: int) -> Shape:
    """The most slots to a line that fit."""
    for slots in range(16, 0, -1):
        lines = min(max(math.ceil(room / slots), 1), 1 << inner_bits)
        scale = lines.bit_length() - 1
        extra_bits = max(inner_bits - scale - 16, 0)
        if 16 + slots * (16 + extra_bits + colour_bits) <= 8 * _LINE:
            break
    return Shape(lines, slots, scale, extra_bits, extra_bits + colour_bits)


def encode_page(keys: I64, colours: I64, inner_bits: int) -> tuple[U8, Shape]:
    """`keys` are sorted, distinct and without their page number. No colour is 0."""
    room, size = math.ceil(keys.size / _LOAD), 0
    while not size:
        shape = _shape_for(room, int(colours.max(initial=0)).bit_length(), inner_bits)
        data = np.zeros(_LINE * shape.lines + 10 * keys.size + PADDING, np.uint8)
        size, room = _encode(keys, colours, shape, inner_bits, data), 2 * room
    return data[:size], shape


@kernel
def _decode(data: U8, shape: Shape, inner_bits: int, low: int, high: int, out: I64) -> int:
    """`out` has a row for keys and one for colours."""
    count = 0
    for line in range(
        low * shape.lines >> inner_bits, ((high - 1) * shape.lines >> inner_bits) + 1
    ):
        pointer = _bits(data, _LINE * line, 0, 16)
        slot, last = 0, int(pointer == 0)
        while slot < shape.slots or not last:
            if slot < shape.slots:
                rest, colour = _slot(data, _LINE * line, shape, slot)
            else:
                at = _listed_at(0, shape, pointer + slot - shape.slots)
                rest, colour, last = _listed(data, at, shape)
            product = (line << inner_bits) + (rest << shape.scale)
            key = (product + shape.lines - 1) // shape.lines
            out[0, count], out[1, count] = key, colour
            count += (colour > 0) & (low <= key) & (key < high)
            slot += 1
    return count


def decode_page(data: U8, shape: Shape, inner_bits: int, low: int, high: int) -> tuple[I64, I64]:
    """The keys from `low` up to `high`, without their page number, and their colours."""
    lines = ((high - low) * shape.lines >> inner_bits) + 2
    out = np.empty((2, lines * shape.slots + (data.size - _LINE * shape.lines) // 3 + 1), np.int64)
    padded = np.lib.stride_tricks.as_strided(data, (data.size + PADDING,))
    count = _decode(padded, shape, inner_bits, low, high, out)
    return out[0, :count], out[1, :count]


def shapes_of(segment: Segment) -> list[Shape]:
    return [Shape(*row) for row in segment.read("shapes").reshape(-1, len(Shape._fields)).tolist()]


def load_pages(segment: Segment, threads: int) -> Pages:
    """The footer that follows the last page leaves room for loads of whole words."""
    data, starts = segment.map("pages", threads)
    return Pages(data, np.column_stack([shapes_of(segment), starts]), segment.facts["inner_bits"])


def load_shard(segments: Sequence[Segment], threads: int) -> list[Pages]:
    """The pages of a shard's segments, with a sieve for each that is small beside the largest."""

    def load(segment: Segment) -> Pages:
        pages, shapes, keys = (
            load_pages(segment, threads),
            shapes_of(segment),
            segment.facts["keys"],
        )
        bits = pages.inner_bits
        # The sieve takes three bits from the last 18 of a key, which must not be a page's number.
        if 4 * keys > most or keys > MOST_KEYS or bits < 18:
            return pages

        def keys_of(page: int) -> I64:
            return decode_page(segment.chunk("pages", page), shapes[page], bits, 0, 1 << bits)[0]

        return pages._replace(sieve=Sieve.of(keys_of, len(shapes), keys, bits, threads))

    most = max((segment.facts["keys"] for segment in segments), default=0)
    return list(map(load, segments))


@inline
def _locate(pages: Pages, key: int) -> tuple[Shape, int, int, int]:
    """The shape and start of a key's page, the start of its line, and its remainder."""
    # The mask keeps a key from outside the index's range inside the table.
    row = pages.rows[np.uint64((key >> pages.inner_bits) & (pages.rows.shape[0] - 1))]
    shape = Shape(row[0], row[1], row[2], row[3], row[4])
    line, rest = _address(key, shape, pages.inner_bits)
    return shape, row[5], row[5] + _LINE * line, rest


@inline
def _matches(data: U8, line: int, shape: Shape, tag: int) -> int:
    """A bit for each slot with the tag."""
    return np.int64(equal_tags(data, line + 32, tag)) >> (16 - shape.slots)  # type: ignore[return-value]


@inline
def _glance(pages: Pages, key: int) -> tuple[int, bool]:
    """A key's colour, and whether that is in doubt. It has no branch, which would be a guess."""
    shape, page, line, rest = _locate(pages, key)
    tag = rest >> shape.extra_bits
    matches = _matches(pages.data, line, shape, tag)
    slot = trailing_zeros(matches) & 15
    payload = _bits(pages.data, line, 16 + slot * shape.payload_bits, shape.payload_bits)
    found = (matches != 0) & ((payload ^ rest) & ((1 << shape.extra_bits) - 1) == 0)
    pointer, last_tag = _bits(pages.data, line, 0, 16), _bits(pages.data, line + 56, 48, 16)
    beyond = (pointer > 0) & (tag >= last_tag)
    prefetch(pages.data, line + (_listed_at(page, shape, pointer) - line) * beyond)
    doubt = (not found) & (beyond | (matches != 0))
    return (payload >> shape.extra_bits) * found, doubt


@inline
def _search(pages: Pages, key: int) -> int:
    shape, page, line, rest = _locate(pages, key)
    matches = _matches(pages.data, line, shape, rest >> shape.extra_bits)
    while matches:
        stored, colour = _slot(pages.data, line, shape, trailing_zeros(matches))
        if stored == rest:
            return colour
        matches &= matches - 1
    pointer = _bits(pages.data, line, 0, 16)
    while pointer:
        stored, colour, last = _listed(pages.data, _listed_at(page, shape, pointer), shape)
        if stored >= rest or last:
            return colour * (stored == rest)
        pointer += 1
    return 0


@inline
def _read_lines(pages: Pages, keys: I64, places: I64) -> None:
    """Brings the keys' lines into the cache, in a loop so short that many misses overlap."""
    for i in range(keys.size):
        places[i] = _locate(pages, keys[i])[2]
    for i in range(keys.size):
        places[i] = pages.data[np.uint64(places[i])]


@kernel
def _look_up(pages: Pages, keys: I64, colours: I64, doubts: I64, vast: bool) -> None:
    for first in range(0, keys.size, _BLOCK):
        count = 0
        if vast:
            _read_lines(pages, keys[first : first + _BLOCK], doubts)
        for i in range(np.uint64(first), np.uint64(min(first + _BLOCK, keys.size))):
            if not vast:
                later = min(i + np.uint64(_AHEAD), np.uint64(keys.size - 1))
                prefetch(pages.data, _locate(pages, keys[later])[2])
            colours[i], doubt = _glance(pages, keys[i])
            doubts[np.uint64(count)] = i
            count += doubt
        for j in doubts[:count]:
            colours[np.uint64(j)] = _search(pages, keys[np.uint64(j)])


def look_up(pages: Pages, keys: I64, colours: I64) -> None:
    """Sets the colour of each key, or 0."""
    doubts, vast = np.empty(_BLOCK, np.int64), pages.data.size > VAST_BYTES
    if not pages.sieve.words.size:
        _look_up(pages, keys, colours, doubts, vast)
        return
    passed, places = pages.sieve.sift(keys)
    found = np.empty_like(passed)
    _look_up(pages, passed, found, doubts, vast)
    colours[: keys.size] = 0
    colours[places] = found
