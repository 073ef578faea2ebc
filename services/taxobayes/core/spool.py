"""Batches and files set aside on disk for a later pass."""

import contextlib
import os
import pickle
import shutil
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Generic, TypeVar

from taxobayes.core.files import writing

Item = TypeVar("Item")


@contextlib.contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """A private folder, by default in TMPDIR, that goes when the block ends."""
    with writing(parent or Path("TMPDIR")):
        folder = Path(parent or tempfile.gettempdir(), f".taxobayes-{os.urandom(8).hex()}")
    try:
        with writing(folder.parent):
            folder.mkdir(0o700)
        yield folder
    finally:
        remove_folder(folder)


def remove_folder(folder: Path) -> None:
    try:
        shutil.rmtree(folder, ignore_errors=True)
    finally:  # a large folder takes long enough for an interrupt to land in the first try
        shutil.rmtree(folder, ignore_errors=True)


class Spool(Generic[Item]):
    """A list in a nameless file, which goes when it is closed or the process dies."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        with writing(folder):
            self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._ends = [0]
        self._reading = threading.Lock()

    def append(self, item: Item) -> None:
        with writing(self._folder):
            self._file.seek(0, os.SEEK_END)
            pickle.dump(item, self._file, protocol=5)
            self._file.flush()
        self._ends.append(self._file.tell())

    def __len__(self) -> int:
        return len(self._ends) - 1

    def __getitem__(self, index: int) -> Item:
        with self._reading:
            self._file.seek(self._ends[index])
            item: Item = pickle.load(self._file)
        return item

    def close(self) -> None:
        with writing(self._folder):
            self._file.close()
