"""The CPU time that a container or a service may use, which Linux keeps in control groups."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

GROUPS = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")


def cpu_quota() -> int | None:
    """The tightest quota on this process in whole cores, or None if there is none."""
    return min(filter(None, map(_quota_of, _groups())), default=None)


def _groups() -> Iterator[Path]:
    """The folders of this process's groups and of those above them. A container sees its own group as the root."""
    with suppress(OSError):
        for line in MEMBERSHIP.read_text(errors="replace").splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                group = Path(name.lstrip("/"))
                yield from (GROUPS / ("cpu" if controllers else "") / each for each in (group, *group.parents))


def _quota_of(group: Path) -> int | None:
    for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):  # versions 2 and 1
        with suppress(OSError, ValueError):  # no quota is "max" in version 2, and -1 in version 1
            quota, period = (int(word) for name in files for word in (group / name).read_text().split())
            return math.ceil(quota / period) if quota > 0 else None
    return None
