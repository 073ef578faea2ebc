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
import marshal
import os
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from taxobayes.core.cpus import Cpu, own_cpu, portable_cpus
from taxobayes.core.errors import OutputError
from taxobayes.core.files import replacing
from taxobayes.core.native import Code, Kind

_PACKAGE = Path(__file__).parent.parent
_OWN_IMPORT = re.compile(rb"from taxobayes\.([\w.]+) import")


@functools.cache
def _file_of(module: bytes) -> str:
    stem = _PACKAGE.joinpath(*module.decode().split("."))
    return f"{stem}/__init__.py" if stem.is_dir() else f"{stem}.py"


@functools.cache
def _source(file: str) -> tuple[bytes, set[str]]:
    """A module's digest, and the modules of this package that it imports from."""
    text = Path(file).read_bytes()
    return hashlib.sha256(text).digest(), set(map(_file_of, _OWN_IMPORT.findall(text)))


@functools.cache
def _source_digest(first: str) -> bytes:
    files = [first]
    for file in files:
        files.extend(_source(file)[1].difference(files))
    return hashlib.sha256(b"".join(sorted(_source(file)[0] for file in files))).digest()


@functools.cache
def cache_folders() -> list[Path]:
    """Where to look, in order. New code goes to the first folder that takes it."""
    folders = [Path(chosen)] if (chosen := os.environ.get("TAXOBAYES_CACHE_DIR")) else []
    if (user := Path(os.environ.get("XDG_CACHE_HOME", ""))).is_absolute():
        folders.append(user / "taxobayes")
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


class Cached:
    """One kernel's files."""

    def __init__(self, function: Callable[..., Any]) -> None:
        """The source is read now, as it is imported: a running server may outlive an upgrade."""
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._source = _source_digest(function.__code__.co_filename)

    def _file_name(self, kinds: tuple[Kind, ...], cpu: Cpu) -> str:
        toolchain = llvm.get_process_triple(), llvmlite.__version__, sys.implementation.cache_tag
        settings = [os.environ.get(name) for name in ("NUMBA_BOUNDSCHECK", "NUMBA_OPT")]
        key = repr((kinds, cpu, toolchain, settings, self._source))
        return f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:32]}"

    def load(self, kinds: tuple[Kind, ...]) -> Code | None:
        """NUMBA_CPU_NAME asks for one CPU's code alone."""
        others = [] if os.environ.get("NUMBA_CPU_NAME") else portable_cpus(own_cpu())[:1]
        for cpu, folder in itertools.product([own_cpu(), *others], cache_folders()):
            try:
                stored = (folder / self._file_name(kinds, cpu)).read_bytes()
            except OSError:
                continue
            if stored[:32] == hashlib.sha256(stored[32:]).digest():
                return Code(*marshal.loads(stored[32:]))
        return None

    def save(self, kinds: tuple[Kind, ...], code: Code) -> None:
        payload = marshal.dumps(tuple(code))
        for folder in cache_folders():
            with contextlib.suppress(OSError, OutputError):
                folder.mkdir(parents=True, exist_ok=True)
                with replacing(folder / self._file_name(kinds, own_cpu())) as file:
                    file.write(hashlib.sha256(payload).digest() + payload)
                return
