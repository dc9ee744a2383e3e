"""Progress of a run: the phase that has started, and the fraction of its tasks that are complete."""

import logging
from collections.abc import Callable
from contextvars import ContextVar
from enum import Enum, auto

listener: ContextVar[Callable[[int, int], None] | None] = ContextVar("listener", default=None)
"""Receives the number of completed tasks and the total. Both are 0 while no task runs."""


class Phase(Enum):
    """The phases of a run, in order."""

    START_SPARK = auto()
    READ = auto()
    COUNT = auto()
    STATISTICS = auto()
    BASE_WEIGHTS = auto()
    SEARCH = auto()
    CLEAN = auto()
    WRITE = auto()
    VERIFY = auto()
    COMMIT = auto()
    REPORT = auto()


def log_phase(phase: Phase, message: str, *arguments: object) -> None:
    """Log the start of `phase` at INFO level. The log record carries it as the attribute `phase`."""
    logging.getLogger("smote_enc_spark").info(message, *arguments, extra={"phase": phase})
