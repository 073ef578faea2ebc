"""Compiles a kernel, with Numba, to an object file that `native` can call."""

import ctypes
import functools
import hashlib
from collections.abc import Iterator
from types import FunctionType
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.np.arrayobj import populate_array

from taxobayes.core.emitter import as_numba_intrinsic
from taxobayes.core.kernels import Intrinsic, Kernel
from taxobayes.core.native import CONTIGUOUS, WRITEABLE, Code, Kind, target_machine

_I32, _I64 = ir.IntType(32), ir.IntType(64)
_POINTER = ir.IntType(8).as_pointer()
# NumPy's PyArrayObject, after the header of every Python object: data, nd, dimensions, strides.
_ARRAY = ir.LiteralStructType([_POINTER, _I32, _I64.as_pointer(), _I64.as_pointer()])
_ENTRY = "entry"


@functools.cache
def _for_numba(ours: Kernel | Intrinsic) -> Any:
    """The same function, among globals in which its callees are Numba's objects too."""
    if isinstance(ours, Intrinsic):
        return as_numba_intrinsic(ours)
    function = ours.py_func
    scope = function.__globals__.copy()
    for name in function.__code__.co_names:
        if isinstance(scope.get(name), Kernel | Intrinsic):
            scope[name] = _for_numba(scope[name])
    return numba.njit(
        FunctionType(function.__code__, scope),
        error_model="numpy",
        forceinline=ours.inlined,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        _nrt=False,  # no allocation, and so no counting of references
    )


def _type_of(kind: Kind) -> Any:
    if not isinstance(kind, tuple):
        return numba.from_dtype(np.dtype(kind))
    if kind[0] is not np.ndarray:
        return types.BaseTuple.from_types(list(map(_type_of, kind[1:])), kind[0])
    _, dtype, dimensions, flags = kind
    layout = "C" if flags & CONTIGUOUS else "A"
    return types.Array(numba.from_dtype(dtype), dimensions, layout, readonly=not flags & WRITEABLE)


def _leaves(kind: Any) -> list[Any]:
    if isinstance(kind, types.BaseTuple):
        return [leaf for item in kind for leaf in _leaves(item)]
    return [] if kind == types.none else [kind]


class _EntryWriter:
    """Writes the entry point that `native` describes."""

    def __init__(self, context: Any) -> None:
        self.context, self.module = context, context.create_module(_ENTRY)
        function = ir.Function(self.module, ir.FunctionType(_POINTER, [_POINTER] * 2), _ENTRY)
        self.builder = ir.IRBuilder(function.append_basic_block())

    def call(self, compiled: Any) -> None:
        builder, signature = self.builder, compiled.signature
        given, room = builder.function.args
        fields = self._fields(given, types.Tuple(signature.args))
        status, result = self.context.call_conv.call_function(
            builder,
            self.context.declare_function(self.module, compiled.fndesc),
            signature.return_type,
            signature.args,
            [self._load(kind, fields) for kind in signature.args],
        )
        with builder.if_then(status.is_user_exc):
            builder.ret(builder.bitcast(status.excinfoptr, _POINTER))
        self._store(signature.return_type, result, self._fields(room, signature.return_type))
        builder.ret(_POINTER(None))

    def _fields(self, structure: Any, kind: Any) -> Iterator[Any]:
        layout = [
            _POINTER if isinstance(leaf, types.Array) else self.context.get_data_type(leaf)
            for leaf in _leaves(kind)
        ]
        return self._members(structure, ir.LiteralStructType(layout))

    def _members(self, structure: Any, layout: Any) -> Iterator[Any]:
        start = self.builder.bitcast(structure, layout.as_pointer())
        return (self.builder.gep(start, [_I32(0), _I32(i)]) for i in range(len(layout)))

    def _load(self, kind: Any, fields: Iterator[Any]) -> Any:
        context, builder = self.context, self.builder
        if isinstance(kind, types.BaseTuple):
            return context.make_tuple(builder, kind, [self._load(item, fields) for item in kind])
        if not isinstance(kind, types.Array):
            return context.unpack_value(builder, kind, next(fields))
        body = builder.gep(builder.load(next(fields)), [_I64(object.__basicsize__)])
        data, _, *by_axis = map(builder.load, self._members(body, _ARRAY))
        shape, strides = (
            [builder.load(builder.gep(each, [_I64(axis)])) for axis in range(kind.ndim)]
            for each in by_axis
        )
        array = context.make_array(kind)(context, builder)
        itemsize = _I64(context.get_abi_sizeof(context.get_data_type(kind.dtype)))
        populate_array(
            array, builder.bitcast(data, array.data.type), shape, strides, itemsize, None
        )
        return array._getvalue()

    def _store(self, kind: Any, value: Any, fields: Iterator[Any]) -> None:
        if isinstance(kind, types.BaseTuple):
            for index, item in enumerate(kind):
                self._store(item, self.builder.extract_value(value, index), fields)
        elif kind != types.none:
            self.context.pack_value(self.builder, kind, value, next(fields))


def _seal(module: Any, symbol: str) -> None:
    """Leaves the entry point as the one public name, and checks that only libc is needed."""
    for value in (*module.functions, *module.global_variables):
        if value.name == _ENTRY:
            value.name = symbol
        elif not value.is_declaration:
            value.linkage = "internal"
    builder = llvm.create_pass_builder(target_machine(), llvm.create_pipeline_tuning_options())
    passes = llvm.create_new_module_pass_manager()
    passes.add_global_dead_code_eliminate_pass()
    passes.run(module, builder)
    for value in (*module.functions, *module.global_variables):
        outside = value.is_declaration and not value.name.startswith("llvm.")
        if outside and not hasattr(ctypes.CDLL(None), value.name):
            raise TypeError(f"a kernel cannot use {value.name}, which is part of Numba's run time")


def compile_kernel(kernel: Kernel, kinds: tuple[Kind, ...]) -> Code:
    dispatcher, arguments = _for_numba(kernel), tuple(map(_type_of, kinds))
    dispatcher.compile(arguments)
    compiled, text = dispatcher.overloads[arguments], dispatcher.inspect_llvm(arguments)
    writer = _EntryWriter(compiled.target_context)
    writer.call(compiled)
    module = llvm.parse_assembly(text)
    module.link_in(llvm.parse_assembly(str(writer.module)))
    symbol = f"{kernel.py_func.__name__}_{hashlib.sha256(text.encode()).hexdigest()[:32]}"
    _seal(module, symbol)
    returned = compiled.signature.return_type
    results = "".join(np.dtype(str(types.unliteral(it))).char for it in _leaves(returned))
    many = isinstance(returned, types.BaseTuple)
    return Code(target_machine().emit_object(module), symbol, results, many)
