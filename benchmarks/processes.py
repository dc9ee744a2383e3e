"""Times a command from start to exit, and watches the memory of every process under it."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil

POLL_SECONDS = 0.5


@dataclass
class Usage:
    seconds: float
    total_mb: int
    """The peak of all its processes' resident memory together."""
    worker_mb: int
    """The peak of the largest Spark Python worker, or of a lone Python process."""
    each: tuple = ()
    """The seconds of each run."""

    @classmethod
    def over(cls, usages):
        """The median time and the highest peaks."""
        each = tuple(round(u.seconds, 1) for u in usages)
        peaks = max(u.total_mb for u in usages), max(u.worker_mb for u in usages)
        return cls(statistics.median(each), *peaks, each)


def measure(command):
    environment = os.environ | {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    total = worker = 0
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = psutil.Popen(list(map(str, command)), stdout=log, stderr=log, env=environment)
        while process.poll() is None:
            sizes = list(_sizes(process))
            total = max(total, sum(resident for resident, _ in sizes))
            worker = max([worker, *(peak for _, peak in sizes)])
            with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                process.wait(POLL_SECONDS)
        seconds = time.perf_counter() - start
        if process.returncode:
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read()[-3000:]}")
    return Usage(seconds, total >> 20, worker >> 20)


def _sizes(process):
    """The resident memory of each process in the family, and its peak if it is a Python worker or stands alone."""
    with suppress(psutil.Error):
        family = [process, *process.children(recursive=True)]
        for member in family:
            with suppress(psutil.Error):  # it may have ended
                is_worker = "pyspark.daemon" in member.cmdline() or (len(family) == 1 and "python" in member.name())
                yield member.memory_info().rss, _peak(member) if is_worker else 0


def _peak(process):
    """Linux keeps a high-water mark, which also catches a peak between two looks."""
    with suppress(FileNotFoundError), open(f"/proc/{process.pid}/status") as status:  # noqa: PTH123
        for line in status:
            if line.startswith("VmHWM"):
                return int(line.split()[1]) << 10
    return process.memory_info().rss
