"""Room on a server's disk for uploads and results, under one quota for all calls."""

import contextlib
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from taxobayes.core.errors import LimitError
from taxobayes.core.files import writing
from taxobayes.core.resources import format_size
from taxobayes.rpc import telemetry


class Spooler:
    def __init__(self, folder: Path, quota: int) -> None:
        self._folder, self._quota = folder, quota
        self._claims: dict[str, int] = {}
        self._claiming = threading.Lock()
        telemetry.SPOOLED.set_function(lambda: sum(list(self._claims.values())))

    @contextlib.contextmanager
    def room(self) -> Iterator[tuple[Path, Callable[[int], None]]]:
        """A private folder until the block ends, and a way to say how many bytes it now takes."""
        with writing(self._folder):
            scratch = tempfile.TemporaryDirectory(prefix="taxobayes-", dir=self._folder)

        def claim(size: int) -> None:
            with self._claiming:
                self._claims[scratch.name] = size
                if sum(self._claims.values()) > self._quota:
                    del self._claims[scratch.name]  # so that the other calls can go on
                    raise LimitError(
                        f"the server's spool quota of {format_size(self._quota)} is used up. Try "
                        "when it is less busy, or raise its --spool-quota."
                    )

        try:
            with scratch:
                yield Path(scratch.name), claim
        finally:
            with self._claiming:
                self._claims.pop(scratch.name, None)
