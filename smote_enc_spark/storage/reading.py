"""Opening the input on Spark, at one version if it has versions."""

import re
from contextlib import ExitStack, suppress
from dataclasses import replace

from pyspark.sql import SparkSession

from smote_enc_spark.engines.spark.errors import SPARK_ERRORS
from smote_enc_spark.engines.spark.input import mark_deterministic
from smote_enc_spark.engines.spark.input.table_versions import (
    VERSIONED_PROVIDERS,
    get_delta_version,
    read_current_version,
)
from smote_enc_spark.engines.spark.runtime import Cache, analyzed
from smote_enc_spark.errors import InvalidInputError, MissingDependencyError
from smote_enc_spark.storage import catalog
from smote_enc_spark.storage.delta import require_delta
from smote_enc_spark.storage.disk import DiskLocation
from smote_enc_spark.storage.failures import root_cause
from smote_enc_spark.storage.listing import Listing
from smote_enc_spark.storage.source import Source, pandas_index
from smote_enc_spark.storage.spark_parquet_scan import read_parquet
from smote_enc_spark.storage.spark_partitions import PartitionedScan
from smote_enc_spark.storage.spark_text import read_text
from smote_enc_spark.storage.stores import locate
from smote_enc_spark.storage.table_names import TableName
from smote_enc_spark.storage.text.options import TextOptions
from smote_enc_spark.storage.text.parts import Reader

NO_ZSTANDARD_CODEC = re.compile(
    r"native zStandard library|ZStandardCodec.*UnsatisfiedLink|buildSupportsZstd", re.DOTALL
)


def read_path(spark: SparkSession, path: str, format: str | None, options: TextOptions, resources: ExitStack) -> Source:
    """Open a file, a folder or a glob. Its rows can be read until `resources` is closed."""
    listing = Listing.of(locate(spark, path), format)
    if listing.format == "delta":
        return _read_delta(spark, listing)
    _check_non_ascii_paths(spark, listing)
    try:
        return _read_files(spark, listing, options, resources)
    except SPARK_ERRORS as error:
        if NO_ZSTANDARD_CODEC.search(str(error)):
            raise MissingDependencyError(
                f"This Spark cannot decompress the .zst files of {listing.given}, since Hadoop's native Zstandard "
                "library is not installed. Pass --engine arrow, use Spark 4.1 or later, or decompress the files."
            ) from error
        raise InvalidInputError(f"Cannot read {listing.given} as {listing.format}: {root_cause(error)}") from error


def _check_non_ascii_paths(spark: SparkSession, listing: Listing) -> None:
    """A JVM that runs in an ASCII locale omits local files with other characters from a listing, without an error."""
    files = (file for file in listing.files if isinstance(file, DiskLocation) and not file.uri.isascii())
    if file := next(files, None):
        try:
            analyzed(spark.read.text(file.literal))
        except SPARK_ERRORS as error:
            raise InvalidInputError(
                f"Spark cannot open {file}, whose path is not ASCII. Start Spark in a UTF-8 locale, such as "
                f"LC_ALL=C.UTF-8. {root_cause(error)}"
            ) from error


def _read_files(spark: SparkSession, listing: Listing, options: TextOptions, resources: ExitStack) -> Source:
    if listing.format == "parquet":
        df, columns = read_parquet(spark, listing, options, resources)
        notes = (*listing.notes, *columns.notes)
        return Source.of_files(df, df.columns, listing, nominal_cols=(*columns.categories,), notes=notes)
    scan, paths = PartitionedScan(spark, listing), [path.literal for path in listing.scan_paths]
    if listing.format == "orc":
        # Unless schemas are merged, a column that the first file lacks is silently dropped.
        df = scan.add_columns(scan.create_reader().option("mergeSchema", True).orc(paths))
        scan.check_columns(df, options)
        return Source.of_files(df, df.columns, listing, notes=listing.notes)
    cache = Cache()
    resources.callback(cache.release)
    df, text = read_text(scan, paths, Reader.of(listing.files, listing.format, options), cache)
    replace(scan, stored_names=listing.partitions.find_stored_columns(text.schema.names)).check_columns(df, options)
    return Source.of_files(df, df.columns, listing, index_cols=text.index_cols, notes=(*listing.notes, *text.notes))


def read_table(spark: SparkSession, table: str) -> Source:
    """Open a catalog table, at its current version if it has versions."""
    name = TableName.resolve(spark, table)
    info = catalog.describe(spark, name)
    if info is None:
        raise InvalidInputError(
            f"There is no table {table} ({name}). Check its catalog and schema, or use --input for files."
        )
    df = spark.table(name.sql)
    tables, locations = catalog.behind_view(df) if info.is_view else ([], catalog.locations(spark, info))
    source = Source(
        df,
        str(name),
        info.provider or "table",
        tuple(locations),
        tables=(name, *tables),
        index_cols=pandas_index(df.columns),
    )
    if info.is_view or info.provider not in VERSIONED_PROVIDERS:
        return source
    with suppress(*SPARK_ERRORS):  # Databricks refuses history and time travel under row filters and column masks.
        version, rows = read_current_version(spark, name.sql, info.provider)
        source = replace(source, version=version)
        if rows is not None:
            return replace(source, df=mark_deterministic(rows))
    return replace(source, needs_snapshot=True)


def _read_delta(spark: SparkSession, listing: Listing) -> Source:
    (root,) = listing.roots
    require_delta(spark, f"{root} is a Delta table")
    version = get_delta_version(spark, TableName.of_delta_folder(spark, root.uri).sql)
    df = spark.read.format("delta").option("versionAsOf", version).load(root.uri)
    return replace(Source.of_files(mark_deterministic(df), df.columns, listing, version=version), name=str(root))
