"""What the two plans have in common: what is asked of them, and how they split the making among tasks."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from smote_enc_spark.engines.spark.runtime import MOST_ROWS_PER_TASK, Cache, busy_tasks, cores, to_arrow
from smote_enc_spark.engines.spark.table.keys import CHANGED
from smote_enc_spark.engines.spark.table.labels import LabelledTable
from smote_enc_spark.engines.spark.table.new_columns import NewColumns
from smote_enc_spark.errors import (
    InputChangedError,
)
from smote_enc_spark.method.generators.base import BaseBatch
from smote_enc_spark.method.search import SearchSpec
from smote_enc_spark.method.synthesis import Synthesis
from smote_enc_spark.method.variants.base import Scores, Weights
from smote_enc_spark.neighbors.arrays import rows_by_value


@dataclass(frozen=True)
class Request:
    """Make `amounts[cls]` new rows of each class."""

    amounts: dict[int, int]
    weights: Weights | None
    """From the plan's `held_scores`. None for even shares."""
    synthesis: Synthesis
    columns: NewColumns


@dataclass(frozen=True)
class NewRows:
    rows: DataFrame
    recalls: dict[int, float]
    """As measured, of the classes that were searched approximately."""
    joined_bytes: int
    """The sum of that column over the plan's rows."""


@dataclass
class Plan(ABC):
    """A way to search the `rows` of the raised classes and to make new ones.

    Each row also has `joined_bytes`: the size of its values that Spark will join to the new rows.
    """

    name: ClassVar[str]
    table: LabelledTable
    keyed: DataFrame
    """The same rows in the table's own columns."""
    rows: DataFrame
    specs: list[SearchSpec]

    @abstractmethod
    def measure(self) -> list[SearchSpec]:
        """Complete the specs with what a sample of the rows tells."""

    @abstractmethod
    def sample(self, key_limits: Mapping[int, int]) -> dict[int, pa.Table]:
        """As `Engine.sample_classes`."""

    @abstractmethod
    def held_scores(self, scores: DataFrame, cache: Cache) -> Scores:
        """Computes a variant's `key`, `cls` and `score` once, and keeps them for `new_rows`."""

    @abstractmethod
    def new_rows(self, request: Request) -> NewRows: ...

    def task_split(self, request: Request, senders: int) -> "TaskSplit":
        total = sum(request.amounts.values())
        tasks = max(busy_tasks(self.rows.sparkSession, total), math.ceil(total / MOST_ROWS_PER_TASK))
        return TaskSplit(senders, tasks, math.ceil(1.1 * total / tasks))


@dataclass(frozen=True)
class TaskSplit:
    """Spreads bases over the tasks, so that even a tiny class with millions of new rows keeps every core busy."""

    senders: int
    tasks: int
    batch_rows: int

    def distribute(self, sender: int, batch: BaseBatch) -> Iterator[tuple[int, BaseBatch]]:
        """The batch in parts, each with an address of its own."""
        return ((sender + number * self.senders, part) for number, part in enumerate(batch.split(self.batch_rows)))


def collect(frame: DataFrame) -> pa.Table:
    # Spark 4 needs no Python task for this. Those of Spark 3.5 are costly, so they are made few.
    rows = frame.toArrow() if hasattr(frame, "toArrow") else to_arrow(frame.coalesce(2 * cores(frame.sparkSession)))
    if not len(rows):
        raise InputChangedError(CHANGED)
    return rows.combine_chunks()


def by_class(rows: pa.Table) -> dict[int, pa.Table]:
    """Each class's rows in the order of their keys."""
    by_key = np.argsort(rows["key"].to_numpy())
    return {cls: rows.take(by_key[its]) for cls, its in rows_by_value(rows["cls"].to_numpy()[by_key])}
