"""The memory and the CPUs that this process may use, including the limits of its Linux control groups (v1 and v2)."""

import ctypes
import math
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

CGROUP_ROOT = Path("/sys/fs/cgroup")
MEMORY_LIMIT_FILES = ("memory.max", "memory.limit_in_bytes")
CPU_QUOTA_FILES = (("cpu.max",), ("cpu.cfs_quota_us", "cpu.cfs_period_us"))


def machine_bytes() -> int:
    """Return the physical memory, or the lowest memory limit of this process's cgroups if that is less."""
    limits = [
        limit
        for directory in _list_cgroup_directories("memory")
        for file_name in MEMORY_LIMIT_FILES
        for limit in _read_positive_integers(directory / file_name)
    ]
    return min([_get_physical_memory_bytes(), *limits])


def get_swap_bytes() -> int:
    """Return the swap space. Only Linux has a fixed amount; elsewhere it counts as much as the physical memory."""
    match = re.search(r"^SwapTotal:\s*(\d+) kB", _read_kernel_file(Path("/proc/meminfo")), re.MULTILINE)
    return 1024 * int(match[1]) if match else _get_physical_memory_bytes()


@cache
def get_cpu_limit() -> int:
    """Return the number of CPUs that the affinity mask and the cgroups' quotas allow. A fraction is rounded up."""
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else sys.maxsize]
    for directory in _list_cgroup_directories("cpu"):
        for file_names in CPU_QUOTA_FILES:
            values = [value for name in file_names for value in _read_positive_integers(directory / name)]
            if len(values) == 2:
                quota, period = values
                limits.append(math.ceil(quota / period))
    return min(limits)


def _get_physical_memory_bytes() -> int:
    """Return `sys.maxsize` if the platform does not report it."""
    if hasattr(ctypes, "windll"):
        status = (ctypes.c_uint64 * 8)(64)  # MEMORYSTATUSEX: its length comes first, and ullTotalPhys at byte 8.
        return int(status[1]) if ctypes.windll.kernel32.GlobalMemoryStatusEx(status) else sys.maxsize
    with suppress(AttributeError, ValueError):
        return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return sys.maxsize


def _list_cgroup_directories(controller: str) -> set[Path]:
    """Return the directories of this process's cgroup and of its ancestors, all of whose limits apply."""
    directories = {CGROUP_ROOT, CGROUP_ROOT / controller}
    for line in _read_kernel_file(Path("/proc/self/cgroup")).splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers and controller not in controllers.split(","):  # cgroup v2 lists no controllers.
            continue
        for mount_root, mount_point in _list_cgroup_mounts(controller if controllers else None):
            directories.add(mount_point)
            if (cgroup := PurePosixPath(path)).is_relative_to(mount_root):
                relative_path = cgroup.relative_to(mount_root)
                directories.update(mount_point / ancestor for ancestor in (relative_path, *relative_path.parents))
    return directories


def _list_cgroup_mounts(controller: str | None) -> Iterator[tuple[str, Path]]:
    """Yield the root cgroup and the mount point of each v1 mount of `controller`, or with None of each v2 mount."""
    for line in _read_kernel_file(Path("/proc/self/mountinfo")).splitlines():
        if " - cgroup" not in line:
            continue
        fields = [re.sub(r"\\([0-7]{3})", lambda escape: chr(int(escape[1], 8)), field) for field in line.split()]
        file_system, options = fields[-3], fields[-1].split(",")
        if controller in options if controller else file_system == "cgroup2":
            yield fields[3], Path(fields[4])


def _read_positive_integers(path: Path) -> list[int]:
    """The values "max" and -1, which mean no limit, are omitted."""
    return [int(word) for word in _read_kernel_file(path).split() if word.isdecimal() and int(word)]


def _read_kernel_file(path: Path) -> str:
    """Return "" for a file that this platform lacks or that is not readable."""
    try:
        return path.read_text(encoding="utf-8", errors="surrogateescape")
    except OSError:
        return ""
