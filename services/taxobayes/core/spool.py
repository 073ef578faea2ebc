"""Batches set aside on disk for a later pass."""

import os
import pickle
import tempfile
import threading
from pathlib import Path
from typing import Generic, TypeVar

from taxobayes.core.files import writing

Item = TypeVar("Item")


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
