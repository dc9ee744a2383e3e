"""Parquet files as Spark scans, with the conversions that their footers call for."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import reduce

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import NullType

from smote_enc_spark.engines.spark.errors import SPARK_ERRORS
from smote_enc_spark.errors import InvalidInputError, format_names
from smote_enc_spark.sql import backticked
from smote_enc_spark.storage.disk import DiskLocation
from smote_enc_spark.storage.listing import Listing
from smote_enc_spark.storage.locations import Location
from smote_enc_spark.storage.parquet_schemas import FileSchema, SchemaCache, is_convertible, merge_types, read_footer
from smote_enc_spark.storage.parquet_types import (
    ParquetColumns,
    build_truncation_error,
    find_nanosecond_columns,
    inspect,
)
from smote_enc_spark.storage.session_options import override_option
from smote_enc_spark.storage.spark_partitions import PartitionedScan
from smote_enc_spark.storage.stored_partitions import find_stored_partition_columns
from smote_enc_spark.storage.text.options import TextOptions

NANOSECONDS_AS_INTEGERS = "spark.sql.legacy.parquet.nanosAsLong"
VECTORIZED_READER = "spark.sql.parquet.enableVectorizedReader"
COMPRESSED_BY_SPARK = re.compile(r"part-\d+-.*[-.]c\d+\.\w+\.parquet")
SCHEMA_MERGE_FAILURE = re.compile(r"CANNOT_MERGE_|Failed (to merge|merging)")
PROLEPTIC_WRITERS = ("parquet-cpp", "parquet-rs", "Polars", "DuckDB", "fastparquet")
MAX_SCAN_COUNT = 64
Schemas = dict[Location, FileSchema]
StoredTypes = tuple[tuple[str, pa.DataType, bool], ...]
"""For some columns of a file: the name, the type, and whether it is stored in nanoseconds."""


def read_parquet(
    spark: SparkSession, listing: Listing, options: TextOptions, resources: ExitStack
) -> tuple[DataFrame, ParquetColumns]:
    """Return file scans with deterministic projections. They can be read until `resources` is closed."""
    schemas = _inspect_files(spark, _choose_inspected_files(listing), resources)
    try:
        return _load_files(spark, listing, schemas, options, resources)
    except SPARK_ERRORS as error:
        if len(schemas) == len(listing.files) or not SCHEMA_MERGE_FAILURE.search(str(error)):
            raise
    return _load_files(spark, listing, _inspect_files(spark, listing.files, resources), options, resources)


def _choose_inspected_files(listing: Listing) -> list[Location]:
    """Spark's own compressed files need no conversion, and a remote footer costs a request or a job."""
    foreign_files = [file for file in listing.files if not COMPRESSED_BY_SPARK.match(file.name)]
    if not isinstance(listing.given, DiskLocation):
        return foreign_files[:1]
    first_columns = [name for _, footer in _read_footers(listing.files[:1]) for name in FileSchema(footer).types]
    return listing.files if listing.partitions.find_stored_columns(first_columns) else foreign_files


def _read_footers(files: list[Location]) -> Iterator[tuple[Location, pq.FileMetaData]]:
    for file in files:
        with suppress(InvalidInputError):  # Spark may be able to read the file. If not, it reports the cause.
            yield file, read_footer(file)


def _inspect_files(spark: SparkSession, files: list[Location], resources: ExitStack) -> Schemas:
    """Return the files' schemas. If an encoding requires it, disable the vectorized reader until `resources` closes."""
    cache, schemas, encoding = SchemaCache(), {}, None
    has_delta_defect = not spark.version.startswith("3.")
    for file, footer in _read_footers(files):
        schemas[file] = cache.get_schema(footer)
        if not encoding and (encoding := _find_unvectorized_encoding(footer, has_delta_defect)):
            cause = f"{file} has the encoding {encoding}. Write it in Parquet format version 1."
            _set_option(spark, VECTORIZED_READER, "false", cause, resources)
    return schemas


def _find_unvectorized_encoding(footer: pq.FileMetaData, has_delta_defect: bool) -> str | None:
    """Return an encoding of the file that Spark's vectorized reader fails on, or misreads.

    It lacks BYTE_STREAM_SPLIT. In Spark 4.1, it shifts uncompressed DELTA_BYTE_ARRAY values without an error.
    """
    is_chosen_per_group = (footer.created_by or "").startswith("DuckDB")
    for group_index in range(footer.num_row_groups):
        group = footer.row_group(group_index)
        for column in map(group.column, range(group.num_columns)):
            may_be_misread = has_delta_defect and column.compression == "UNCOMPRESSED"
            if group_index and not (may_be_misread or is_chosen_per_group):
                return None  # A large footer has too many column chunks to visit without a reason.
            if "BYTE_STREAM_SPLIT" in column.encodings:
                return "BYTE_STREAM_SPLIT"
            if may_be_misread and "DELTA_BYTE_ARRAY" in column.encodings:
                return "DELTA_BYTE_ARRAY"
    return None


