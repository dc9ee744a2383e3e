"""Work on all cores. NumPy and Arrow release the interpreter's lock."""

import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import islice
from typing import Any, TypeVar

import pyarrow as pa

from smote_enc_spark import progress
from smote_enc_spark.engines.arrow.system_limits import get_cpu_limit

T = TypeVar("T")
R = TypeVar("R")
_thread_limit: ContextVar[int] = ContextVar("thread_limit", default=sys.maxsize)


def cores() -> int:
    """Return the number of worker threads. `OMP_NUM_THREADS`, which joblib sets in its workers, lowers it."""
    return min(int(pa.cpu_count()), get_cpu_limit(), _thread_limit.get())


@contextmanager
def limit_threads(thread_count: int) -> Iterator[None]:
    """Cap `cores()` in the current context and in its workers. Other threads of the process are unaffected."""
    token = _thread_limit.set(thread_count)
    try:
        yield
    finally:
        _thread_limit.reset(token)


def in_parallel(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """The results in order. Only a few are made ahead, so that memory stays bounded."""
    total, report = len(items) if isinstance(items, Sized) else 0, progress.listener.get()
    if total == 1:
        yield from map(work, items)
        return
    threads, left = ThreadPoolExecutor(cores(), initializer=_thread_limit.set, initargs=(cores(),)), iter(items)
    try:
        running, done = deque(threads.submit(work, item) for item in islice(left, 2 * cores())), 0
        while running:
            result, done = running.popleft().result(), done + 1
            running.extend(threads.submit(work, item) for item in islice(left, 1))
            if report and total:
                report(done, total)
            yield result
    finally:
        threads.shutdown(cancel_futures=True)


class _SerialBlas:
    """A matrix product keeps to the thread that asks for it. The setting is the process's, so its users are counted."""

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._limit = _libraries().limit(limits=1, user_api="blas")
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._limit.restore_original_limits()


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController  # A cluster that gets this package as a zip may lack it.

    return ThreadpoolController()


serial_blas = _SerialBlas()
