"""Computes an input once, or, where checkpoints are not supported, verifies its checksums on every read.

`persist` is no substitute: a cached plan keeps the partitions that adaptive execution would merge, so a sample of it
selects other rows, and Spark recomputes a cache when its source is written.
"""

from pyspark.errors import PySparkException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from smote_enc_spark.engines.spark.errors import format_input_changed
from smote_enc_spark.engines.spark.input.determinism import mark_deterministic
from smote_enc_spark.engines.spark.table.columns import by_position
from smote_enc_spark.engines.spark.table.keys import CHECKSUM, content_sql, sql_array

CHECKSUM_MISMATCH = format_input_changed(
    "The input returned other rows when it was read again, and this Spark does not support checkpoints. Its source has"
    " changed, or it has a sample, a split, a limit or an aggregate. Save the input as a table, then resample that."
)
MAX_BUCKETS = 4096
ROWS_PER_BUCKET = 50_000


def checkpoint_input(df: DataFrame) -> DataFrame:
    """Return a DataFrame whose actions read the rows that `df` returns now, or fail."""
    frame = by_position(df)
    try:
        frame = frame.localCheckpoint()
    except PySparkException:  # If the input itself is at fault, the next query raises the error again.
        frame = _add_bucket_checksums(frame)
    return mark_deterministic(frame).toDF(*df.columns)


def _add_bucket_checksums(frame: DataFrame) -> DataFrame:
    """Let a row pass only if its hash bucket has the checksum that it has now.

    The check also removes the usual causes of a difference: it requires every column, no filter can be pushed below
    its window, and its shuffle gives the input a stage of its own.
    """
    hashed = frame.selectExpr("*", f"{content_sql(frame.schema.fields, range(len(frame.columns)))} as content")
    groups = hashed.groupBy(F.expr(f"pmod(content, {MAX_BUCKETS})")).agg(F.count("*"), F.expr(CHECKSUM)).collect()
    bucket_count = min(MAX_BUCKETS, 2 ** (sum(count for _, count, _ in groups) // ROWS_PER_BUCKET).bit_length())
    checksums = [0] * bucket_count
    for group, _, checksum in groups:
        checksums[group % bucket_count] += checksum
    # One sentinel row per bucket, so that a bucket that has lost all its rows is checked too. It adds 0 to the sum.
    sentinels = frame.sparkSession.range(0, bucket_count, 1, 1).toDF("content")
    # The union makes columns nullable. `inline` restores the schema, and yields no row for a sentinel.
    packed = hashed.select("content", F.array(F.struct(*frame.columns)).alias("rows"))
    return (
        packed.unionByName(sentinels, allowMissingColumns=True)
        .selectExpr("*", f"int(pmod(content, {bucket_count})) as bucket")
        .selectExpr("*", f"{CHECKSUM} over (partition by bucket) = {sql_array(checksums)}[bucket] as is_unchanged")
        .select(F.inline(F.when(F.col("is_unchanged"), F.col("rows")).otherwise(F.raise_error(CHECKSUM_MISMATCH))))
    )
