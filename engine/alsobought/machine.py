"""What this machine, or the container on it, lets a job use."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

_STATM = Path("/proc/self/statm")


def allowed_threads() -> int:
    """The cores that this process may run on, or its CPU quota if that is less."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return math.ceil(min(cores, cpu_quota()))


@cache
def cpu_quota(cgroups: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")) -> float:
    """The tightest quota, in cores, of this process's control group and those above it."""
    quotas = [math.inf]
    for folder in _control_groups("cpu", cgroups, membership):
        for files in ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]:  # versions 2 and 1
            with suppress(OSError):
                quota, period = " ".join((folder / name).read_text() for name in files).split()
                if quota.isdigit():
                    quotas.append(int(quota) / int(period))
    return min(quotas)


@cache
def allowed_memory(
    cgroups: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")
) -> int:
    """The machine's bytes, or the tightest limit of this process's control groups if that is less."""
    if sys.platform != "linux":
        import psutil

        return int(psutil.virtual_memory().total)
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for folder in _control_groups("memory", cgroups, membership):
        for name in "memory.max", "memory.high", "memory.limit_in_bytes":  # versions 2, 2 and 1
            with suppress(OSError, ValueError):  # "max" is no limit
                limits.append(int((folder / name).read_text()))
    return min(limits)


def resident_memory() -> int:
    """The bytes that this process holds, mapped pages included. Importing psutil would slow a small job."""
    if sys.platform != "linux":
        import psutil

        return int(psutil.Process().memory_info().rss)
    return int(_STATM.read_bytes().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def _control_groups(controller: str, cgroups: Path, membership: Path) -> Iterator[Path]:
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            group = Path(path.lstrip("/"))
            # Version 1 names a shared mount after its controllers, but not always in the kernel's order.
            mounts = [each for each in cgroups.glob("*") if controller in each.name.split(",")]
            for mount in mounts if controllers else [cgroups]:
                yield from (mount / each for each in (group, *group.parents))
