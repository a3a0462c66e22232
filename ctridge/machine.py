"""The CPUs and the memory that this process may use, in a container or a job queue too."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from ctridge.limits import MAX_THREADS

_ROOT = Path("/")
_MEMORY_IF_UNKNOWN = 8 * 10**9


def usable_threads() -> int:
    """The fewest of the CPUs that the process may run on, its cgroup's quota, and `OMP_NUM_THREADS`."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    shares = [*_cgroup_limits("", "cpu.max"), *_cgroup_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    quotas = [math.ceil(quota / period) for quota, period in shares]
    return min(cpus, MAX_THREADS, (asked.isdecimal() and int(asked)) or cpus, *quotas)


def usable_memory() -> int:
    """The machine's bytes, or its cgroup's where those are fewer."""
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else 0
    limits = [*_cgroup_limits("", "memory.max"), *_cgroup_limits("memory", "memory.limit_in_bytes")]
    return min([installed or _MEMORY_IF_UNKNOWN, *(limit for [limit] in limits)])


def _cgroup_limits(controller: str, *names: str) -> Iterator[list[int]]:
    """The numbers in these files, for each group above the process that sets them. Version 2 names no controller."""
    try:
        memberships = [line.split(":", 2) for line in (_ROOT / "proc/self/cgroup").read_text().splitlines()]
    except OSError:
        return
    for _, controllers, group in memberships:
        inner = PurePosixPath(group.lstrip("/"))
        for folder in (inner, *inner.parents) if controller in controllers.split(",") else ():
            with suppress(OSError):
                files = [_ROOT / "sys/fs/cgroup" / controller / folder / name for name in names]
                words = [word for file in files for word in file.read_text().split()]
                if words and all(word.isdecimal() for word in words):  # "max" and "-1" set no limit.
                    yield [int(word) for word in words]
