"""Names for the array types that kernels exchange, and ragged-array helpers."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]
Bools: TypeAlias = NDArray[np.bool_]
U8: TypeAlias = NDArray[np.uint8]
U16: TypeAlias = NDArray[np.uint16]
U32: TypeAlias = NDArray[np.uint32]
U64: TypeAlias = NDArray[np.uint64]
I32: TypeAlias = NDArray[np.int32]
I64: TypeAlias = NDArray[np.int64]
F32: TypeAlias = NDArray[np.float32]
F64: TypeAlias = NDArray[np.float64]


def starts_of(lengths: ArrayLike) -> I64:
    """The n + 1 offsets of n items laid end to end."""
    counts = np.asarray(lengths, np.int64)
    starts = np.zeros(counts.size + 1, np.int64)
    np.cumsum(counts, out=starts[1:])
    return starts


def end_to_end(items: Sequence[bytes]) -> tuple[U8, I64]:
    """Byte strings as one array and their offsets."""
    return np.frombuffer(bytearray().join(items), np.uint8), starts_of(list(map(len, items)))


def owners_of(starts: I64) -> I64:
    """For each entry of a ragged array, the item that it belongs to."""
    return np.repeat(np.arange(starts.size - 1), np.diff(starts))


def grown(array: Array, size: int) -> Array:
    """A longer copy, whose new elements are not set."""
    longer = np.empty(size, array.dtype)
    longer[: array.size] = array
    return longer
