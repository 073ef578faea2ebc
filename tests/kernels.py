"""Finds the package's kernels. As a program, prints those that the rehearsal leaves out."""

import importlib
import inspect
import pkgutil

import taxobayes
from taxobayes.core.kernels import Kernel


def name_of(kernel):
    return f"{kernel.__module__}.{kernel.__qualname__}"


def outer_kernels():
    """Those that no other kernel calls. A kernel's code holds that of its callees."""
    names = (it.name for it in pkgutil.walk_packages(taxobayes.__path__, "taxobayes."))
    modules = [importlib.import_module(name) for name in names if not name.endswith("__main__")]
    found = {it for module in modules for it in vars(module).values() if isinstance(it, Kernel)}
    used = (it for each in found for it in inspect.getclosurevars(each.py_func).globals.values())
    return {it for it in found if not it.inlined} - {it for it in used if isinstance(it, Kernel)}


if __name__ == "__main__":
    from taxobayes.rehearsal import rehearse

    rehearse()
    print(*sorted(name_of(it) for it in outer_kernels() if not it.entries))
