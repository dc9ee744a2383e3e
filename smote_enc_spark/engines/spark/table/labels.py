"""Picking rows by class. A label is compared as a value, and never read as SQL."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from smote_enc_spark.engines.spark.table.columns import Table, arrow_type, level_sql
from smote_enc_spark.engines.spark.table.keys import with_keys
from smote_enc_spark.method.classes import UNLABELLED, Classes


@dataclass(frozen=True)
class LabelColumn:
    column: Column
    data_type: T.DataType

    def among(self, labels: Sequence[Any]) -> Column:
        """A filter by which Spark can skip partitions and files."""
        if isinstance(self.data_type, T.FloatType | T.DoubleType) and 0 in labels:
            return self.position(labels) != UNLABELLED  # a file's own filter would drop −0.0
        return self.column.isin(self._literals(labels))

    def position(self, labels: Sequence[Any]) -> Column:
        """The position of a row's label in `labels`, or `UNLABELLED`."""
        position = F.call_function("array_position", F.array(*self._literals(labels)), self.column)
        return F.coalesce(position - 1, F.lit(UNLABELLED)).cast("int")

    def _literals(self, labels: Sequence[Any]) -> list[Column]:
        return [F.lit(label).cast(self.data_type) for label in labels]


@dataclass(frozen=True)
class LabelledTable(Table):
    """A table whose classes are known. A row's class goes in the column `cls`."""

    classes: Classes
    seed: int

    @cached_property
    def _label(self) -> LabelColumn:
        column = self.roles.label
        return LabelColumn(F.expr(self.value_sql(column)), arrow_type(self.fields[column].dataType))

    @cached_property
    def cls(self) -> Column:
        return self._label.position(self.classes.labels)

    def tag(self, frame: DataFrame) -> DataFrame:
        """Add `cls` to a frame of the table's columns."""
        return frame.withColumn("cls", self.cls)

    def rows(self, wanted: Collection[int] | None = None) -> DataFrame:
        """The rows of the `wanted` classes, or all labelled rows."""
        if wanted is None:
            return self.tag(self.frame).where(f"cls != {UNLABELLED}")
        return self.tag(self.frame.where(self._label.among([self.classes.labels[cls] for cls in wanted])))

    def keyed(self, frame: DataFrame) -> DataFrame:
        return with_keys(self, frame, self.seed)

    def for_search(self, keyed: DataFrame, *kept: str) -> DataFrame:
        """What Python gets to see of keyed rows: `key`, `cls`, `label`, the features and their levels' hashes."""
        rows = self.with_features(keyed, "key", "cls", f"{self.value_sql(self.roles.label)} as label", *kept)
        return rows.selectExpr("*", *(f"xxhash64({level_sql(f)}) as {f.hash_slot}" for f in self.roles.nominal))


def among(classes: Collection[int]) -> str:
    return f"cls in ({', '.join(map(str, classes))})" if classes else "false"
