"""What the intrinsics write their LLVM code with, and how Numba is told of them."""

import functools
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, config

from taxobayes.core.kernels import Intrinsic

_I32, _I64 = ir.IntType(32), ir.IntType(64)
_BYTES = ir.IntType(8).as_pointer()


class Emitter:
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

    def store(self, array: Any, index: Any, value: Any, size: int) -> None:
        address = self.address(array, index, _I64(size))
        self.builder.store(value, self.builder.bitcast(address, value.type.as_pointer()), align=1)

    def spread(self, value: Any, lanes: int) -> Any:
        first = self.builder.insert_element(ir.VectorType(value.type, lanes)(None), value, _I32(0))
        return self.builder.shuffle_vector(first, first, ir.VectorType(_I32, lanes)(None))

    def variable(self, value: Any) -> Any:
        return cgutils.alloca_once_value(self.builder, value)

    def loop(self, count: Any) -> Any:
        """A context for the body of a loop, whose `index` counts from 0."""
        return cgutils.for_range(self.builder, count)

    def call(self, name: str, returns: Any, *arguments: Any) -> Any:
        kind = ir.FunctionType(returns, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, kind, name)
        return self.builder.call(function, arguments)

    def equal_lanes(self, array: Any, index: Any, value: Any, lanes: int, element: Any) -> Any:
        builder = self.builder
        vector = ir.VectorType(element, lanes)
        spread = self.spread(builder.trunc(value, element), lanes)
        loaded = self.load(array, index, vector, lanes * element.width // 8)
        equal = builder.bitcast(builder.icmp_unsigned("==", loaded, spread), ir.IntType(lanes))
        return builder.zext(equal, _I64)


def as_numba_intrinsic(ours: Intrinsic) -> Any:
    """It takes contiguous one-dimensional arrays, float32s, and other numbers as int64s."""
    returns = getattr(types, ours.returns)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arguments = [
            context.make_array(kind)(context, builder, value)
            if isinstance(kind, types.Array)
            else context.cast(builder, value, kind, kind if kind == types.float32 else types.int64)
            for kind, value in zip(signature.args, values, strict=True)
        ]
        result = ours.emit(Emitter(context, builder), *arguments)
        return context.get_dummy_value() if returns is types.void else result

    @functools.wraps(ours.emit)
    def typed(_: Any, *kinds: Any) -> tuple[Any, Any] | None:
        arrays = (kind for kind in kinds if isinstance(kind, types.Array))
        usable = all(array.ndim == 1 and array.layout == "C" for array in arrays)
        return (returns(*kinds), generate) if usable else None

    return extending.intrinsic(typed)
