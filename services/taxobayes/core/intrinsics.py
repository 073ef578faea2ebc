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
LANES = 32  # the width of a row, for the intrinsics that work on rows
_ADD_BYTES = f"llvm.uadd.sat.v{LANES}i8"
# For each byte, the place of each set bit among the set bits; negative for the others.
_PLACES = bytes(
    (byte % (1 << bit)).bit_count() if byte >> bit & 1 else 0x80
    for byte in range(256)
    for bit in range(8)
)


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


@intrinsic("float32")
def add_rows(to: Emitter, out: Any, at: Any, table: Any, rows: Any, stride: Any) -> Any:
    """Adds up, in order, the LANES float32s from table[row * stride] on for each int64 row.

    Stores the sums from out[at] on, and returns the largest. No sum may be NaN.
    """
    builder, vector = to.builder, ir.VectorType(ir.FloatType(), LANES)
    sums = to.variable(vector(None))
    with to.loop(rows.nitems) as loop:
        first = builder.mul(to.load(rows, loop.index, _I64, 8), stride)
        row = to.load(table, first, vector, 4 * LANES)
        builder.store(builder.fadd(builder.load(sums), row), sums)
    to.store(out, at, builder.load(sums), 4 * LANES)
    largest = to.call(f"llvm.vector.reduce.fmax.v{LANES}f32", vector.element, builder.load(sums))
    largest.fastmath.add("nnan")
    return largest


@intrinsic("void")
def expand_row(
    to: Emitter, out: Any, packed: Any, start: Any, mask: Any, base: Any, less: Any
) -> None:
    """Fills LANES float32s. Those whose bit is set in `mask` are taken in turn from packed[start]
    on, and the others are base - less[lane]. Eight more elements of `packed` must be readable."""
    builder, floats, ints = to.builder, ir.VectorType(ir.FloatType(), 8), ir.VectorType(_I32, 8)
    table = builder.bitcast(to.context.insert_const_bytes(builder.module, _PLACES), _BYTES)
    base = to.spread(base, 8)
    for first in range(0, LANES, 8):
        byte = builder.and_(builder.lshr(mask, _I64(first)), _I64(255))
        address = builder.gep(table, [builder.mul(byte, _I64(8))])
        address = builder.bitcast(address, ir.VectorType(_I8, 8).as_pointer())
        places = builder.sext(builder.load(address, align=1), ints)
        within = builder.and_(places, ints([7] * 8))
        loaded, row = to.load(packed, start, floats, 32), floats(None)
        for lane in map(_I32, range(8)):  # LLVM makes one permutation of these
            value = builder.extract_element(loaded, builder.extract_element(within, lane))
            row = builder.insert_element(row, value, lane)
        others = builder.fsub(base, to.load(less, _I64(first), floats, 32))
        row = builder.select(builder.icmp_signed("<", places, ints(None)), others, row)
        to.store(out, _I64(first), row, 32)
        start = builder.add(start, builder.ctpop(byte))


@intrinsic("void")
def mask_row(to: Emitter, out: Any, at: Any, mask: Any, base: Any, more: Any) -> None:
    """Fills LANES bytes: 0 where `mask` has a bit, and otherwise base + more[lane], up to 255."""
    builder, vector = to.builder, ir.VectorType(_I8, LANES)
    base = to.spread(builder.trunc(base, _I8), LANES)
    row = to.call(_ADD_BYTES, vector, base, to.load(more, _I64(0), vector, LANES))
    bits = builder.trunc(mask, ir.IntType(LANES))
    lanes = builder.bitcast(bits, ir.VectorType(ir.IntType(1), LANES))
    to.store(out, at, builder.select(lanes, vector(None), row), LANES)


@intrinsic("int64")
def least_sum(to: Emitter, table: Any, rows: Any) -> Any:
    """Adds up, to at most 255, the LANES bytes of each int64 row, and gives the least sum."""
    builder, vector = to.builder, ir.VectorType(_I8, LANES)
    sums = to.variable(vector(None))
    with to.loop(rows.nitems) as loop:
        first = builder.mul(to.load(rows, loop.index, _I64, 8), _I64(LANES))
        row = to.load(table, first, vector, LANES)
        builder.store(to.call(_ADD_BYTES, vector, builder.load(sums), row), sums)
    least = to.call(f"llvm.vector.reduce.umin.v{LANES}i8", _I8, builder.load(sums))
    return builder.zext(least, _I64)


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
