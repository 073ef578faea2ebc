"""Finds the package's kernels. As a program, prints those that the rehearsal leaves out."""

import importlib
import inspect
import pkgutil

import taxobayes
from taxobayes.core.kernels import Kernel


def name_of(kernel):
    return f"{kernel.__module__}.{kernel.__qualname__}"


def cached_kernels():
    names = (it.name for it in pkgutil.walk_packages(taxobayes.__path__, "taxobayes."))
    modules = [importlib.import_module(name) for name in names if not name.endswith("__main__")]
    found = (it for module in modules for it in vars(module).values() if isinstance(it, Kernel))
    return {it for it in found if not it.inlined}


def left_out():
    """A kernel that came from the cache holds its callees' code, so those count as run."""
    reached = [kernel for kernel in cached_kernels() if kernel.entries]
    for kernel in reached:
        used = inspect.getclosurevars(kernel.py_func).globals.values()
        reached.extend(it for it in used if isinstance(it, Kernel) and it not in reached)
    return sorted(map(name_of, cached_kernels().difference(reached)))


if __name__ == "__main__":
    from taxobayes.rehearsal import rehearse

    rehearse()
    print(*left_out())
