"""Settings of the whole process. The command line makes them; a library must not."""

import ctypes
import gc
import os

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def tune_process() -> None:
    """Call it before NumPy is imported."""
    # BLAS's threads would take time to start and then spin beside ours.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing Numba makes objects by the hundred thousand, and hardly any garbage.
    gc.set_threshold(500_000)
    # By default glibc gives each batch's arrays back to the system, and faults them in again.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 128 << 20)
