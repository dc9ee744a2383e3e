"""Local Parquet files as pieces. A large row group is a piece by itself, and small ones are read together."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from smote_enc_spark.engines.arrow.column_types import decoded, joined
from smote_enc_spark.engines.arrow.pieces import Columns, Piece, Pieces, group_small_inputs
from smote_enc_spark.errors import InvalidInputError, SparkRequiredError, format_names
from smote_enc_spark.storage.locations import Location
from smote_enc_spark.storage.parquet_schemas import FileSchema, SchemaCache, is_convertible, merge_types, read_footer
from smote_enc_spark.storage.parquet_types import build_truncation_error, find_nanosecond_columns
from smote_enc_spark.storage.read_errors import FileVersion, convert_read_errors

TEXT = pa.dictionary(pa.int32(), pa.string())  # Avoids decoding and encoding each string.
INT96_FIELD_METADATA = {b"smote_enc_spark.int96": b"true"}
MAX_CACHED_BYTES = 2**28
MAX_SMALL_FILE_BYTES = 2**20
MIN_DICTIONARY_ROWS = 1024
"""Below it, encoding the strings of many row groups at once is faster than merging their dictionaries."""


@dataclass(frozen=True, eq=False)
class ParquetFile:
    location: Location
    version: FileVersion
    schema: FileSchema
    group_sizes: list[tuple[int, int]]
    """The row count and the estimated decoded bytes of each row group."""
    footer: pq.FileMetaData | None
    """None for a small file, whose parsed footer may take more memory than its rows."""

    @property
    def row_count(self) -> int:
        return sum(row_count for row_count, _ in self.group_sizes)

    def read_groups(self, group_indices: list[int], names: list[str]) -> pa.Table:
        options = {"coerce_int96_timestamp_unit": "us", "pre_buffer": False}
        with self.version.guard_read(), pa.OSFile(str(self.version.path)) as stream:
            footer, dictionary_names = self.footer, None
            if self.group_sizes[group_indices[0]][0] >= MIN_DICTIONARY_ROWS:
                footer = footer or pq.read_metadata(stream)
                dictionary_names = self._find_dictionary_columns(footer, group_indices)
            reader = pq.ParquetFile(stream, metadata=footer, read_dictionary=dictionary_names, **options)
            table = reader.read_row_groups(group_indices, names, use_threads=False)
            if self.schema.int96_columns and (self.schema.footer.created_by or "").startswith("parquet-cpp"):
                table = _repair_int96_columns(table, self.schema.int96_columns, stream, group_indices)
            return table

    def _find_dictionary_columns(self, footer: pq.FileMetaData, group_indices: list[int]) -> list[str]:
        """Return the string columns that Arrow can decode into a dictionary, which excludes the DELTA encodings."""
        groups = list(map(footer.row_group, group_indices))
        return [
            leaf.name
            for leaf_index, leaf in enumerate(footer.schema)
            if leaf.path in self.schema.leaves
            and self.schema.types[leaf.name] == pa.string()
            and not any("DELTA" in encoding for group in groups for encoding in group.column(leaf_index).encodings)
        ]


def _repair_int96_columns(
    table: pa.Table, names: set[str], stream: pa.NativeFile, group_indices: list[int]
) -> pa.Table:
    """Correct INT96 timestamps of 1677 to 1970, which older pyarrow versions store with a negative time of day.

    Read in microseconds, they come out 2**64 ns late. In nanoseconds the error wraps around, which reveals them.
    """
    for name in names.intersection(table.schema.names):
        is_null = table[name].is_null().to_numpy()
        microseconds = table[name].cast(pa.int64()).fill_null(0).to_numpy()
        is_suspect = (microseconds > 2**63 // 1000) & (microseconds <= 2**64 // 1000)
        if is_suspect.any():
            column = pq.ParquetFile(stream).read_row_groups(group_indices, [name], use_threads=False)[name]
            nanoseconds = column.cast(pa.int64()).fill_null(0).to_numpy()
            is_late = is_suspect & (nanoseconds != microseconds * 1000) & (column.type.unit == "ns")
            repaired = pa.array(np.where(is_late, nanoseconds // 1000, microseconds), table[name].type, mask=is_null)
            table = table.set_column(table.schema.get_field_index(name), name, repaired)
    return table


class RowGroup(NamedTuple):
    file: ParquetFile
    group_index: int
    size: tuple[int, int]


def open_files(locations: Iterable[Location]) -> list[ParquetFile]:
    cache, files = SchemaCache(), []
    for location in locations:
        version = FileVersion.from_path(Path(str(location)))
        with version.guard_read():
            footer = read_footer(location)
            schema = cache.get_schema(footer)
            groups = map(footer.row_group, range(footer.num_row_groups))
            sizes = [
                (group.num_rows, max(group.total_byte_size, 8 * group.num_rows * group.num_columns)) for group in groups
            ]
        files.append(
            ParquetFile(location, version, schema, sizes, footer if version.size > MAX_SMALL_FILE_BYTES else None)
        )
    return files


def scan_files(files: list[ParquetFile]) -> Pieces:
    """Return the flat columns of `files`, with the rows in the files' order."""
    schema = _merge_schemas(files)
    row_groups = [RowGroup(file, *entry) for file in files for entry in enumerate(file.group_sizes) if entry[1][0]]
    pieces, cached_bytes = [], 0
    for groups in group_small_inputs(row_groups, lambda group: group.size):
        row_count, byte_count = map(sum, zip(*(group.size for group in groups), strict=True))
        read_columns = partial(_read_columns, files, schema, groups)
        if len(groups) > 1 and cached_bytes + byte_count <= MAX_CACHED_BYTES:
            cached_bytes += byte_count
            pieces.append(Piece(row_count, _CachedRead(read_columns, groups, len(schema))))
        else:
            pieces.append(Piece(row_count, read_columns))
    return Pieces(schema, pieces)


