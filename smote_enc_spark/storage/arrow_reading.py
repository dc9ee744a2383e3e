"""Opening local files for the Arrow engine, with the columns and types that Spark would give them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate

import numpy as np
import pyarrow as pa

from smote_enc_spark.engines.arrow.column_types import is_flat
from smote_enc_spark.engines.arrow.pieces import Columns, Piece, Pieces
from smote_enc_spark.errors import SparkRequiredError, format_names
from smote_enc_spark.neighbors.arrays import Array
from smote_enc_spark.storage import arrow_text, parquet_types
from smote_enc_spark.storage.arrow_parquet_scan import open_files, scan_files
from smote_enc_spark.storage.disk import DiskLocation, local_path
from smote_enc_spark.storage.listing import TEXT_FORMATS, Listing
from smote_enc_spark.storage.parquet_schemas import SPARK_VERSION, FileSchema
from smote_enc_spark.storage.partitions import NULL_VALUE
from smote_enc_spark.storage.read_errors import convert_read_errors
from smote_enc_spark.storage.source import Source
from smote_enc_spark.storage.stored_partitions import find_stored_partition_columns
from smote_enc_spark.storage.text.options import TextOptions

OLD_CALENDAR = (b"org.apache.spark.legacyDateTime", b"org.apache.spark.legacyINT96")


def read_local(path: str, format: str | None, options: TextOptions) -> Source:
    listing = Listing.of(DiskLocation(local_path(path)), format)
    if listing.format not in ("parquet", *TEXT_FORMATS):
        raise SparkRequiredError(f"the input is {'ORC' if listing.format == 'orc' else 'Delta'}")
    with convert_read_errors(listing.given):
        return _read_parquet(listing, options) if listing.format == "parquet" else _read_text(listing, options)


def _read_parquet(listing: Listing, options: TextOptions) -> Source:
    files = open_files(listing.files)
    schemas = list(dict.fromkeys(file.schema for file in files))
    columns = parquet_types.inspect(schemas, options.is_verbatim)
    _check_arrow_support(schemas)
    stored_names = find_stored_partition_columns(listing, schemas)
    table = _add_partition_columns(
        scan_files(files), [file.row_count for file in files], listing, stored_names, options
    )
    notes = (*listing.notes, *columns.notes)
    return Source.of_files(table, table.schema.names, listing, nominal_cols=(*columns.categories,), notes=notes)


def _read_text(listing: Listing, options: TextOptions) -> Source:
    text, table, row_counts = arrow_text.read_files(listing.files, listing.format, options)
    _check_flat_types((field.name, field.type) for field in table.schema)
    stored_names = listing.partitions.find_stored_columns(table.schema.names)
    table = _add_partition_columns(table, row_counts, listing, stored_names, options)
    notes = (*listing.notes, *text.notes)
    return Source.of_files(table, table.schema.names, listing, index_cols=text.index_cols, notes=notes)


def _check_flat_types(columns: Iterable[tuple[str, pa.DataType]]) -> None:
    faults = {
        name: f"column {name!r} has the type {data_type}" for name, data_type in columns if not is_flat(data_type)
    }
    if faults:
        raise SparkRequiredError(" and ".join(faults.values()))


def _check_arrow_support(schemas: list[FileSchema]) -> None:
    if nested_names := {name: None for schema in schemas for name in schema.types if name not in schema.leaves}:
        raise SparkRequiredError(" and ".join(f"column {name!r} is nested" for name in nested_names))
    _check_flat_types(column for schema in schemas for column in schema.types.items())
    spark_only_names = {
        field["name"]: None
        for schema in schemas
        for field in schema.spark_fields
        if field.get("metadata") or not isinstance(field["type"], str) or field["type"].startswith("interval")
    }
    if spark_only_names:
        raise SparkRequiredError(f"only Spark keeps the type or metadata of {format_names(spark_only_names)}")
    for schema in schemas:
        legacy_versions = (b"2.", b"3.0.") if schema.int96_columns else (b"2.",)
        is_legacy_version = schema.metadata.get(SPARK_VERSION, b"").startswith(legacy_versions)
        if is_legacy_version or any(key in schema.metadata for key in OLD_CALENDAR):
            raise SparkRequiredError("the files have Spark 2's calendar")


@dataclass(frozen=True)
class _PartitionColumns:
    values_by_position: Columns
    """Each partition column's value for each file."""
    file_ends: Array
    """For each file, the index of the row after its last."""

    def read_piece(self, piece: Piece, first_row: int, positions: Sequence[int]) -> Columns:
        columns = piece.read([position for position in positions if position not in self.values_by_position])
        if partition_positions := self.values_by_position.keys() & positions:
            file_indices = np.searchsorted(self.file_ends, np.arange(first_row, first_row + piece.rows), "right")
            columns |= {index: self.values_by_position[index].take(file_indices) for index in partition_positions}
        return columns


def _add_partition_columns(
    table: Pieces, row_counts: list[int], listing: Listing, stored_names: set[str], options: TextOptions
) -> Pieces:
    """Add the partition columns, except `stored_names`, which every file holds. `row_counts` has one entry per file."""
    partitions = listing.partitions
    types = {name: partitions.infer_type(name) for name in partitions.columns if name not in stored_names}
    if not types:
        return table
    if untyped_names := [name for name, column_type in types.items() if column_type is None]:
        raise SparkRequiredError(
            f"the partition values of {format_names(untyped_names)} are not all integers, dates or strings"
        )
    partitions.check_numeric_columns([name for name in types if pa.types.is_integer(types[name])], options.is_verbatim)
    # As in Spark, a partition column replaces a column of the same name that only some files hold.
    fields = {field.name.casefold(): field for field in table.schema}
    fields |= {name.casefold(): pa.field(name, column_type) for name, column_type in types.items()}
    schema, values_by_position = pa.schema(fields.values()), {}
    for name, column_type in types.items():
        texts = pa.array([None if text == NULL_VALUE else text for text in partitions.columns[name]], pa.string())
        values_by_position[schema.get_field_index(name)] = texts.cast(column_type)
    columns = _PartitionColumns(values_by_position, np.cumsum(row_counts))
    first_rows = accumulate((piece.rows for piece in table.pieces), initial=0)
    pieces = zip(table.pieces, first_rows, strict=False)
    return Pieces(schema, [Piece(piece.rows, partial(columns.read_piece, piece, start)) for piece, start in pieces])
