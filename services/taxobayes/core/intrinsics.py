"""Machine operations that Numba does not expose, in portable LLVM. Callable from kernels only.

Indices count elements of a contiguous one-dimensional array. With NUMBA_BOUNDSCHECK=1 every
access is checked, like Numba's own.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.extending import intrinsic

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


class _Emitter:
    """The code generator's state while one intrinsic is written out."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.builder = context, builder

    def address(self, array: Any, index: Any, size: Any = None) -> Any:
        """The address of an element, from which `size` bytes will be touched."""
        builder = self.builder
        if config.BOUNDSCHECK and size is not None:
            with builder.if_then(builder.icmp_signed("!=", size, _I64(0))):
                first, limit = (builder.mul(n, array.itemsize) for n in (index, array.nitems))
                for byte in (first, builder.add(first, builder.sub(size, _I64(1)))):
                    cgutils.do_boundscheck(self.context, builder, byte, limit)
        return builder.bitcast(builder.gep(array.data, [index]), _BYTES)

    def load(self, array: Any, index: Any, kind: Any, size: int) -> Any:
        address = self.address(array, index, _I64(size))
        return self.builder.load(self.builder.bitcast(address, kind.as_pointer()), align=1)

    def call(self, name: str, returns: Any, *arguments: Any) -> Any:
        kind = ir.FunctionType(returns, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, kind, name)
        return self.builder.call(function, arguments)

    def equal_lanes(self, array: Any, index: Any, value: Any, lanes: int, element: Any) -> Any:
        builder = self.builder
        vector = ir.VectorType(element, lanes)
        first = builder.insert_element(vector(None), builder.trunc(value, element), _I32(0))
        spread = builder.shuffle_vector(first, first, ir.VectorType(_I32, lanes)(None))
        loaded = self.load(array, index, vector, lanes * element.width // 8)
        equal = builder.bitcast(builder.icmp_unsigned("==", loaded, spread), ir.IntType(lanes))
        return builder.zext(equal, _I64)


def _emitting(returns: Any, emit: Callable[..., Any], *kinds: Any) -> tuple[Any, Any] | None:
    """The signature and generator of an intrinsic that takes arrays, int64s and float32s."""
    arrays = [kind for kind in kinds if isinstance(kind, types.Array)]
    if any(array.ndim != 1 or array.layout != "C" for array in arrays):
        return None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arguments = [
            context.make_array(kind)(context, builder, value)
            if isinstance(kind, types.Array)
            else context.cast(builder, value, kind, kind if kind == types.float32 else types.int64)
            for kind, value in zip(signature.args, values, strict=True)
        ]
        result = emit(_Emitter(context, builder), *arguments)
        return context.get_dummy_value() if returns is types.void else result

    return returns(*kinds), generate


def _intrinsic(function: Callable[..., Any]) -> Callable[..., Any]:
    return intrinsic(function)  # type: ignore[no-any-return]


@_intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Starts loading an element into the cache. Any index is safe."""

    def emit(out: _Emitter, array: Any, index: Any) -> None:
        read, keep, data = _I32(0), _I32(3), _I32(1)
        out.call("llvm.prefetch.p0", ir.VoidType(), out.address(array, index), read, keep, data)

    return _emitting(types.void, emit, array, index)


@_intrinsic
def load64(_: Any, array: Any, index: Any) -> Any:
    """The eight bytes from an element on, as a little-endian uint64."""
    return _emitting(types.uint64, lambda out, a, i: out.load(a, i, _I64, 8), array, index)


@_intrinsic
def store64(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Overwrites the eight bytes from an element on."""

    def emit(out: _Emitter, array: Any, index: Any, value: Any) -> None:
        address = out.builder.bitcast(out.address(array, index, _I64(8)), _I64.as_pointer())
        out.builder.store(value, address, align=1)

    return _emitting(types.void, emit, array, index, value)


@_intrinsic
def raise_to(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Raises a byte to at least `value`, atomically."""

    def emit(out: _Emitter, array: Any, index: Any, value: Any) -> None:
        address = out.address(array, index, _I64(1))
        out.builder.atomic_rmw("umax", address, out.builder.trunc(value, _I8), "monotonic")

    return _emitting(types.void, emit, array, index, value)


@_intrinsic
def copy_bytes(_: Any, target: Any, to: Any, source: Any, start: Any, size: Any) -> Any:
    """Copies `size` bytes from source[start] on to target[to] on. They must not overlap."""

    def emit(out: _Emitter, target: Any, to: Any, source: Any, start: Any, size: Any) -> None:
        ends = out.address(target, to, size), out.address(source, start, size)
        out.call("llvm.memcpy.p0.p0.i64", ir.VoidType(), *ends, size, _FALSE)

    return _emitting(types.void, emit, target, to, source, start, size)


@_intrinsic
def find_byte(_: Any, text: Any, value: Any, start: Any, end: Any) -> Any:
    """The index of the first `value` in text[start:end], or `end`. Needs start <= end."""

    def emit(out: _Emitter, text: Any, value: Any, start: Any, end: Any) -> Any:
        builder = out.builder
        size = builder.sub(end, start)
        first = out.address(text, start, size)
        found = out.call("memchr", _BYTES, first, builder.trunc(value, _I32), size)
        offset = builder.sub(builder.ptrtoint(found, _I64), builder.ptrtoint(first, _I64))
        return builder.select(cgutils.is_null(builder, found), end, builder.add(start, offset))

    return _emitting(types.int64, emit, text, value, start, end)


@_intrinsic
def equal_mask(_: Any, array: Any, index: Any, value: Any) -> Any:
    """A uint64 whose bit i says whether array[index + i] == value, for 64 integers."""

    def emit(out: _Emitter, array: Any, index: Any, value: Any) -> Any:
        return out.equal_lanes(array, index, value, 64, array.data.type.pointee)

    return _emitting(types.uint64, emit, array, index, value)


@_intrinsic
def equal_mask32(_: Any, array: Any, index: Any, value: Any) -> Any:
    """An int64 whose bit i says whether array[index + i] == value, for 32 integers."""

    def emit(out: _Emitter, array: Any, index: Any, value: Any) -> Any:
        return out.equal_lanes(array, index, value, 32, array.data.type.pointee)

    return _emitting(types.int64, emit, array, index, value)


@_intrinsic
def equal_tags(_: Any, text: Any, index: Any, value: Any) -> Any:
    """A uint64 whose bit i says whether the i-th of 16 uint16s from text[index] on == value."""

    def emit(out: _Emitter, text: Any, index: Any, value: Any) -> Any:
        return out.equal_lanes(text, index, value, 16, ir.IntType(16))

    return _emitting(types.uint64, emit, text, index, value)


@_intrinsic
def add_rows(_: Any, out: Any, at: Any, table: Any, rows: Any, stride: Any) -> Any:
    """Adds up, in order, the LANES float32s from table[row * stride] on for each int64 row.

    Stores the sums from out[at] on, and returns the largest. No sum may be NaN.
    """

    def emit(emitter: _Emitter, out: Any, at: Any, table: Any, rows: Any, stride: Any) -> Any:
        builder, vector = emitter.builder, ir.VectorType(ir.FloatType(), LANES)
        sums = cgutils.alloca_once_value(builder, vector(None))
        with cgutils.for_range(builder, rows.nitems) as loop:
            first = builder.mul(emitter.load(rows, loop.index, _I64, 8), stride)
            row = emitter.load(table, first, vector, 4 * LANES)
            builder.store(builder.fadd(builder.load(sums), row), sums)
        address = builder.bitcast(emitter.address(out, at, _I64(4 * LANES)), vector.as_pointer())
        builder.store(builder.load(sums), address, align=1)
        name = f"llvm.vector.reduce.fmax.v{LANES}f32"
        largest = emitter.call(name, vector.element, builder.load(sums))
        largest.fastmath.add("nnan")
        return largest

    return _emitting(types.float32, emit, out, at, table, rows, stride)


@_intrinsic
def expand_row(_: Any, out: Any, packed: Any, start: Any, mask: Any, base: Any, less: Any) -> Any:
    """Fills LANES float32s. Those whose bit is set in `mask` are taken in turn from packed[start]
    on, and the others are base - less[lane]. Eight more elements of `packed` must be readable."""

    def emit(
        to: _Emitter, out: Any, packed: Any, start: Any, mask: Any, base: Any, less: Any
    ) -> None:
        builder, floats, ints = to.builder, ir.VectorType(ir.FloatType(), 8), ir.VectorType(_I32, 8)
        table = builder.bitcast(to.context.insert_const_bytes(builder.module, _PLACES), _BYTES)
        base = builder.insert_element(floats(None), base, _I32(0))
        base = builder.shuffle_vector(base, base, ints(None))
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
            address = builder.bitcast(to.address(out, _I64(first), _I64(32)), floats.as_pointer())
            builder.store(row, address, align=1)
            start = builder.add(start, builder.ctpop(byte))

    return _emitting(types.void, emit, out, packed, start, mask, base, less)


@_intrinsic
def mask_row(_: Any, out: Any, at: Any, mask: Any, base: Any, more: Any) -> Any:
    """Fills LANES bytes: 0 where `mask` has a bit, and otherwise base + more[lane], up to 255."""

    def emit(to: _Emitter, out: Any, at: Any, mask: Any, base: Any, more: Any) -> None:
        builder, vector = to.builder, ir.VectorType(_I8, LANES)
        base = builder.insert_element(vector(None), builder.trunc(base, _I8), _I32(0))
        base = builder.shuffle_vector(base, base, ir.VectorType(_I32, LANES)(None))
        row = to.call(_ADD_BYTES, vector, base, to.load(more, _I64(0), vector, LANES))
        bits = builder.trunc(mask, ir.IntType(LANES))
        row = builder.select(
            builder.bitcast(bits, ir.VectorType(ir.IntType(1), LANES)), vector(None), row
        )
        address = builder.bitcast(to.address(out, at, _I64(LANES)), vector.as_pointer())
        builder.store(row, address, align=1)

    return _emitting(types.void, emit, out, at, mask, base, more)


@_intrinsic
def least_sum(_: Any, table: Any, rows: Any) -> Any:
    """Adds up, to at most 255, the LANES bytes of each int64 row, and gives the least sum."""

    def emit(to: _Emitter, table: Any, rows: Any) -> Any:
        builder, vector = to.builder, ir.VectorType(_I8, LANES)
        sums = cgutils.alloca_once_value(builder, vector(None))
        with cgutils.for_range(builder, rows.nitems) as loop:
            first = builder.mul(to.load(rows, loop.index, _I64, 8), _I64(LANES))
            row = to.load(table, first, vector, LANES)
            builder.store(to.call(_ADD_BYTES, vector, builder.load(sums), row), sums)
        least = to.call(f"llvm.vector.reduce.umin.v{LANES}i8", _I8, builder.load(sums))
        return builder.zext(least, _I64)

    return _emitting(types.int64, emit, table, rows)


@_intrinsic
def count_ones(_: Any, word: Any) -> Any:
    return _emitting(types.int64, lambda out, word: out.builder.ctpop(word), word)


@_intrinsic
def trailing_zeros(_: Any, word: Any) -> Any:
    """The index of the lowest set bit; 64 for zero."""
    return _emitting(types.int64, lambda out, word: out.builder.cttz(word, _FALSE), word)


@_intrinsic
def leading_zeros(_: Any, word: Any) -> Any:
    """64 less the bit length."""
    return _emitting(types.int64, lambda out, word: out.builder.ctlz(word, _FALSE), word)


@_intrinsic
def swap_bytes(_: Any, word: Any) -> Any:
    return _emitting(types.uint64, lambda out, word: out.builder.bswap(word), word)
