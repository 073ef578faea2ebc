"""The cache of compiled kernels.

Numba's own cache refuses read-only folders, keys on modification times, misses edits to a callee
in another file, and numbers its files through an index that concurrent processes race on. Here a
file is named by a hash of all that decides its content and appears by rename, so any number of
processes, versions and CPUs can share one folder. Where there is no code for this very CPU, that of
`taxobayes compile --portable` serves.
"""

import contextlib
import functools
import hashlib
import itertools
import os
import pickle
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import config
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from taxobayes.core.cpus import portable_cpus
from taxobayes.core.errors import OutputError
from taxobayes.core.files import replacing

_PACKAGE = Path(__file__).parent.parent
_OWN_IMPORT = re.compile(rb"^from taxobayes\.([\w.]+) import", re.MULTILINE)


@functools.cache
def _source(path: Path) -> tuple[bytes, list[Path]]:
    """A module's digest, and the modules of this package that it imports from."""
    text = path.read_bytes()
    stems = (_PACKAGE.joinpath(*name.decode().split(".")) for name in _OWN_IMPORT.findall(text))
    files = [stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py") for stem in stems]
    return hashlib.sha256(text).digest(), files


@functools.cache
def _source_digest(path: Path) -> bytes:
    files = [path]
    for file in files:
        files.extend(set(_source(file)[1]).difference(files))
    return hashlib.sha256(b"".join(sorted(_source(file)[0] for file in files))).digest()


@functools.cache
def cache_folders() -> list[Path]:
    """Where to look, in order. New code goes to the first folder that takes it."""
    folders = [Path(chosen)] if (chosen := os.environ.get("TAXOBAYES_CACHE_DIR")) else []
    if user := os.environ.get("XDG_CACHE_HOME"):
        folders.append(Path(user, "taxobayes"))
    elif home := os.environ.get("HOME"):
        folders.append(Path(home, ".cache", "taxobayes"))
    with contextlib.suppress(OSError):
        scratch = Path(tempfile.gettempdir(), f"taxobayes-{os.getuid()}")
        scratch.mkdir(mode=0o700, exist_ok=True)
        status = scratch.lstat()
        # The files are code, so a folder that another user could fill is never read.
        if status.st_uid == os.getuid() and not status.st_mode & 0o077:
            folders.append(scratch)
    return folders


@functools.cache
def _targets(own: tuple[str, str, str]) -> list[tuple[str, str, str]]:
    """Whose code to look for, as (platform, CPU, features). NUMBA_CPU_NAME asks for one alone."""
    platform, _, features = own
    return [own] if config.CPU_NAME else [own, (platform, portable_cpus(features)[0], "")]


class KernelCache(NullCache):  # type: ignore[misc]
    """Stands in for a dispatcher's `FunctionCache`."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._path = Path(function.__code__.co_filename)

    def _file_name(self, signature: Any, target: tuple[str, str, str]) -> str:
        toolchain = (numba.__version__, sys.implementation.cache_tag, config.BOUNDSCHECK)
        key = repr((str(signature), target, toolchain, _source_digest(self._path)))
        return f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:32]}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        names = [self._file_name(signature, it) for it in _targets(context.codegen().magic_tuple())]
        for name, folder in itertools.product(names, cache_folders()):
            try:
                stored = (folder / name).read_bytes()
            except OSError:
                continue
            if stored[:32] == hashlib.sha256(stored[32:]).digest():
                # Numba would load its whole compiler here; compiled code needs the runtime alone.
                rtsys.initialize(context)
                return CompileResult._rebuild(context, *pickle.loads(stored[32:]))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # holds addresses of this process
            return
        name = self._file_name(signature, result.codegen.magic_tuple())
        payload = dumps(result._reduce())
        for folder in cache_folders():
            with contextlib.suppress(OSError, OutputError):
                folder.mkdir(parents=True, exist_ok=True)
                with replacing(folder / name) as file:
                    file.write(hashlib.sha256(payload).digest() + payload)
                return
