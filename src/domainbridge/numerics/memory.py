"""Refusing an allocation that would otherwise end with the system killing the process."""

from pathlib import Path

from domainbridge.errors import InputError

# Below this, asking the system costs more than it could save.
_SMALL = 2**26
_CGROUP = Path("/sys/fs/cgroup")
#: In each version of Linux's control groups: the folder, the limit, the use, and the cache that can be dropped.
_CGROUP_NAMES = (
    (".", "memory.max", "memory.current", ("inactive_file", "active_file")),
    (
        "memory",
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_inactive_file", "total_active_file"),
    ),
)


def free_memory() -> int:
    """The bytes that the machine has free or, if that is less, the container. psutil sees only the machine."""
    import psutil

    free = psutil.virtual_memory().available
    for folder, limit, use, cache in _CGROUP_NAMES:
        files = [_CGROUP / folder / name for name in (limit, use, "memory.stat")]
        if all(file.is_file() for file in files):
            most, used, lines = (file.read_text().strip() for file in files)
            stats = dict(map(str.split, lines.splitlines()))
            if most != "max":
                free = min(free, int(most) - int(used) + sum(int(stats.get(name, 0)) for name in cache))
    return free


def require_memory(size: float, purpose: str) -> None:
    """Raise unless `size` bytes are free."""
    if size >= _SMALL and size > (free := free_memory()):
        raise InputError(
            f"{purpose} needs about {size / 2**30:.1f} GiB of memory, and {free / 2**30:.1f} GiB is free. Fit on "
            "a sample and then predict, which streams; or use the default method, float32, fewer columns or "
            "components, or Dask (--scheduler)"
        )
