"""Deferring Ctrl-C while Spark runs a statement that commits."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any
from weakref import WeakSet

CANCEL_INTERVAL_SECONDS = 0.5
_deferring_handlers: WeakSet[Callable[..., None]] = WeakSet()  # Of nested blocks, only the outermost defers.


class JobInterrupt(KeyboardInterrupt):
    """Ctrl-C in the command. `cancel_jobs` cancels those of its Spark jobs that are running at the time."""

    def __init__(self, cancel_jobs: Callable[[], None]) -> None:
        super().__init__()
        self.cancel_jobs = cancel_jobs


def set_interrupt_handler(handler: Any) -> None:
    """Install a SIGINT handler. Only the main thread can, and only it receives the signal."""
    if handler is not None and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, handler)


@contextmanager
def defer_interrupt() -> Iterator[None]:
    """Postpone the first `JobInterrupt` until the block ends, and cancel every job that it starts meanwhile.

    A statement keeps running in the JVM after Python abandons the call, so it could commit after the rollback has read
    the table's history.
    """
    handler: Any = signal.getsignal(signal.SIGINT)
    if not callable(handler) or handler in _deferring_handlers:
        yield
        return
    cancellers: list[threading.Thread] = []
    is_finished = threading.Event()

    def cancel_until_finished(interrupt: JobInterrupt) -> None:
        while not is_finished.wait(CANCEL_INTERVAL_SECONDS):
            interrupt.cancel_jobs()

    def handle_interrupt(signal_number: int, frame: FrameType | None) -> None:
        set_interrupt_handler(handler)
        try:
            handler(signal_number, frame)
        except JobInterrupt as interrupt:
            cancellers.append(threading.Thread(target=cancel_until_finished, args=(interrupt,), daemon=True))
            cancellers[0].start()

    _deferring_handlers.add(handle_interrupt)
    set_interrupt_handler(handle_interrupt)
    try:
        yield
    finally:
        set_interrupt_handler(handler)
        is_finished.set()
        if cancellers:
            cancellers[0].join()  # Otherwise it could cancel a job of the rollback.
            raise KeyboardInterrupt
