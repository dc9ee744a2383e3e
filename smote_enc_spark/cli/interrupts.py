"""Ctrl-C: stop the work, let the run clean up, and report only a failed rollback."""

import logging
import signal
import sys
import threading
import warnings
from collections.abc import Callable
from contextlib import ExitStack, suppress
from types import TracebackType
from typing import NoReturn

from smote_enc_spark.cli.terminal import tell
from smote_enc_spark.errors import OutputError
from smote_enc_spark.storage.failures import outside_errors
from smote_enc_spark.storage.signals import JobInterrupt, set_interrupt_handler

CANCEL_SECONDS = 10


class Interrupts:
    """Whatever fails after Ctrl-C leaves the block as one line and the status 130.

    PySpark's own handler calls the JVM over the connection that the interrupted call is still using, which breaks both.
    """

    def __init__(self) -> None:
        self._cancel_work: Callable[[], object] = lambda: None
        self._interrupted = False
        self._earlier_handler = signal.getsignal(signal.SIGINT)
        self._silence = ExitStack()

    def __enter__(self) -> "Interrupts":
        set_interrupt_handler(self._handle)
        return self

    def watch(self, cancel_work: Callable[[], object]) -> None:
        self._cancel_work = cancel_work
        set_interrupt_handler(self._handle)  # A new SparkContext has set its own.

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        set_interrupt_handler(self._earlier_handler)
        if self._interrupted or isinstance(error, KeyboardInterrupt):
            self._announce()
            self._silence.close()
            if isinstance(error, OutputError):  # The rollback failed, so the table may hold unverified rows.
                tell(f"smote-enc: {error}", sys.stderr)
            raise SystemExit(130) from None

    def _announce(self) -> None:
        if not self._interrupted:
            self._interrupted = True
            tell("smote-enc: interrupted", sys.stderr)

    def _handle(self, *_: object) -> NoReturn:
        self._announce()  # At once: spark-submit's JVM relays this process's output, and is ending too.
        # py4j logs a traceback for each call that is cut short, and PySpark warns if the JVM has ended first.
        logging.disable()
        self._silence.callback(logging.disable, logging.NOTSET)
        self._silence.enter_context(warnings.catch_warnings())
        warnings.simplefilter("ignore")
        canceller = threading.Thread(target=self._cancel, daemon=True)  # It gets a connection of its own.
        canceller.start()
        canceller.join(CANCEL_SECONDS)
        raise JobInterrupt(self._cancel)

    def _cancel(self) -> None:
        with suppress(*outside_errors()):  # Under spark-submit, Ctrl-C ends the JVM too.
            self._cancel_work()
