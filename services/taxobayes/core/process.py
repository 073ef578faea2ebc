"""Settings of the whole process. The command line makes them; a library must not."""

import contextlib
import ctypes
import gc
import os
import resource

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_OPEN_FILES = (10_240, 1 << 16)  # the first is all that some versions of macOS allow


def tune_process() -> None:
    """Call it before NumPy is imported."""
    # BLAS's threads would take time to start and then spin beside ours.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports and compiling make objects by the hundred thousand, and hardly any garbage.
    gc.set_threshold(500_000)
    # Each segment stays open, twice if it is mapped, and the usual soft limit is 1,024 or 256.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in _OPEN_FILES:
        with contextlib.suppress(ValueError, OSError):
            if 0 <= soft < wanted:
                allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
                resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
    # By default glibc gives each batch's arrays back to the system, and faults them in again.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 128 << 20)


def share_heap() -> None:
    """For a server, each of whose many threads would otherwise keep what its last batch freed."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)
