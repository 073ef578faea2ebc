"""How many threads and how much memory a job may use."""

import contextlib
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from taxobayes.core.errors import UsageError

MOST_THREADS = 1024
_AMPLE = 1 << 56  # bytes; more would make no difference, and would overflow sums
_CGROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")


def _cgroup_numbers(controller: str, *files: str) -> Iterator[list[int]]:
    """The numbers in `files`, for each cgroup around this process that sets them."""
    memberships = _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else []
    for _, controllers, group in (line.split(":", 2) for line in memberships):
        if controller in controllers.split(","):
            own = Path(group.lstrip("/"))
            for folder in (own, *own.parents):
                with contextlib.suppress(OSError, ValueError):  # absent, or "max"
                    texts = [(_CGROUPS / controllers / folder / f).read_text() for f in files]
                    yield [int(word) for word in " ".join(texts).split()]


def available_threads() -> int:
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quotas = [
        *_cgroup_numbers("", "cpu.max"),
        *_cgroup_numbers("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"),
    ]
    return min([cpus or 1, *(math.ceil(quota / period) for quota, period in quotas if quota > 0)])


def available_memory() -> int:
    limits = [
        *_cgroup_numbers("", "memory.max"),
        *_cgroup_numbers("memory", "memory.limit_in_bytes"),
    ]
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return min([physical, *(limit for (limit,) in limits)])


def parse_size(text: str) -> int:
    """Bytes from a size such as `8G`, `1.5 GB` or `512MiB`. Units are powers of 1024."""
    match = re.fullmatch(r"\s*(\d{1,18}(?:\.\d+)?)[ .]?([KMGT]?)(?:I?B)?\s*", text.upper())
    if not match:
        raise UsageError(f"{text[:40]!r} is not a size. Write it as 8G or 500M.")
    return int(float(match[1]) * 1024 ** "_KMGT".index(match[2] or "_"))


def format_size(size: float) -> str:
    power = min(4, int(math.log(max(size, 1), 1024)))
    return f"{size / 1024**power:.{1 if power else 0}f} {('B', 'KB', 'MB', 'GB', 'TB')[power]}"


class Resources(NamedTuple):
    threads: int
    memory: int  # bytes

    @classmethod
    def of(cls, threads: int | None = None, max_memory: int | str | None = None) -> "Resources":
        """The given limits or, by default, those of the CPU affinity and the cgroup."""
        if threads is not None and not 1 <= threads <= MOST_THREADS:
            raise UsageError(f"--threads must be from 1 to {MOST_THREADS:,}, not {threads}")
        if isinstance(max_memory, str) and re.fullmatch(r"\s*\d{1,6}(\.\d*)?\s*", max_memory):
            raise UsageError(f"--max-memory {max_memory} needs a unit, as in 8G or 500M")
        memory = parse_size(max_memory) if isinstance(max_memory, str) else max_memory
        return cls(
            threads or available_threads(),
            available_memory() if memory is None else min(memory, _AMPLE),
        )

    @property
    def spare(self) -> int:
        """The bytes left for data once the interpreter and each thread's batches have theirs."""
        return max(self.memory - (160 << 20) - self.threads * (32 << 20), self.memory // 8, 1)
