"""The table from keys to colours. It stores keys exactly, in about five bytes with their colour.

A key's leading bits pick a page, and the next bits a bucket; only the rest are stored. A page is a
directory of 32-bit entry numbers, one for each bucket and one more, and then the buckets. A bucket
of n keys is n 16-bit tags (the keys' last bits) and then n payloads (colour, then remaining bits).
"""

from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import I64, U8
from taxobayes.core.intrinsics import equal_tags, load64, prefetch, trailing_zeros
from taxobayes.core.kernels import inline, kernel
from taxobayes.database.segment import PADDING, Segment

_BUCKET_KEYS = 9  # at most, on average; one vector compares 16 tags
_AHEAD = 24  # keys between the stages of a look-up, to cover the latency of memory


class Shape(NamedTuple):
    """The layout of one page."""

    bucket_bits: int
    stored_bits: int  # of each key
    payload_bytes: int


class Pages(NamedTuple):
    data: U8
    rows: I64  # a `_Row` for each page
    inner_bits: int  # the bits of a key after its page number


class _Row(NamedTuple):
    directory: int  # where it starts in the data
    buckets: int
    stored_bits: int
    payload_bytes: int


@inline
def _put(data: U8, at: int, size: int, value: int) -> None:
    for i in range(size):
        data[at + i] = value >> 8 * i


@inline
def _get(data: U8, at: int, size: int) -> int:
    return np.int64(load64(data, at)) & ((1 << 8 * size) - 1)  # type: ignore[return-value]


@kernel
def _encode(keys: I64, colours: I64, shape: Shape, data: U8) -> None:
    bucket_bits, stored, payload = shape
    end = 0
    _put(data, 0, 4, 0)
    for bucket in range(1 << bucket_bits):
        first = end
        while end < keys.size and keys[end] >> stored == bucket:
            end += 1
        _put(data, 4 * bucket + 4, 4, end)
        tags = (4 << bucket_bits) + 4 + first * (2 + payload)
        for i in range(end - first):
            rest = keys[first + i] & ((1 << stored) - 1)
            _put(data, tags + 2 * i, 2, rest)
            value = colours[first + i] << max(stored - 16, 0) | rest >> 16
            _put(data, tags + 2 * (end - first) + i * payload, payload, value)


