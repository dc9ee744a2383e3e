"""A table's features as the models and the reports see them."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from smote_enc_spark.engines.spark.table.labels import LabelColumn
from smote_enc_spark.method.roles import Feature
from smote_enc_spark.sql import backticked


def column(name: str) -> Column:
    return F.col(backticked(name))


def value_of(feature: Feature) -> Column:
    """In a frame from `Table.features_of`: a level as it is, or a number as a double that is null if missing."""
    value = F.col(feature.slot)
    if feature.is_nominal:
        return value
    return F.when(F.abs(value.cast("double")) < float("inf"), value.cast("double"))  # Spark sorts NaN above infinity


def label_column(df: DataFrame, name: str) -> LabelColumn:
    return LabelColumn(column(name), df.select(column(name)).schema[0].dataType)
