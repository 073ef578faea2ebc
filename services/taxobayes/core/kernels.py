"""The decorators for compiled code. All kernels release the GIL and are cached on disk.

A kernel that uses another module's kernel or constant imports it as
`from taxobayes.x.y import name`, because that line is how the cache learns of the dependency.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from taxobayes.core.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])


def _compiled(function: Function, *, cached: bool, **options: bool) -> Function:
    dispatcher = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(
        function
    )
    if cached:
        dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """For code that fills arrays that its caller made. It counts no references."""
    return _compiled(function, cached=True, _nrt=False)


def inline(function: Function) -> Function:
    """For a step of a kernel: compiled into its caller, and not callable from Python."""
    return _compiled(function, cached=False, _nrt=False, forceinline=True, no_cpython_wrapper=True)