def encode_page(keys: I64, colours: I64, inner_bits: int) -> tuple[U8, Shape]:
    """`keys` are sorted, distinct and without their page number."""
    bucket_bits = min(inner_bits, (keys.size // _BUCKET_KEYS).bit_length())
    stored = inner_bits - bucket_bits
    payload_bits = max(stored - 16, 0) + int(colours.max(initial=0)).bit_length()
    shape = Shape(bucket_bits, stored, (payload_bits + 7) // 8)
    data = np.empty((4 << bucket_bits) + 4 + keys.size * (2 + shape.payload_bytes), np.uint8)
    _encode(keys, colours, shape, data)
    return data, shape


@kernel
def _decode(data: U8, shape: Shape, low: int, high: int, keys: I64, colours: I64) -> int:
    bucket_bits, stored, payload = shape
    extra, count = max(stored - 16, 0), 0
    for bucket in range(low >> stored, ((high - 1) >> stored) + 1):
        first = _get(data, 4 * bucket, 4)
        size = _get(data, 4 * bucket + 4, 4) - first
        tags = (4 << bucket_bits) + 4 + first * (2 + payload)
        for i in range(size):
            value = _get(data, tags + 2 * size + i * payload, payload)
            key = bucket << stored | (value & ((1 << extra) - 1)) << 16
            key |= _get(data, tags + 2 * i, 2)
            keys[count], colours[count] = key, value >> extra
            count += low <= key < high
    return count


def _padded(data: U8) -> U8:
    return np.lib.stride_tricks.as_strided(data, (data.size + PADDING,))


def decode_page(data: U8, shape: Shape, low: int, high: int) -> tuple[I64, I64]:
    """The keys from `low` up to `high`, without their page number, and their colours."""
    directory = data[: (4 << shape.bucket_bits) + 4].view(np.uint32)
    first, last = low >> shape.stored_bits, (high - 1) >> shape.stored_bits
    keys, colours = np.empty((2, directory[last + 1] - directory[first]), np.int64)
    count = _decode(_padded(data), shape, low, high, keys, colours)
    return keys[:count], colours[:count]


def shapes_of(segment: Segment) -> list[Shape]:
    return [Shape(*row) for row in segment.read("shapes").reshape(-1, len(Shape._fields)).tolist()]


def load_pages(segment: Segment, threads: int) -> Pages:
    """The footer that follows the last page leaves room for loads of whole vectors."""
    data, directory = segment.map("pages", threads)
    bucket_bits, stored, payload = np.array(shapes_of(segment)).T
    rows = np.column_stack([directory, directory + (4 << bucket_bits) + 4, stored, payload])
    return Pages(data, rows, segment.facts["inner_bits"])


@inline
def _row(pages: Pages, key: int) -> _Row:
    # The mask keeps a key from outside the index's range inside the table.
    page = (key >> pages.inner_bits) & (pages.rows.shape[0] - 1)
    row = pages.rows[np.uint64(page)]
    return _Row(row[0], row[1], row[2], row[3])


@inline
def _directory_entry(pages: Pages, key: int) -> int:
    row = _row(pages, key)
    inner = key & ((1 << pages.inner_bits) - 1)
    return row.directory + 4 * (inner >> row.stored_bits)


@inline
def _bucket(pages: Pages, key: int, entry: int) -> tuple[int, int, int]:
    """Where a bucket starts, how many keys it has, and their width."""
    row, both = _row(pages, key), np.int64(load64(pages.data, entry))
    first, width = both & 0xFFFFFFFF, 2 + row.payload_bytes
    return row.buckets + first * width, (both >> 32) - first, width  # type: ignore[return-value]


@inline
def _colour_at(pages: Pages, key: int, start: int, size: int, i: int) -> int:
    """The colour of a bucket's i-th key if its bits beyond the tag are those of `key`, or 0."""
    row = _row(pages, key)
    extra, payload = max(row.stored_bits - 16, 0), row.payload_bytes
    value = _get(pages.data, start + 2 * size + i * payload, payload)
    return (value >> extra) * ((value ^ key >> 16) & ((1 << extra) - 1) == 0)


@inline
def _find(pages: Pages, key: int, start: int, size: int) -> int:
    tag = key & ((1 << min(_row(pages, key).stored_bits, 16)) - 1)
    matches = np.int64(equal_tags(pages.data, start, tag)) & ((1 << size) - 1)
    if size <= 16 and not matches & (matches - 1):
        # No branch on whether the key is there: that is too hard to predict.
        found = matches != 0
        colour: int = _colour_at(pages, key, start, size, trailing_zeros(matches) * found) * found
        return colour
    start, size, _ = _bucket(pages, key, _directory_entry(pages, key))
    colour = 0
    for i in range(size):
        if _get(pages.data, start + 2 * i, 2) == tag:
            colour |= _colour_at(pages, key, start, size, i)
    return colour


@kernel
def look_up(pages: Pages, keys: I64, colours: I64) -> None:
    """The colour of each key, or 0. Until then, `colours` carries a key from stage to stage."""
    for i in range(keys.size + 2 * _AHEAD):
        if i < keys.size:
            colours[i] = _directory_entry(pages, keys[i])
            prefetch(pages.data, colours[i])
        j = np.uint64(i - _AHEAD)
        if j < np.uint64(keys.size):
            start, size, width = _bucket(pages, keys[j], colours[j])
            prefetch(pages.data, start)
            prefetch(pages.data, start + max(size * width, 31))
            colours[j] = start << 5 | min(size, 17)
        j = np.uint64(i - 2 * _AHEAD)
        if j < np.uint64(keys.size):
            colours[j] = _find(pages, keys[j], colours[j] >> 5, colours[j] & 31)
