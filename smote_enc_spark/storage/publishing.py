"""Which kind of output a request means."""

from contextlib import suppress

from pyspark.sql import SparkSession

from smote_enc_spark.engines.spark.errors import SPARK_ERRORS
from smote_enc_spark.engines.spark.runtime import is_connect
from smote_enc_spark.errors import OutputError
from smote_enc_spark.storage import catalog
from smote_enc_spark.storage.delta import require_delta
from smote_enc_spark.storage.delta_folders import DeltaFolder
from smote_enc_spark.storage.folders import StagedFolder, WriteOnceFolder
from smote_enc_spark.storage.outputs import Output
from smote_enc_spark.storage.spark_parquet import SparkWriter
from smote_enc_spark.storage.staged_tables import StagedTable, previous_name
from smote_enc_spark.storage.stores import locate
from smote_enc_spark.storage.table_names import TableName
from smote_enc_spark.storage.tables import NewTable, OverwrittenTable, open_versioned_table

# Session catalogs that leave a new table to Spark's own.
DELEGATING_CATALOGS = ("builtin", "DeltaCatalog", "SparkSessionCatalog")


def open_output(
    spark: SparkSession,
    path: str | None,
    table: str | None,
    format: str | None,
    partition_by: list[str],
    overwrite: bool,
) -> Output:
    """Nothing is touched yet."""
    if format == "delta":
        require_delta(spark, "--output-format is delta")
    if table:
        name = TableName.resolve(spark, table)
        if name.delta_folder is None:
            return _open_table(spark, name, format, partition_by, overwrite)
        path, format = name.delta_folder, "delta"
    location = locate(spark, str(path))
    if format == "delta":
        return DeltaFolder(spark, location, overwrite, partition_by)
    if not location.can_write:
        raise OutputError(
            f"Over Spark Connect the job cannot manage the files of {location}, as plain Parquet needs. "
            "Use --output-format delta, --output-table, or a path that is mounted here too, such as a volume."
        )
    return (StagedFolder if location.can_rename else WriteOnceFolder)(SparkWriter(spark), location, overwrite)


def refuse_fleeting_table(spark: SparkSession, table: str) -> None:
    """For a session that ends with the job. A Spark Connect server outlives it, and so does a table found there."""
    if (
        not is_connect(spark)
        and spark.conf.get("spark.sql.catalogImplementation") == "in-memory"
        and str(spark.conf.get("spark.sql.catalog.spark_catalog", None) or "builtin").endswith(DELEGATING_CATALOGS)
        and (name := TableName.resolve(spark, table)).is_in_session_catalog
        and not catalog.describe(spark, name)
    ):
        raise OutputError(
            f"The output {name} would be in Spark's in-memory catalog, which is lost when the job ends. Start Spark "
            "with spark.sql.catalogImplementation=hive, name a table of another catalog, or use --output."
        )


def _open_table(
    spark: SparkSession, name: TableName, format: str | None, partition_by: list[str], overwrite: bool
) -> Output:
    existing = catalog.describe(spark, name)
    if existing and (versions := open_versioned_table(spark, existing)):
        if format not in (None, existing.provider):
            raise OutputError(f"The output {name} is a {existing.provider} table. Drop --output-format to keep it so.")
        return OverwrittenTable(spark, name, existing.provider, partition_by, overwrite, existing, versions)
    if existing:
        return StagedTable(spark, name, format or existing.provider, partition_by, overwrite, existing)
    if name.is_in_session_catalog:
        previous = catalog.describe(spark, previous_name(name))  # A killed run left it, and it will be put back.
        format = format or (previous.provider if previous else _default_format(spark))
        if format not in ("delta", "iceberg"):
            return StagedTable(spark, name, format, partition_by, overwrite, None)
    return NewTable(spark, name, format, partition_by, overwrite, None)


def _default_format(spark: SparkSession) -> str:
    with suppress(*SPARK_ERRORS):
        return str(spark.conf.get("spark.sql.sources.default")).lower()
    return "delta"  # Only Databricks hides the option.
