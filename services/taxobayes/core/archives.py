"""Zip archives, with failures as messages that name the file."""

import contextlib
import zipfile
from collections.abc import Iterator
from pathlib import Path

from taxobayes.core.errors import InputError
from taxobayes.core.reading import reading


@contextlib.contextmanager
def open_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with reading(path), zipfile.ZipFile(path) as archive:
            # zipfile would only lose an entry whose name, or whose neighbour's length, is damaged.
            for entry in archive.infolist():
                archive.open(entry).close()
                if b"PK\1\2" in entry.extra + entry.comment:
                    raise zipfile.BadZipFile("its list of files is damaged")
            yield archive
    except (zipfile.BadZipFile, ValueError, IndexError) as error:
        raise InputError(f"{path}: is not a whole zip archive: {error}") from error
    except RuntimeError as error:  # it has a password, or Windows packed it with Deflate64
        message = f"{path}: cannot be unpacked here. Unzip it and give the folder."
        raise InputError(message) from error
