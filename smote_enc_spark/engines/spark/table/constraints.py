"""The user's SQL conditions on a row. Each is parsed alone, and sees the row under the user's own names."""

from collections.abc import Collection, Sequence
from functools import reduce
from operator import or_

from pyspark.errors import AnalysisException, ArithmeticException, DateTimeException, IllegalArgumentException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from smote_enc_spark.engines.spark.runtime import analyzed
from smote_enc_spark.engines.spark.table.columns import Table
from smote_enc_spark.engines.spark.table.labels import LabelledTable
from smote_enc_spark.errors import (
    InvalidParameterError,
)
from smote_enc_spark.sql import columns_read

INNER_ROW = "_smote_enc_row"


def count_breaches(table: LabelledTable, wanted: Collection[int], constraints: Sequence[str]) -> list[int]:
    rows = table.rows(wanted).select(*_named(table))
    for constraint in constraints:
        _refuse_unusable(table, rows, constraint)
    try:
        return list(rows.agg(*(F.count(F.when(_breaks(constraint), 1)) for constraint in constraints)).collect()[0])
    except (ArithmeticException, DateTimeException, IllegalArgumentException) as error:
        raise InvalidParameterError(
            f"A constraint fails on a real row. Guard it, as with try_divide or try_cast. Spark says: {_reason(error)}"
        ) from None


def with_breach(table: Table, rows: DataFrame, constraints: Sequence[str]) -> DataFrame:
    """Adds `breach` to a frame of the table's columns: whether any of the conditions is false."""
    named = rows.select(F.struct("*").alias(INNER_ROW), *_named(table))
    return named.select(f"{INNER_ROW}.*", reduce(or_, map(_breaks, constraints)).alias("breach"))


def _breaks(constraint: str) -> Column:
    """As in SQL's CHECK, null is no breach."""
    return F.expr(constraint).eqNullSafe(False)


def _named(table: Table) -> list[Column]:
    roles = enumerate(table.roles.by_name.items())
    return [F.col(f"c{i}").alias(name) for i, (name, role) in roles if role not in ("id", "weight", "lineage")]


def _refuse_unusable(table: Table, rows: DataFrame, constraint: str) -> None:
    try:
        analyzed(rows.select(_breaks(constraint)))
        analyzed(rows.where(F.expr(constraint)))  # A filter takes no aggregate, window or number.
        analyzed(rows.agg(F.count(_breaks(constraint))))  # An aggregate takes no nondeterministic expression.
    except AnalysisException as error:
        for name in columns_read([constraint], table.roles.by_name):
            if table.roles.by_name[name] == "id":
                raise InvalidParameterError(
                    f"The constraint {constraint!r} reads {name!r}, which is an id and so null in new rows."
                    " List that column in passthrough_cols instead, or drop the constraint."
                ) from None
            if table.roles.by_name[name] == "weight":
                raise InvalidParameterError(
                    f"The constraint {constraint!r} reads the weights, which are scaled afterwards. Drop it."
                ) from None
        raise InvalidParameterError(
            f"The constraint {constraint!r} is not a deterministic SQL condition on one row. Write one such as"
            f' "end >= start", with odd names in backticks. Spark says: {_reason(error)}'
        ) from None


def _reason(error: Exception) -> str:
    return str(error).strip().splitlines()[0].split(" SQLSTATE")[0].rstrip(";")
