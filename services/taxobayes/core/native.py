"""Calls compiled code from Python.

A kernel's entry point takes its arguments as one C structure, with a field for each number and the
address of each array's Python object. It writes its results to another, and returns NULL or Numba's
record of an exception.
"""

import ctypes
import functools
import pickle
import struct
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

import llvmlite.binding as llvm
import numpy as np

from taxobayes.core.cpus import own_cpu

CONTIGUOUS, WRITEABLE = 0x1, 0x400  # NumPy's flags

# A number's class, or (ndarray, dtype, dimensions, flags), or a tuple's class and its items' kinds.
Kind: TypeAlias = Any

_EntryPoint = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)  # frees the GIL
_EXCEPTION = struct.Struct("Pi")  # where its pickle is, and how long


class Code(NamedTuple):
    machine: bytes  # an object file
    symbol: str
    results: str  # in the notation of `struct`
    many: bool  # whether they are a tuple


def flatten(values: Iterable[Any], words: list[Any]) -> tuple[Kind, ...]:
    """The kinds of some arguments. Appends their fields to `words`."""
    kinds: list[Kind] = []
    for value in values:
        if isinstance(value, np.ndarray):
            flags = value.flags.num & (CONTIGUOUS | WRITEABLE)
            kinds.append((np.ndarray, value.dtype, value.ndim, flags))
            words.append(id(value))
        elif isinstance(value, tuple):
            kinds.append((type(value), *flatten(value, words)))
        else:
            kinds.append(type(value))
            words.append(value)
    return tuple(kinds)


def _fields(kinds: Iterable[Kind]) -> Iterator[str]:
    for kind in kinds:
        if not isinstance(kind, tuple):
            yield np.dtype(kind).char
        elif kind[0] is np.ndarray:
            yield "P"
        else:
            yield from _fields(kind[1:])


def target_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target, cpu = llvm.Target.from_triple(llvm.get_process_triple()), own_cpu()
    return target.create_target_machine(cpu.name, cpu.features, opt=3, jit=True)


@functools.cache
def _linker() -> Any:
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())


class Entry:
    """A kernel in memory, for one kind of arguments."""

    def __init__(self, code: Code, kinds: Iterable[Kind]) -> None:
        _linker().add_object_file(llvm.ObjectFileRef.from_data(code.machine))
        _linker().finalize_object()
        self._run = _EntryPoint(_linker().get_function_address(code.symbol))
        self._code, self._arguments = code, struct.Struct("".join(_fields(kinds)))
        self._results = struct.Struct(code.results)
        self._room = ctypes.c_int64 * len(code.results)

    def __call__(self, words: list[Any]) -> Any:
        """The caller keeps the arrays alive."""
        room = self._room()
        if raised := self._run(self._arguments.pack(*words), room):
            address, size = _EXCEPTION.unpack(ctypes.string_at(raised, _EXCEPTION.size))
            error, arguments, _ = pickle.loads(ctypes.string_at(address, size))
            raise error(*arguments or ())
        results = self._results.unpack_from(room)
        return results if self._code.many else next(iter(results), None)
