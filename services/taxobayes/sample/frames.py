"""Named arrays as checksummed frames of bytes, with integers as narrow as their values allow.

A frame is its payload's size and CRC-32, and then the payload: a line of JSON that lists each
array's name, type, stored type and size, and then the arrays, little-endian.
"""

import json
import struct
from collections.abc import Mapping

import numpy as np
from isal.isal_zlib import crc32

from taxobayes.core.arrays import Array, starts_of

_HEADER = struct.Struct("<QI")
_OFFSETS = "starts"  # an array whose name ends so is stored as its differences
_LONGEST_LISTING = 1 << 13


class DamagedFrameError(ValueError):
    """Bytes that are not a whole frame."""


def _narrowed(array: Array) -> Array:
    if array.dtype.kind != "i":
        return array
    # A signed type that holds -n - 1 also holds n.
    return array.astype(np.min_scalar_type(min(array.min(initial=0), ~array.max(initial=0))))


def to_frame(arrays: Mapping[str, Array]) -> bytes:
    stored = [
        _narrowed(np.diff(array) if name.endswith(_OFFSETS) else array)
        for name, array in arrays.items()
    ]
    listing = [
        (name, array.dtype.str, kept.dtype.str, kept.size)
        for (name, array), kept in zip(arrays.items(), stored, strict=True)
    ]
    parts = [f"{json.dumps(listing)}\n".encode(), *(kept.tobytes() for kept in stored)]
    checksum = 0
    for part in parts:
        checksum = crc32(part, checksum)
    return b"".join([_HEADER.pack(sum(map(len, parts)), checksum), *parts])


def from_frame(frame: bytes) -> dict[str, Array]:
    payload = memoryview(frame)[_HEADER.size :]
    if frame[: _HEADER.size] != _HEADER.pack(len(payload), crc32(payload)):
        raise DamagedFrameError("its checksum is wrong")
    line = bytes(payload[:_LONGEST_LISTING]).partition(b"\n")[0]
    arrays, at = {}, len(line) + 1
    for name, kind, stored, size in json.loads(line):
        kept = np.frombuffer(payload, stored, size, at)
        arrays[name] = starts_of(kept) if name.endswith(_OFFSETS) else kept.astype(kind)
        at += kept.nbytes
    return arrays
