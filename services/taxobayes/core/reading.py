"""Reading files, with failures as messages that name the file."""

import contextlib
import lzma
import sys
import zlib
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

from isal import isal_zlib
from xopen import xopen

from taxobayes.core.errors import InputError

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

LONGEST_LINE = 1 << 20  # of a table or a taxonomy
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


def text_lines(path: Path) -> Generator[str, None, None]:
    """The lines of a UTF-8 file, which may be compressed."""
    try:
        with reading(path), xopen(path, "rt", encoding="utf-8-sig", threads=0) as file:
            while line := file.readline(LONGEST_LINE + 1):
                if "\0" in line:
                    raise UnicodeError
                if len(line) > LONGEST_LINE:
                    raise InputError(f"{path}: a line is longer than 1 MB. Is this a table?")
                yield line
    except UnicodeError as error:
        raise InputError(
            f"{path}: is not UTF-8 text. From a spreadsheet, save it as 'CSV UTF-8'."
        ) from error