class _CachedRead:
    """Reads all columns on the first call, since opening a small file costs more than decoding it."""

    def __init__(self, read_columns: "partial[Columns]", groups: list[RowGroup], column_count: int) -> None:
        self._read_all_columns = partial(read_columns, range(column_count))
        self._versions = {group.file.version for group in groups}
        self._columns: Columns | None = None

    def __call__(self, positions: Sequence[int]) -> Columns:
        if self._columns is None:
            self._columns = self._read_all_columns()
        else:
            for version in self._versions:
                version.check_unchanged()
        return {position: self._columns[position] for position in positions}


def _merge_schemas(files: list[ParquetFile]) -> pa.Schema:
    examples = {file.schema: file.location for file in files}
    for schema, location in examples.items():
        arrow_schema = schema.footer.schema.to_arrow_schema()
        if duplicates := [name for name in schema.types if len(arrow_schema.get_all_field_indices(name)) > 1]:
            raise InvalidInputError(f"{location} has several columns named {format_names(duplicates)}. Rename them.")
    types = merge_types([file.location for file in files], [file.schema for file in files])
    if len({name.casefold() for name in types}) < len(types):
        raise SparkRequiredError("two columns' names differ only in case")
    int96_names = {name for schema in examples for name in schema.int96_columns}
    return pa.schema(
        pa.field(
            name,
            TEXT if column_type == pa.string() else column_type,
            metadata=INT96_FIELD_METADATA if name in int96_names and pa.types.is_timestamp(column_type) else None,
        )
        for name, column_type in types.items()
        if not pa.types.is_nested(column_type)
    )


def _read_columns(
    all_files: list[ParquetFile], schema: pa.Schema, groups: list[RowGroup], positions: Sequence[int]
) -> Columns:
    fields = {position: schema.field(position) for position in positions}
    chunks: dict[int, list[pa.Array]] = {position: [] for position in fields}
    with convert_read_errors(groups[0].file.location):
        for file_schema, adjacent_groups in groupby(groups, lambda group: group.file.schema):
            same_schema_groups = list(adjacent_groups)
            row_count = sum(group.size[0] for group in same_schema_groups)
            names = {field.name: None for field in fields.values() if _has_values(file_schema, field)}
            tables = [
                file.read_groups([group.group_index for group in file_groups], list(names))
                for file, file_groups in groupby(same_schema_groups, lambda group: group.file)
            ]
            # Within one file schema, a column's Arrow type can still differ in its dictionary encoding.
            for _, same_type_tables in groupby(tables, lambda table: table.schema) if names else ():
                table = pa.concat_tables(same_type_tables)
                for position, field in fields.items():
                    if field.name in names:
                        chunks[position].append(_convert_column(table[field.name], field, all_files))
            for position, field in fields.items():
                if field.name not in names:
                    chunks[position].append(pa.nulls(row_count, field.type))
        return {position: joined(pa.chunked_array(arrays)) for position, arrays in chunks.items()}


def _has_values(file_schema: FileSchema, field: pa.Field) -> bool:
    merged_type = pa.string() if field.type == TEXT else field.type
    return field.name in file_schema.leaves and is_convertible(file_schema.types[field.name], merged_type)


def _convert_column(chunks: pa.ChunkedArray, field: pa.Field, all_files: list[ParquetFile]) -> pa.Array:
    column = joined(chunks)
    column = column.storage if isinstance(column, pa.ExtensionArray) else column
    if column.type == field.type:
        return column
    if field.type == TEXT:
        return decoded(column).cast(pa.string()).dictionary_encode()
    try:
        return decoded(column).cast(field.type)
    except pa.ArrowInvalid:
        if pa.types.is_timestamp(field.type):
            raise build_truncation_error(_find_truncated_columns(all_files)) from None
        raise


def _find_truncated_columns(files: list[ParquetFile]) -> list[str]:
    """Return every timestamp column that has a value with digits beyond microseconds."""
    truncated_names: list[str] = []
    for file in files:
        for group_index in range(len(file.group_sizes)):
            if names := [name for name in find_nanosecond_columns(file.schema) if name not in truncated_names]:
                table = file.read_groups([group_index], names)
                nanoseconds = {name: decoded(joined(table[name])).cast(pa.int64()).drop_null() for name in names}
                truncated_names += [name for name in names if (nanoseconds[name].to_numpy() % 1000).any()]
    return truncated_names
