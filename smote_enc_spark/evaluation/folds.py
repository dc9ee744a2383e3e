"""Folds depend on the rows and the seed, but not on their order or partitioning. Each engine cuts its own table."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

import numpy as np

from smote_enc_spark.errors import InvalidInputError, InvalidParameterError
from smote_enc_spark.evaluation.design import Design
from smote_enc_spark.method.engine import Rows
from smote_enc_spark.neighbors.arrays import Array

TIMES_SAMPLED = 20_000


@dataclass(frozen=True)
class Split:
    """The parts of a table that one fold trains on, and the one that it scores."""

    train: tuple[int, ...]
    test: int

    @property
    def inner(self) -> "Split":
        """For tuning. One training part stands in for unseen rows, since a model is too sure of its own."""
        return Split(self.train[:-1], self.train[-1])


def rotations(folds: int) -> list[Split]:
    return [Split(tuple((test - step) % folds for step in range(1, folds)), test) for test in range(folds)]


@dataclass(frozen=True)
class Periods:
    """Spans of time with about as many rows of the scored class each.

    Rows of one time share a period, so few distinct times give fewer folds. Only the first period is cut in two
    regardless, which gives the first fold rows to tune a threshold on.
    """

    starts: list[float]
    """Of all but the first."""
    middle: tuple[float, int]
    """The time and the draw of the row at which the first is cut."""

    @classmethod
    def of(cls, sample: list[tuple[float, int]], folds: int) -> "Periods":
        """From the time and a random draw of some rows of the scored class."""
        sample = sorted(sample)
        times = np.array([moment for moment, _ in sample])
        distinct = np.unique(times)
        starts = distinct[1:] if len(distinct) <= folds + 1 else _even_starts(times, folds)
        if len(starts) < 2:
            raise InvalidParameterError(
                f"The scored class falls into only {len(starts) + 1} period(s) of time_col, and two folds take three."
                " Use a finer time, or leave out time_col."
            )
        return cls(starts.tolist(), sample[int((times < starts[0]).sum()) // 2])

    @property
    def splits(self) -> list[Split]:
        """Each trains on the past and is scored on the period that follows."""
        return [Split(tuple(range(test)), test) for test in range(2, len(self.starts) + 2)]


class Parts(ABC):
    """The labelled rows of a table, each in a numbered part."""

    @abstractmethod
    def rows(self, parts: Sequence[int]) -> Rows: ...

    @abstractmethod
    def sizes(self) -> list[tuple[int, int, int, float, int]]:
        """For each part and target: those two, its rows, their weight, and how many weights are usable."""

    @abstractmethod
    def inputs(self, rows: Rows) -> list[Array]:
        """Of some of its rows, or of a sampler's result: the targets, the weights, and the design's inputs."""


class Dataset(ABC):
    """What the models and the constraints read of a table, and beside it each row's group or time, if any."""

    rows: Rows

    @abstractmethod
    def stratified(self, design: Design, folds: int, rows: int, seed: int) -> AbstractContextManager[Parts]:
        """Deals each class's rows, or whole groups, to the parts in turn. A group goes with its smallest class."""

    @abstractmethod
    def periods(self, design: Design, scored: int, key_limit: int, folds: int, seed: int) -> Periods:
        """From the rows of the `scored` target whose draw is up to `key_limit`."""

    @abstractmethod
    def in_time(self, design: Design, periods: Periods, rows: int, seed: int) -> AbstractContextManager[Parts]: ...


def no_time(name: str, type_name: str) -> InvalidParameterError:
    return InvalidParameterError(
        f"time_col names {name!r}, which has the type {type_name}. Cast it to a date, timestamp or number."
    )


def refuse_untimed(rows: int) -> None:
    if rows:
        raise InvalidInputError(f"time_col is missing in {rows:,} labelled rows. Fill it in, or leave those rows out.")


def _even_starts(times: Array, folds: int) -> Array:
    """Of all periods but the first. Each takes an equal part of the rows that are left, and all rows of its times."""
    starts, taken = [], 0
    for left in range(folds + 1, 1, -1):
        last = times[taken + max(1, (len(times) - taken) // left) - 1]
        if (taken := int(np.searchsorted(times, last, side="right"))) == len(times):
            break
        starts.append(times[taken])
    return np.array(starts)
