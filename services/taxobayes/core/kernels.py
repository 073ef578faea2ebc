"""The decorators for compiled code. All kernels release the GIL and are cached on disk.

Numba compiles a kernel once for each kind of arguments. Later processes load the machine code
without Numba, whose import and set-up would double their start-up time and add 60 MB.

A kernel takes arrays, numbers and NamedTuples of those, fills arrays that its caller made, and
returns nothing, a number or a tuple of numbers. One that uses another module's kernel or constant
imports that very name, with `from`, because that line is how the cache learns of it.
"""

import functools
import threading
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

from taxobayes.core.cache import Cached
from taxobayes.core.native import Entry, Kind, flatten

Function = TypeVar("Function", bound=Callable[..., Any])

_LOADING = threading.Lock()


class Kernel:
    def __init__(self, function: Callable[..., Any], *, inlined: bool) -> None:
        functools.update_wrapper(self, function)
        self.py_func, self.inlined, self._cached = function, inlined, Cached(function)
        self.entries: dict[tuple[Kind, ...], Entry] = {}

    def __call__(self, *arguments: Any) -> Any:
        words: list[Any] = []
        kinds = flatten(arguments, words)
        return (self.entries.get(kinds) or self._load(kinds))(words)

    def _load(self, kinds: tuple[Kind, ...]) -> Entry:
        with _LOADING:
            if kinds not in self.entries:
                code = self._cached.load(kinds)
                if code is None:
                    from taxobayes.core.compiler import compile_kernel

                    code = compile_kernel(self, kinds)
                    self._cached.save(kinds, code)
                self.entries[kinds] = Entry(code, kinds)
        return self.entries[kinds]


class Intrinsic(NamedTuple):
    emit: Callable[..., Any]
    returns: str


def kernel(function: Function) -> Function:
    return cast(Function, Kernel(function, inlined=False))


def inline(function: Function) -> Function:
    """For a step of a kernel, which is compiled into its caller."""
    return cast(Function, Kernel(function, inlined=True))


def intrinsic(returns: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """For a function that writes LLVM code through an `Emitter`. `returns` names a Numba type."""
    return lambda emit: cast(Callable[..., Any], Intrinsic(emit, returns))
