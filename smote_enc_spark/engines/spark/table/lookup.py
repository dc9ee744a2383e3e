"""Joins on keys. The keys must still be those of the earlier passes, and only a small side may be broadcast."""

from collections.abc import Collection, Sequence

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from smote_enc_spark.engines.spark.errors import format_input_changed
from smote_enc_spark.engines.spark.table.columns import TEXT
from smote_enc_spark.engines.spark.table.keys import CHANGED, CHECKSUM, is_flat
from smote_enc_spark.errors import (
    InputChangedError,
)

VALUE_BYTES = 16  # besides its text
PARENT_BYTES = 48  # the array and the struct around a row's values
KEY_BYTES = 32  # with its place in a hash table
MAX_BROADCAST_BYTES = 64 << 20


def lookup(frame: DataFrame, size: float) -> DataFrame:
    """The frame as the right side of a join, broadcast if its `size` in bytes is small.

    Spark must not choose: it takes what a UDF makes for tiny, and would send all new rows through the driver.
    """
    return F.broadcast(frame) if size <= MAX_BROADCAST_BYTES else frame.hint("merge")


def bytes_sql(fields: Sequence[T.StructField], columns: Collection[int]) -> str:
    """What a row's values in those columns take in a lookup. A nested one, which Spark cannot measure, is too large."""
    fixed = KEY_BYTES + PARENT_BYTES
    fixed += sum(VALUE_BYTES if is_flat(fields[i].dataType) else MAX_BROADCAST_BYTES for i in columns)
    varying = [f"c{i}" for i in columns if isinstance(fields[i].dataType, (*TEXT, T.BinaryType))]
    return _sum_sql(
        [f"{min(fixed, MAX_BROADCAST_BYTES + 1)}L", *(f"bigint(nvl(octet_length({c}), 0))" for c in varying)]
    )


def _sum_sql(terms: Sequence[str]) -> str:
    """By halves, since a chain of a thousand terms overflows the stack of Spark's parser."""
    middle = len(terms) // 2
    return f"({_sum_sql(terms[:middle])} + {_sum_sql(terms[middle:])})" if middle else terms[0]


def with_parent(new: DataFrame, key: str, keyed: DataFrame, values: Sequence[Column], size: float) -> DataFrame:
    """Adds the `values` of the real row that each new row's `key` names. If the input has lost it, the action fails.

    They travel in an array and come out through `inline`. So they keep their nullability, and no later filter can
    make the join an inner one, which would drop the row in silence.
    """
    parents = keyed.select(F.col("key").alias(key), F.array(F.struct(*values)).alias("parent"))
    found = F.coalesce(F.col("parent"), F.raise_error(format_input_changed(CHANGED)))
    return new.join(lookup(parents, size), key, "left").select("*", F.inline(found)).drop("parent")


def guarded(keyed: DataFrame) -> DataFrame:
    """Keyed rows on which an action fails if they are no longer those of now."""
    total = keyed.agg(F.expr(CHECKSUM).alias("checksum"))
    if (now := total.collect()[0].checksum) is None:
        raise InputChangedError(CHANGED)
    guard = total.where(F.assert_true(F.col("checksum") == now, format_input_changed(CHANGED)).isNull())
    # Always true, but an equality: under a cross join Spark 4 leaves the rows in many tiny partitions.
    return keyed.join(F.broadcast(guard), F.expr("pmod(content, 1) = pmod(checksum, 1)"), "left_semi")
