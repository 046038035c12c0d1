"""Refuse a job that cannot fit before starting it."""

import functools
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from eigenlens.errors import TooLargeError

ALWAYS_FITS = 64 << 20  # Asking the system costs more than a job this small.
_CGROUPS, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


@functools.lru_cache(1)
def _limit_files(membership: str, root: Path) -> list[Path]:
    """Those of this process's control group and of each above it, in cgroup v2 and v1.

    Slurm and systemd set theirs on a nested group. A container mounts its own group as the root.
    """
    files = []
    for line in membership.splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers or "memory" in controllers.split(","):
            name = "memory.limit_in_bytes" if controllers else "memory.max"
            own = Path(group.lstrip("/"))
            files += [root / controllers / level / name for level in (own, *own.parents)]
    return list(filter(os.path.exists, files))


def _cgroup_limits() -> Iterator[int]:
    with suppress(OSError):
        for file in _limit_files(_MEMBERSHIP.read_text(), _CGROUPS):
            with suppress(OSError, ValueError):  # "max" is no limit.
                yield int(file.read_bytes())


def available() -> int:
    """Bytes that this process can still take: free memory, within any container or ulimit cap."""
    import psutil

    process = psutil.Process()
    used = process.memory_info()
    room = [psutil.virtual_memory().available]
    if sys.platform == "linux":
        for limit, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (cap := process.rlimit(limit)[0]) != psutil.RLIM_INFINITY:
                room.append(cap - taken)
        room += [limit - (used.rss - used.shared) for limit in _cgroup_limits()]
    return max(min(room), 0)


def fits(nbytes: float) -> bool:
    return nbytes <= ALWAYS_FITS or nbytes <= available()


def require(nbytes: float, purpose: str, remedy: str) -> None:
    if not fits(nbytes):
        raise TooLargeError(
            f"{purpose} needs about {nbytes / 1e9:,.1f} GB of memory and "
            f"{available() / 1e9:,.1f} GB is free; {remedy}"
        )
