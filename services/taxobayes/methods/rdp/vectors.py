"""Intrinsics that work on rows of LANES numbers at once. A list of rows holds where each starts."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from llvmlite import ir

from taxobayes.core.kernels import intrinsic

if TYPE_CHECKING:
    from taxobayes.core.emitter import Emitter

LANES = 32
WIDE_LANES = 64  # bytes that fill a cache line
GAP_SHIFT = 56  # a cell's last byte

_I8, _I16, _I32, _I64 = map(ir.IntType, (8, 16, 32, 64))
_BYTES, _NUMBERS = ir.VectorType(_I8, LANES), ir.VectorType(_I32, LANES)
_ADD_BYTES = f"llvm.uadd.sat.v{LANES}i8"
# A lane reads the copy of a cell that is nearest to it, which makes for the cheapest shuffle.
_GAPS = _NUMBERS([lane // 8 * 8 + GAP_SHIFT // 8 for lane in range(LANES)])
_BYTE_OF_LANE = _NUMBERS([lane // 8 * 9 for lane in range(LANES)])
_BIT_OF_LANE = _BYTES([1 << lane % 8 for lane in range(LANES)])
_ROWS_A_STEP = 256  # bytes that add up within 16 bits


def _mask(to: Emitter, test: str, row: Any, value: Any) -> Any:
    spread = to.spread(to.builder.trunc(value, row.type.element), LANES)
    bits = to.builder.bitcast(to.builder.icmp_unsigned(test, row, spread), ir.IntType(LANES))
    return to.builder.zext(bits, _I64)


@intrinsic("int64")
def at_most(to: Emitter, numbers: Any, at: Any, value: Any) -> Any:
    """Bit i says whether numbers[at + i] <= value. All are uint32s."""
    return _mask(to, "<=", to.load(numbers, at, _NUMBERS, 4 * LANES), value)


@intrinsic("int64")
def sharing_bits(to: Emitter, numbers: Any, at: Any, bits: Any) -> Any:
    """Bit i says whether the uint32 numbers[at + i] has any of some bits."""
    row = to.load(numbers, at, _NUMBERS, 4 * LANES)
    row = to.builder.and_(row, to.spread(to.builder.trunc(bits, _I32), LANES))
    return _mask(to, "!=", row, _I64(0))


@intrinsic("void")
def expand_cells(to: Emitter, out: Any, cells: Any, rows: Any, scale: Any, more: Any) -> None:
    """Fills a row of bytes for the cell at each cells[row * scale], where `cells` are bytes too.

    A lane is 0 if the cell has its bit, and otherwise the cell's gap + more[lane], up to 255.
    """
    builder, added = to.builder, to.load(more, _I64(0), _BYTES, LANES)
    with to.loop(rows.nitems) as loop:
        cell = to.load(cells, builder.mul(to.load(rows, loop.index, _I64, 8), scale), _I64, 8)
        copies = builder.bitcast(to.spread(cell, LANES // 8), _BYTES)
        gaps, bits = (builder.shuffle_vector(copies, copies, it) for it in (_GAPS, _BYTE_OF_LANE))
        held = builder.icmp_unsigned("!=", builder.and_(bits, _BIT_OF_LANE), _BYTES(None))
        row = to.call(_ADD_BYTES, _BYTES, gaps, added)
        row = builder.select(held, _BYTES(None), row)
        to.store(out, builder.mul(loop.index, _I64(LANES)), row, LANES)


@intrinsic("int64")
def small_sums(to: Emitter, table: Any, rows: Any, value: Any) -> Any:
    """Bit i says whether lane i of some rows of bytes adds up to at most `value`, below 255."""
    builder, sums = to.builder, to.variable(_BYTES(None))
    with to.loop(rows.nitems) as loop:
        row = to.load(table, to.load(rows, loop.index, _I64, 8), _BYTES, LANES)
        builder.store(to.call(_ADD_BYTES, _BYTES, builder.load(sums), row), sums)
    return _mask(to, "<=", builder.load(sums), value)


def _add(to: Emitter, out: Any, at: Any, table: Any, rows: Any, lanes: int) -> None:
    """Two bytes are added as one uint16, and the odd ones alone. The even sums follow from that."""
    builder, pairs, whole = to.builder, ir.VectorType(_I16, lanes // 2), ir.VectorType(_I32, lanes)
    order = whole([lane // 2 + lane % 2 * pairs.count for lane in range(lanes)])
    sums, eight, step = to.variable(whole(None)), pairs([8] * pairs.count), _I64(_ROWS_A_STEP)
    with to.loop(builder.udiv(builder.add(rows.nitems, _I64(_ROWS_A_STEP - 1)), step)) as steps:
        first = builder.mul(steps.index, step)
        both, odd = to.variable(pairs(None)), to.variable(pairs(None))
        with to.loop(to.call("llvm.smin.i64", _I64, builder.sub(rows.nitems, first), step)) as loop:
            start = to.load(rows, builder.add(first, loop.index), _I64, 8)
            row = to.load(table, start, pairs, lanes)
            builder.store(builder.add(builder.load(both), row), both)
            builder.store(builder.add(builder.load(odd), builder.lshr(row, eight)), odd)
        even = builder.sub(builder.load(both), builder.shl(builder.load(odd), eight))
        more = builder.zext(builder.shuffle_vector(even, builder.load(odd), order), whole)
        builder.store(builder.add(builder.load(sums), more), sums)
    to.store(out, at, builder.load(sums), 4 * lanes)


@intrinsic("void")
def add_rows(to: Emitter, out: Any, at: Any, table: Any, rows: Any) -> None:
    """Adds up some rows of bytes, as uint32s that wrap, from out[at] on."""
    _add(to, out, at, table, rows, LANES)


@intrinsic("void")
def add_wide_rows(to: Emitter, out: Any, at: Any, table: Any, rows: Any) -> None:
    """The same for rows of WIDE_LANES bytes."""
    _add(to, out, at, table, rows, WIDE_LANES)