def _load_files(
    spark: SparkSession, listing: Listing, schemas: Schemas, options: TextOptions, resources: ExitStack
) -> tuple[DataFrame, ParquetColumns]:
    distinct_schemas = list(dict.fromkeys(schemas.values()))
    columns = inspect(distinct_schemas, options.is_verbatim)
    if nanosecond_names := {name: None for schema in distinct_schemas for name in find_nanosecond_columns(schema)}:
        cause = (
            f"The timestamps of {format_names(nanosecond_names)} are stored in nanoseconds. Save the table from pandas "
            "with to_parquet(path, coerce_timestamps='us')."
        )
        _set_option(spark, NANOSECONDS_AS_INTEGERS, "true", cause, resources)
    merged_types = merge_types(list(schemas), list(schemas.values()))
    has_all_schemas = len(schemas) == len(listing.files)
    groups = _group_by_stored_types(schemas) if has_all_schemas else [schemas]
    stored_names = find_stored_partition_columns(listing, distinct_schemas) if has_all_schemas else ()
    scan = PartitionedScan(spark, listing, stored_names, len(groups) > 1)

    # Unless schemas are merged, a column that the first file lacks is silently dropped.
    reader_options = {"mergeSchema": "true"}
    if has_all_schemas and all(
        (schema.footer.created_by or "").startswith(PROLEPTIC_WRITERS) for schema in distinct_schemas
    ):
        reader_options |= dict.fromkeys(["datetimeRebaseMode", "int96RebaseMode"], "CORRECTED")
    frames, truncated_names = [], []
    for group in groups:
        paths = [path.literal for path in (group if len(groups) > 1 else listing.scan_paths)]
        df = scan.add_columns(scan.create_reader().options(**reader_options).parquet(*paths))
        group_schemas = list(dict.fromkeys(group.values()))
        nanoseconds = {
            name: zoned for schema in group_schemas for name, zoned in find_nanosecond_columns(schema).items()
        }
        truncated_names += _find_truncated_columns(df, list(nanoseconds))
        conversions = {name: _convert_nanoseconds(name, zoned) for name, zoned in nanoseconds.items()}
        conversions |= {field.name: F.lit(None).cast("int") for field in df.schema if field.dataType == NullType()}
        df = df.withColumns(conversions) if conversions else df
        if len(groups) > 1:
            directory_names = listing.partitions.columns.keys() - scan.stored_names
            stored_types = {name: data_type for schema in group_schemas for name, data_type in schema.types.items()}
            df = _cast_columns(
                df, {name: stored_types[name] for name in stored_types.keys() - directory_names}, merged_types
            )
        frames.append(df)
    if truncated_names:
        raise build_truncation_error(dict.fromkeys(truncated_names))
    df = reduce(lambda left, right: left.unionByName(right, allowMissingColumns=True), frames)
    if len(frames) > 1:
        partition_names = [name for name in df.columns if name not in merged_types]
        df = df.select(*(F.col(backticked(name)) for name in (*merged_types, *partition_names)))
    scan.check_columns(df, options)
    return df, columns


def _group_by_stored_types(schemas: Schemas) -> list[Schemas]:
    """Group the files so that each column has one stored type within a group, as a Spark scan requires."""
    types_by_schema: dict[FileSchema, StoredTypes] = {}
    for schema in dict.fromkeys(schemas.values()):
        nanosecond_names = find_nanosecond_columns(schema)
        types_by_schema[schema] = tuple(
            (name, data_type if name in schema.leaves else pa.struct([]), name in nanosecond_names)
            for name, data_type in schema.types.items()
        )
    variant_counts = Counter(name for name, _, _ in {entry for types in types_by_schema.values() for entry in types})
    varying_names = [name for name, count in variant_counts.items() if count > 1]
    groups: dict[StoredTypes, Schemas] = defaultdict(dict)
    for file, schema in schemas.items():
        groups[tuple(entry for entry in types_by_schema[schema] if variant_counts[entry[0]] > 1)][file] = schema
    if len(groups) > MAX_SCAN_COUNT:
        first_file, second_file, *_ = (next(iter(group)) for group in groups.values())
        raise InvalidInputError(
            f"The files have {len(groups):,} combinations of types for {format_names(sorted(varying_names))}, as "
            f"{first_file} and {second_file} show, and the Spark engine reads at most {MAX_SCAN_COUNT}. "
            "Write all files with one schema, or pass --engine arrow."
        )
    return list(groups.values())


def _cast_columns(
    df: DataFrame, stored_types: dict[str, pa.DataType], merged_types: dict[str, pa.DataType]
) -> DataFrame:
    """Cast numeric columns to `merged_types`. Drop all-null columns of another type, which the union restores."""
    for name, stored_type in stored_types.items():
        merged_type = merged_types[name]
        if pa.types.is_null(stored_type) and merged_type == pa.int32():
            continue
        if not is_convertible(stored_type, merged_type):
            df = df.drop(F.col(backticked(name)))
        elif stored_type != merged_type and not pa.types.is_nested(merged_type):
            df = df.withColumn(name, F.col(backticked(name)).cast(from_arrow_type(merged_type)))
    return df


def _set_option(spark: SparkSession, key: str, value: str, cause: str, resources: ExitStack) -> None:
    """Set a session option until `resources` is closed. `cause` states why the input needs it, and the remedy."""
    try:
        resources.enter_context(override_option(spark, key, value))
    except SPARK_ERRORS:
        raise InvalidInputError(f"The input needs {key}={value}, which this Spark does not allow. {cause}") from None


def _find_truncated_columns(df: DataFrame, nanosecond_names: list[str]) -> list[str]:
    """Return the columns that have a value with digits beyond microseconds (one Spark job, if there are any)."""
    if not nanosecond_names:
        return []
    (flags,) = df.select(*(F.max(F.col(backticked(name)) % 1000 != 0) for name in nanosecond_names)).collect()
    return [name for name, is_truncated in zip(nanosecond_names, flags, strict=True) if is_truncated]


def _convert_nanoseconds(name: str, has_time_zone: bool) -> Column:
    microseconds = F.call_function("div", F.col(backticked(name)), F.lit(1000))
    if has_time_zone:
        return F.timestamp_micros(microseconds)
    return F.expr("TIMESTAMP_NTZ '1970-01-01 00:00:00'") + F.expr("INTERVAL '0.000001' SECOND") * microseconds
