"""The cores and memory that this process may use: the host's, or less under a cgroup's limits."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from math import ceil
from pathlib import Path, PurePosixPath

import psutil

SLOT_BYTES = 512 << 20
MEMBERSHIP = Path("/proc/self/cgroup")
CGROUPS = Path("/sys/fs/cgroup")
# The limit, the use, and the lines of memory.stat for files that can be dropped: v2, then v1.
MEMORY_FILES = (
    ("memory.max", "memory.current", ("active_file", "inactive_file")),
    (
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_active_file", "total_inactive_file"),
    ),
)
QUOTA_FILES = (("cpu.max",), ("cpu.cfs_quota_us", "cpu.cfs_period_us"))


def _groups(controller: str) -> Iterator[Path]:
    """This process's cgroup and those above it, any of which may set a limit.

    A container often sees its own group as the root, and then the others do not exist.
    """
    with suppress(OSError):
        for line in MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                own = PurePosixPath(path.lstrip("/"))
                for group in (own, *own.parents):
                    yield CGROUPS / (controller if controllers else "") / group


def usable_cores() -> int:
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
    limits = [len(allowed) or os.cpu_count() or 1]
    for group in _groups("cpu"):
        for names in QUOTA_FILES:
            with suppress(OSError, ValueError):  # No limit is a missing file, "max" or -1.
                quota, period = map(int, " ".join((group / n).read_text() for n in names).split())
                if quota > 0:
                    limits.append(ceil(quota / period))
    return min(limits)


@cache
def _memory_limits() -> list[tuple[int, Path, tuple[str, ...]]]:
    limits: list[tuple[int, Path, tuple[str, ...]]] = []
    for group in _groups("memory"):
        for limit, use, droppable in MEMORY_FILES:
            with suppress(OSError, ValueError):
                limits.append((int((group / limit).read_text()), group / use, droppable))
    return limits


def usable_memory() -> int:
    """In bytes."""
    return min([psutil.virtual_memory().total, *(limit for limit, _, _ in _memory_limits())])


def memory_fullness() -> float:
    """From 0 to 1, for the limit that is nearest to being reached. Cached files do not count."""
    shares = [psutil.virtual_memory().percent / 100]
    for limit, use, droppable in _memory_limits():
        with suppress(OSError):
            stats = dict(map(str.split, use.with_name("memory.stat").read_text().splitlines()))
            cached = sum(int(stats.get(name, 0)) for name in droppable)
            shares.append((int(use.read_text()) - cached) / limit)
    return max(shares)


def default_slots() -> int:
    """One for each core that there is memory for: a container may limit only its memory."""
    return max(1, min(usable_cores(), usable_memory() // SLOT_BYTES))
