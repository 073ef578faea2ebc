"""Room on a server's disk for uploads and results, under one quota for all calls."""

import contextlib
import fcntl
import functools
import os
import shutil
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from taxobayes.core.errors import LimitError
from taxobayes.core.files import writing
from taxobayes.core.resources import format_size
from taxobayes.core.spool import scratch_folder
from taxobayes.rpc import telemetry

_LOCK = "in-use"  # a file in each room, locked by its server


def _sweep(folder: Path) -> None:
    """Deletes the rooms of servers that were killed. Others may be using the folder."""
    for lock in folder.glob(f".taxobayes-*/{_LOCK}"):
        with contextlib.suppress(OSError), lock.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if lock.parent.stat().st_uid == os.getuid():
                shutil.rmtree(lock.parent)


@contextlib.contextmanager
def _locked_room(folder: Path) -> Iterator[Path]:
    with scratch_folder(folder) as room, contextlib.ExitStack() as stack:
        with writing(folder):
            lock = stack.enter_context((room / f"{_LOCK}.new").open("wb"))
        with contextlib.suppress(OSError):  # where there are no locks, nothing is swept
            fcntl.flock(lock, fcntl.LOCK_EX)
            Path(lock.name).rename(room / _LOCK)
        yield room


class Spooler:
    def __init__(self, folder: Path, quota: int) -> None:
        self._folder, self._quota = folder, quota
        self._claims: dict[Path, int] = {}
        self._claiming = threading.Lock()
        telemetry.SPOOLED.set_function(lambda: sum(list(self._claims.values())))
        _sweep(folder)

    @contextlib.contextmanager
    def room(self) -> Iterator[tuple[Path, Callable[[int], None]]]:
        """A private folder until the block ends, and a way to say how many bytes it now takes."""
        with _locked_room(self._folder) as room:
            try:
                yield room, functools.partial(self._claim, room)
            finally:
                with self._claiming:
                    self._claims.pop(room, None)

    def _claim(self, room: Path, size: int) -> None:
        with self._claiming:
            self._claims[room] = size
            if sum(self._claims.values()) > self._quota:
                del self._claims[room]  # so that the other calls can go on
                raise LimitError(
                    f"the server's spool quota of {format_size(self._quota)} is used up. Try "
                    "when it is less busy, or raise its --spool-quota."
                )
