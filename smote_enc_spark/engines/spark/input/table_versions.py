"""Reads a Delta or Iceberg table at its current version. Table names are SQL identifiers, already quoted."""

from pyspark.sql import DataFrame, SparkSession

from smote_enc_spark.engines.spark.runtime import analyzed

VERSIONED_PROVIDERS = ("delta", "iceberg")


def get_delta_version(spark: SparkSession, table: str) -> int:
    return int(spark.sql(f"DESCRIBE HISTORY {table} LIMIT 1").collect()[0][0])


def get_iceberg_snapshot_id(spark: SparkSession, table: str) -> int | None:
    """Return None for a table that has never been written."""
    rows = spark.sql(f"SELECT snapshot_id FROM {table}.refs WHERE name = 'main'").collect()
    return int(rows[0][0]) if rows else None


def read_version(spark: SparkSession, table: str, version: int | None) -> DataFrame:
    return analyzed(spark.sql(f"SELECT * FROM {table} VERSION AS OF {version}"))


def read_current_version(spark: SparkSession, table: str, provider: str) -> tuple[int | None, DataFrame | None]:
    """Return the current version and its rows. The rows are None if time travel would return other columns."""
    if provider == "delta":
        version = get_delta_version(spark, table)
        return version, read_version(spark, table, version)
    if (snapshot_id := get_iceberg_snapshot_id(spark, table)) is None:
        return None, None
    # A snapshot has the schema of its time. Equal names are no proof: a column may have been dropped and added again.
    changes = spark.table(f"{table}.metadata_log_entries").where(f"latest_snapshot_id = {snapshot_id}").collect()
    rows = read_version(spark, table, snapshot_id)
    return snapshot_id, rows if len(changes) == 1 and rows.schema == spark.table(table).schema else None
