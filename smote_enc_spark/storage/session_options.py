"""Reading and temporarily setting options of the Spark session."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pyspark.sql import SparkSession

from smote_enc_spark.engines.spark.errors import SPARK_ERRORS


def get_option(spark: SparkSession, key: str) -> str | None:
    """Return the option's value, or None if it is unset or hidden, as most options are on serverless compute."""
    with suppress(*SPARK_ERRORS):
        return spark.conf.get(key, None)
    return None


@contextmanager
def override_option(spark: SparkSession, key: str, value: str) -> Iterator[None]:
    """Set the option for the duration of the block."""
    previous_value = spark.conf.get(key, None)
    spark.conf.set(key, value)
    try:
        yield
    finally:
        if previous_value is None:
            spark.conf.unset(key)
        else:
            spark.conf.set(key, previous_value)


def can_set_option(spark: SparkSession, key: str, value: str) -> bool:
    with suppress(*SPARK_ERRORS), override_option(spark, key, value):
        return True
    return False
