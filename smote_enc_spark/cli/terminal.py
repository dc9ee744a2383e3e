"""The result on standard output, and progress on standard error: a line for each phase, and a bar."""

import logging
import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TextIO

from smote_enc_spark import progress

BAR_WIDTH = 30
SECONDS_BEFORE_A_BAR = 1.0
CLEAR_LINE = "\r\x1b[K"


def show(text: object) -> None:
    """A reader that has left, as `head` does, must not stop the run or make it seem to have failed."""
    try:
        print(text, flush=True)
    except BrokenPipeError:
        _discard_output(sys.stdout)


def tell(text: str, stream: TextIO, end: str = "\n") -> None:
    """Progress that cannot be written, as to a full disk, is no reason to stop the run."""
    try:
        print(text, end=end, file=stream, flush=True)
    except OSError:
        _discard_output(stream)


def _discard_output(stream: TextIO) -> None:
    """Python would otherwise fail on the buffered text as it exits."""
    with suppress(OSError), Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


class Phases(logging.StreamHandler):  # type: ignore[type-arg]
    def __init__(self, stream: TextIO) -> None:
        super().__init__(stream)
        self._start = self._phase_start = time.time()
        self._bar = ""

    def format(self, record: logging.LogRecord) -> str:
        return f"{self._clock()} {record.getMessage()}"

    def emit(self, record: logging.LogRecord) -> None:
        self._draw("")
        self._phase_start = time.time()
        tell(self.format(record), self.stream)

    def report(self, done: int, total: int) -> None:
        """The bar goes once its work is done, so that nothing else is printed over it."""
        is_long = time.time() - self._phase_start >= SECONDS_BEFORE_A_BAR
        filled = "#" * (BAR_WIDTH * done // total) if total else ""
        self._draw(f"{self._clock()} [{filled:{BAR_WIDTH}}] {done / total:.0%}" if is_long and done < total else "")

    def _clock(self) -> str:
        minutes, seconds = divmod(int(time.time() - self._start), 60)
        return f"[{minutes:02}:{seconds:02}]"

    def _draw(self, bar: str) -> None:
        if bar != self._bar:
            self._bar = bar
            tell(CLEAR_LINE + bar, self.stream, end="")


@contextmanager
def shown_progress(quiet: bool) -> Iterator[None]:
    phases, logger = Phases(sys.stderr), logging.getLogger("smote_enc_spark")
    with ExitStack() as undo:
        undo.callback(logger.setLevel, logger.level)
        undo.callback(logger.removeHandler, phases)
        logger.addHandler(phases)
        logger.setLevel(logging.WARNING if quiet else logging.INFO)
        if sys.stderr.isatty() and not quiet:
            undo.callback(phases.report, 0, 0)
            undo.callback(progress.listener.reset, progress.listener.set(phases.report))
        yield
