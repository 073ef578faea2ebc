"""Tells a server's address from a folder, and imports gRPC only for the first."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from taxobayes import api
from taxobayes.rpc.security import SCHEME

if TYPE_CHECKING:
    from taxobayes.api.classifying import BaseClassifier
    from taxobayes.api.databases import BaseDatabase


def _is_remote(location: str | Path) -> bool:
    return str(location).lower().startswith(SCHEME)


def open_classifier(location: str | Path, **settings: Any) -> "BaseClassifier":
    """A `RemoteClassifier` for grpc://HOST:PORT, and otherwise a `Classifier`."""
    if _is_remote(location):
        return api.RemoteClassifier(str(location), **settings)
    return api.Classifier(location, **settings)


def open_database(location: str | Path, **settings: Any) -> "BaseDatabase":
    """A `RemoteDatabase` for grpc://HOST:PORT, and otherwise a `Database`."""
    if _is_remote(location):
        return api.RemoteDatabase(str(location), **settings)
    return api.Database(location, **settings)
