"""The classification methods. Each says how to featurise, index, score and merge."""

import importlib
from collections.abc import Mapping
from typing import TYPE_CHECKING

from taxobayes.core.errors import UsageError

if TYPE_CHECKING:
    from taxobayes.database.snapshot import Snapshot
    from taxobayes.methods.method import Method

METHODS = {
    "minimizer": "minimizer.method.Minimizer",
    "mnbc": "minimizer.method.Mnbc",
    "nbc": "nbc.method.Nbc",
    "rdp": "rdp.method.Rdp",
}


def method_named(name: str, parameters: Mapping[str, int | None]) -> "Method":
    """A method, with its defaults for the parameters that are absent or None."""
    if name not in METHODS:
        raise UsageError(f"there is no method {name!r}. Choose from {', '.join(METHODS)}.")
    module, _, kind = METHODS[name].rpartition(".")
    method: type[Method] = getattr(importlib.import_module(f"{__name__}.{module}"), kind)
    return method({key: value for key, value in parameters.items() if value is not None})


def method_of(snapshot: "Snapshot") -> "Method":
    return method_named(snapshot.manifest.method, snapshot.manifest.parameters)
