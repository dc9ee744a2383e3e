"""The weight column of a result."""

from collections.abc import Collection, Mapping
from fractions import Fraction

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from smote_enc_spark.engines.spark.table.columns import Table, by_position
from smote_enc_spark.engines.spark.table.labels import LabelledTable
from smote_enc_spark.engines.spark.table.statistics import aggregate
from smote_enc_spark.method.classes import UNLABELLED


def totals(table: LabelledTable, wanted: Collection[int]) -> dict[int, Fraction]:
    column = f"c{table.roles.positions('weight')[0]}"
    moments = aggregate(table.rows(wanted), [column]).moments
    return {cls: moments[cls, column].total for cls in wanted}


def class_factor(table: LabelledTable, factors: Mapping[int, float]) -> Column:
    by_class = F.array(*(F.lit(factors.get(cls, 1.0)) for cls in range(UNLABELLED, len(table.classes.counts))))
    return F.coalesce(F.get(by_class, table.cls - UNLABELLED), F.lit(1.0))  # so that Spark knows it is never null


def scaled(table: Table, result: DataFrame, factor: Column) -> DataFrame:
    """`factor` reads the result by position."""
    columns, names = [F.col(f"c{i}") for i in range(len(result.columns))], result.columns
    if name := table.roles.weight_to_add:
        columns, names = [*columns, factor], [*names, name]
    for i in table.roles.positions("weight"):
        columns[i] = (columns[i].cast("double") * factor).alias(f"c{i}", metadata=table.fields[i].metadata)
    return by_position(result).select(*columns).toDF(*names)
