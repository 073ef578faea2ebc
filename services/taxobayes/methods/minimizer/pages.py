"""How the table from keys to colours is laid out: exactly, and with a key in one cache line.

A key's leading bits pick a page. The rest, as a fraction of the page's range, times the page's
number of lines, gives a line and a remainder, and only the remainder is stored: its first 16 bits
as a *tag*, and any more in a *payload* with the colour. A line of 64 bytes holds a 16-bit pointer,
then its slots' payloads, bit by bit, and ends with their tags, which rise. The last keys of a line
that is too full go to a list after the lines, at the pointer, each with a bit that says if it is
the last. Free slots have the highest tag and colour 0.
"""

import math
from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import I64, U8
from taxobayes.core.intrinsics import load64, store64
from taxobayes.core.kernels import inline, kernel
from taxobayes.database.segment import PADDING, Segment

MOST_INNER_BITS = 43  # so that a key times a number of lines fits 63 bits
LINE = 64
_LOAD = 0.92  # keys for each slot; about one look-up in eight then goes on to the list


class Shape(NamedTuple):
    """The layout of one page."""

    lines: int
    slots: int  # in each line
    scale: int  # the bits of `lines` after the first; remainders are stored without as many
    extra_bits: int  # of a remainder, beyond its tag
    payload_bits: int


@inline
def _address(key: int, shape: Shape, inner_bits: int) -> tuple[int, int]:
    """A key's line and remainder."""
    mask = (1 << inner_bits) - 1
    product = (key & mask) * shape.lines
    return product >> inner_bits, (product & mask) >> shape.scale


@inline
def bits_at(data: U8, start: int, bit: int, count: int) -> int:
    word = np.int64(load64(data, start + (bit >> 3)))
    return (word >> (bit & 7)) & ((1 << count) - 1)  # type: ignore[return-value]


@inline
def _set_bits(data: U8, start: int, bit: int, value: int) -> None:
    at = start + (bit >> 3)
    store64(data, at, np.int64(load64(data, at)) | value << (bit & 7))


@inline
def _tag_at(line: int, shape: Shape, slot: int) -> int:
    return line + LINE - 2 * (shape.slots - slot)


@inline
def _slot(data: U8, line: int, shape: Shape, slot: int) -> tuple[int, int]:
    """The remainder and colour in a slot of the line that starts at byte `line`."""
    payload = bits_at(data, line, 16 + slot * shape.payload_bits, shape.payload_bits)
    at = np.uint64(_tag_at(line, shape, slot))
    tag = np.int64(data[at]) | np.int64(data[at + np.uint64(1)]) << 8
    extra = payload & ((1 << shape.extra_bits) - 1)
    return tag << shape.extra_bits | extra, payload >> shape.extra_bits  # type: ignore[return-value]


@inline
def item_size(payload_bits: int) -> int:
    """An item of the list is a tag, and then a payload with the last-item bit below it."""
    return 3 + (payload_bits >> 3)


@inline
def _listed_at(shape: Shape, pointer: int) -> int:
    return LINE * shape.lines + (pointer - 1) * item_size(shape.payload_bits)


@inline
def _listed(data: U8, at: int, shape: Shape) -> tuple[int, int, int]:
    """The remainder, colour and last-item bit of an item."""
    payload = bits_at(data, at, 17, shape.payload_bits)
    rest = bits_at(data, at, 0, 16) << shape.extra_bits | payload & ((1 << shape.extra_bits) - 1)
    return rest, payload >> shape.extra_bits, bits_at(data, at, 16, 1)


@kernel
def _encode(keys: I64, colours: I64, shape: Shape, inner_bits: int, data: U8) -> int:
    """Returns the page's size, or 0 if its list is too long for the pointers."""
    end, pointer = 0, 1
    for line in range(shape.lines):
        first, start = end, LINE * line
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
                at = _listed_at(shape, pointer)
                _set_bits(data, at, 16, payload << 1 | (first + slot == end - 1))
                pointer += 1
            data[at], data[at + 1] = tag, tag >> 8
        data[_tag_at(start, shape, end - first) : start + LINE] = 0xFF
    return _listed_at(shape, pointer)


def _shape_for(room: int, colour_bits: int, inner_bits: int) -> Shape:
    """The most slots to a line that fit."""
    for slots in range(16, 0, -1):
        lines = min(max(math.ceil(room / slots), 1), 1 << inner_bits)
        scale = lines.bit_length() - 1
        extra_bits = max(inner_bits - scale - 16, 0)
        if 16 + slots * (16 + extra_bits + colour_bits) <= 8 * LINE:
            break
    return Shape(lines, slots, scale, extra_bits, extra_bits + colour_bits)


def encode_page(keys: I64, colours: I64, inner_bits: int) -> tuple[U8, Shape]:
    """`keys` are sorted, distinct and without their page number. No colour is 0."""
    room, size = math.ceil(keys.size / _LOAD), 0
    while not size:
        shape = _shape_for(room, int(colours.max(initial=0)).bit_length(), inner_bits)
        data = np.zeros(LINE * shape.lines + 10 * keys.size + PADDING, np.uint8)
        size, room = _encode(keys, colours, shape, inner_bits, data), 2 * room
    return data[:size], shape


@kernel
def _decode(data: U8, shape: Shape, inner_bits: int, low: int, high: int, out: I64) -> int:
    """`out` has a row for keys and one for colours."""
    count = 0
    for line in range(
        low * shape.lines >> inner_bits, ((high - 1) * shape.lines >> inner_bits) + 1
    ):
        pointer = bits_at(data, LINE * line, 0, 16)
        slot, last = 0, int(pointer == 0)
        while slot < shape.slots or not last:
            if slot < shape.slots:
                rest, colour = _slot(data, LINE * line, shape, slot)
            else:
                at = _listed_at(shape, pointer + slot - shape.slots)
                rest, colour, last = _listed(data, at, shape)
            product = (line << inner_bits) + (rest << shape.scale)
            key = (product + shape.lines - 1) // shape.lines
            out[0, np.uint64(count)], out[1, np.uint64(count)] = key, colour
            count += (colour > 0) & (low <= key) & (key < high)
            slot += 1
    return count


def decode_page(data: U8, shape: Shape, inner_bits: int, low: int, high: int) -> tuple[I64, I64]:
    """The keys from `low` up to `high`, without their page number, and their colours."""
    lines = ((high - low) * shape.lines >> inner_bits) + 2
    out = np.empty((2, lines * shape.slots + (data.size - LINE * shape.lines) // 3 + 1), np.int64)
    padded = np.lib.stride_tricks.as_strided(data, (data.size + PADDING,))
    count = _decode(padded, shape, inner_bits, low, high, out)
    return out[0, :count], out[1, :count]


@inline
def search(data: U8, page: int, shape: Shape, inner_bits: int, key: int) -> int:
    """A key's colour, or 0, in the page that starts at byte `page`. `lookup` is the fast way."""
    line, rest = _address(key, shape, inner_bits)
    for slot in range(shape.slots):
        stored, colour = _slot(data, page + LINE * line, shape, slot)
        if stored == rest:
            return colour
    pointer = bits_at(data, page + LINE * line, 0, 16)
    while pointer:
        stored, colour, last = _listed(data, page + _listed_at(shape, pointer), shape)
        if stored >= rest or last:
            return colour * (stored == rest)
        pointer += 1
    return 0


def shapes_of(segment: Segment) -> list[Shape]:
    return [Shape(*row) for row in segment.read("shapes").reshape(-1, len(Shape._fields)).tolist()]
