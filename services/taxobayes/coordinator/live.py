"""A coordinator that follows its database's updates, while each call stays on one version."""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from taxobayes.coordinator.coordinator import Coordinator
from taxobayes.core.batch import ReadBatch
from taxobayes.core.errors import DatabaseError, ServiceError, TaxobayesError
from taxobayes.database.snapshot import Snapshot
from taxobayes.shard.shard import Holding
from taxobayes.shard.shelf import Latest, check_room

_PROBE = ReadBatch.of([b"probe"], [b"GATTACAGGCTTAACCGTATCGAGCTCCATGCAAGTCTGAACGGTTAGCATCGGATACCT"])
_LINGER = 3.0  # seconds that an old version waits for a client's next sample

# Given a version and how many are in use already, raises unless all its shards are at hand.
Assemble = Callable[[Snapshot, int], Coordinator]


@dataclass
class _Use:
    coordinator: Coordinator
    calls: int = 0
    until: float = 0.0


class LiveCoordinator:
    def __init__(self, latest: Latest, assemble: Assemble) -> None:
        self._latest, self._assemble = latest, assemble
        self._uses: list[_Use] = []  # the last is the current version
        self._problem = "the database is loading"
        self._pinning, self._refreshing = threading.Lock(), threading.Lock()

    @property
    def in_use(self) -> list[Holding]:
        """The first shard's holding stands for each version. The current one is last."""
        return [use.coordinator.holding for use in self._uses]

    def refresh(self) -> Holding | None:
        """Returns the latest version if it switched to it, and raises if it cannot yet."""
        with self._refreshing:
            self._drop_idle(time.monotonic())
            try:
                return self._switch(self._latest())
            except TaxobayesError as error:
                self._problem = str(error)
                raise

    def _drop_idle(self, now: float) -> None:
        with self._pinning:
            wanted = [it for it in self._uses[:-1] if it.calls or it.until > now]
            self._uses = wanted + self._uses[-1:]

    def _switch(self, snapshot: Snapshot) -> Holding | None:
        holding = Holding.of(snapshot, 0)
        if self.in_use[-1:] == [holding]:
            return None
        self._drop_idle(math.inf)
        check_room(len(self._uses))
        coordinator = self._assemble(snapshot, len(self._uses))
        for per_read in (True, False):  # loads the kernels, so that no client waits for them
            coordinator.decide(_PROBE, coordinator.method.rule._replace(per_read=per_read))
        self._uses = [*self._uses, _Use(coordinator)]
        return holding

    @contextlib.contextmanager
    def pinned(self, version: str = "") -> Iterator[Coordinator]:
        """The current version, or an older one that is still in use, until the block ends."""
        with self._pinning:
            if not self._uses:
                raise ServiceError(f"not ready: {self._problem}")
            found = [it for it in self._uses if version in ("", it.coordinator.holding.version)]
            if not found:
                raise DatabaseError(f"it serves version {self.in_use[-1].version}, not {version}")
            use = found.pop()
            use.calls += 1
            del found
        try:
            yield use.coordinator
        finally:
            with self._pinning:
                use.calls, use.until = use.calls - 1, time.monotonic() + _LINGER
