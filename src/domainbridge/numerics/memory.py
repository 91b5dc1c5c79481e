"""Refusing an allocation that would otherwise end with the system killing the process."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from domainbridge.errors import InputError

# Below this, asking the system costs more than it could save.
_SMALL = 2**26
_CGROUP = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")
#: By controller, which is "" in version 2 of Linux's control groups: the limit, the use, and the cache in that use.
_CGROUP_NAMES = {
    "": ("memory.max", "memory.current", ("inactive_file", "active_file")),
    "memory": (
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_inactive_file", "total_active_file"),
    ),
}


def free_memory() -> int:
    """The bytes that the machine has free or, if that is less, the container, service or batch job."""
    import psutil

    free = [psutil.virtual_memory().available, *_left_in_control_groups()]
    if (granted := os.environ.get("SLURM_MEM_PER_NODE", "")).isdecimal() and int(granted):
        # Some clusters enforce --mem by watching the job, with no control group.
        free.append(int(granted) * 2**20 - psutil.Process().memory_info().rss)
    return max(0, min(free))


def _left_in_control_groups() -> Iterator[int]:
    """Yield what each limit leaves. SLURM and systemd set theirs on the process's group or on one above it."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controller, group = line.split(":", 2)
        if controller not in _CGROUP_NAMES:
            continue
        limit, use, cache = _CGROUP_NAMES[controller]
        own = Path(group.lstrip("/"))
        for folder in (_CGROUP / controller / each for each in (own, *own.parents)):
            with suppress(OSError, ValueError):  # A container sees only its own level, and no limit is "max".
                most, used = (int((folder / name).read_text()) for name in (limit, use))
                stats = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield most - used + sum(int(stats.get(name, 0)) for name in cache)


def require_memory(size: float, purpose: str) -> None:
    """Raise unless `size` bytes are free."""
    if size >= _SMALL and size > (free := free_memory()):
        raise InputError(
            f"{purpose} needs about {size / 2**30:.1f} GiB of memory, and {free / 2**30:.1f} GiB is free. Fit on "
            "a sample and then predict, which streams; or use the default method, float32, fewer columns or "
            "components, or Dask (--scheduler)"
        )
