"""Failures of reads and of decompression, as messages that name the file."""

import contextlib
import lzma
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from isal import isal_zlib

from taxobayes.core.errors import InputError

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

_FAILURES: tuple[Any, ...] = (
    OSError,
    zlib.error,
    isal_zlib.IsalError,
    lzma.LZMAError,
    zstd.ZstdError,
)


@contextlib.contextmanager
def reading(name: str | Path) -> Iterator[None]:
    try:
        yield
    except EOFError as error:
        raise InputError(f"{name}: the file is cut short. Was it copied in full?") from error
    except _FAILURES as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"{name}: cannot read: {error.strerror}") from error
        raise InputError(f"{name}: the compressed data are damaged ({error})") from error
