"""Reading ahead, so that each file is read and inflated on a thread of its own."""

import contextlib
import threading
from collections.abc import Generator, Iterator
from queue import SimpleQueue
from typing import TypeVar

Item = TypeVar("Item")


@contextlib.contextmanager
def ahead(
    items: Generator[Item, None, None], depth: int, *, may_stall: bool
) -> Iterator[Iterator[Item]]:
    """Starts making items at once, up to `depth` before they are asked for.

    The thread is awaited on leaving, unless it may be stalled on a pipe whose writer is idle.
    """
    made: SimpleQueue[tuple[Item] | BaseException | None] = SimpleQueue()
    room = threading.Semaphore(depth - 1)
    stopped = threading.Event()

    def make() -> None:
        try:
            with contextlib.closing(items):
                for item in items:
                    made.put((item,))
                    del item
                    room.acquire()
                    if stopped.is_set():
                        break
            made.put(None)
        except BaseException as error:
            made.put(error)

    def take() -> Iterator[Item]:
        while (message := made.get()) is not None:
            if isinstance(message, BaseException):
                raise message
            room.release()
            yield message[0]

    thread = threading.Thread(target=make, daemon=True)
    thread.start()
    try:
        yield take()
    finally:
        stopped.set()
        room.release()
        thread.join(1 if may_stall else None)
