"""Machine operations that Numba does not expose, in portable LLVM. Callable from kernels only.

Indices count elements of a contiguous one-dimensional array. With NUMBA_BOUNDSCHECK=1 every
access is checked, like Numba's own.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from llvmlite import ir

from taxobayes.core.kernels import intrinsic

if TYPE_CHECKING:
    from taxobayes.core.emitter import Emitter

_I8, _I32, _I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)
_BYTES = _I8.as_pointer()
_FALSE = ir.IntType(1)(0)


@intrinsic("void")
def prefetch(to: Emitter, array: Any, index: Any) -> None:
    """Starts loading an element into the cache. Any index is safe."""
    read, keep, data = _I32(0), _I32(3), _I32(1)
    to.call("llvm.prefetch.p0", ir.VoidType(), to.address(array, index), read, keep, data)


@intrinsic("uint64")
def load64(to: Emitter, array: Any, index: Any) -> Any:
    """The eight bytes from an element on, little-endian."""
    return to.load(array, index, _I64, 8)


@intrinsic("void")
def store64(to: Emitter, array: Any, index: Any, value: Any) -> None:
    """Overwrites the eight bytes from an element on."""
    to.store(array, index, value, 8)


@intrinsic("void")
def raise_to(to: Emitter, array: Any, index: Any, value: Any) -> None:
    """Raises a byte to at least `value`, atomically."""
    address = to.address(array, index, _I64(1))
    to.builder.atomic_rmw("umax", address, to.builder.trunc(value, _I8), "monotonic")


@intrinsic("void")
def copy_bytes(to: Emitter, target: Any, at: Any, source: Any, start: Any, size: Any) -> None:
    """Copies `size` bytes from source[start] on to target[at] on. They must not overlap."""
    ends = to.address(target, at, size), to.address(source, start, size)
    to.call("llvm.memcpy.p0.p0.i64", ir.VoidType(), *ends, size, _FALSE)


@intrinsic("int64")
def find_byte(to: Emitter, text: Any, value: Any, start: Any, end: Any) -> Any:
    """The index of the first `value` in text[start:end], or `end`. Needs start <= end."""
    builder = to.builder
    size = builder.sub(end, start)
    first = to.address(text, start, size)
    found = builder.ptrtoint(
        to.call("memchr", _BYTES, first, builder.trunc(value, _I32), size), _I64
    )
    at = builder.add(start, builder.sub(found, builder.ptrtoint(first, _I64)))
    return builder.select(builder.icmp_unsigned("==", found, _I64(0)), end, at)


@intrinsic("uint64")
def equal_mask(to: Emitter, array: Any, index: Any, value: Any) -> Any:
    """Bit i says whether array[index + i] == value, for 64 integers."""
    return to.equal_lanes(array, index, value, 64, array.data.type.pointee)


@intrinsic("int64")
def equal_mask32(to: Emitter, array: Any, index: Any, value: Any) -> Any:
    """Bit i says whether array[index + i] == value, for 32 integers."""
    return to.equal_lanes(array, index, value, 32, array.data.type.pointee)


@intrinsic("uint64")
def equal_tags(to: Emitter, text: Any, index: Any, value: Any) -> Any:
    """Bit i says whether the i-th of 16 uint16s from text[index] on == value."""
    return to.equal_lanes(text, index, value, 16, ir.IntType(16))


@intrinsic("int64")
def count_ones(to: Emitter, word: Any) -> Any:
    return to.builder.ctpop(word)


@intrinsic("int64")
def trailing_zeros(to: Emitter, word: Any) -> Any:
    """The index of the lowest set bit; 64 for zero."""
    return to.builder.cttz(word, _FALSE)


@intrinsic("int64")
def leading_zeros(to: Emitter, word: Any) -> Any:
    """64 less the bit length."""
    return to.builder.ctlz(word, _FALSE)


@intrinsic("uint64")
def swap_bytes(to: Emitter, word: Any) -> Any:
    return to.builder.bswap(word)
