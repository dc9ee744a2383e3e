"""The schemas of Parquet files, from their footers, and the one schema that holds the values of all."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from smote_enc_spark.engines.arrow.column_types import spark_type
from smote_enc_spark.errors import InvalidInputError
from smote_enc_spark.storage.locations import Location
from smote_enc_spark.storage.read_errors import convert_read_errors

USUAL_FOOTER_BYTES = 2**16
ARROW_SCHEMA = b"ARROW:schema"
# Under this key Arrow ignores its stored types. It cannot read them if Polars has put 128-bit integers among them.
UNREAD_TYPES = b"ARROW:unread"
SPARK_SCHEMA = b"org.apache.spark.sql.parquet.row.metadata"
SPARK_VERSION = b"org.apache.spark.version"
MAX_DECIMAL_PRECISION = 38
MAX_EXACT_INTEGER = 2**53
"""Up to this magnitude, float64 represents every integer."""


def read_footer(file: Location) -> pq.FileMetaData:
    with convert_read_errors(file):
        tail = file.tail(USUAL_FOOTER_BYTES)
        if tail.endswith(b"PAR1") and (size := int.from_bytes(tail[-8:-4], "little") + 8) > len(tail):
            tail = file.tail(size)
        try:
            return pq.read_metadata(pa.BufferReader(tail))
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError):
            return pq.read_metadata(pa.BufferReader(tail.replace(ARROW_SCHEMA, UNREAD_TYPES)))


@dataclass(frozen=True, eq=False)
class FileSchema:
    """The columns of all files that `SchemaCache` finds equal."""

    footer: pq.FileMetaData
    """The footer of the first of these files."""

    @cached_property
    def metadata(self) -> dict[bytes, bytes]:
        return self.footer.metadata or {}

    @cached_property
    def spark_fields(self) -> list[dict[str, Any]]:
        return list(json.loads(self.metadata.get(SPARK_SCHEMA, "{}")).get("fields", []))

    @cached_property
    def leaves(self) -> dict[str, pq.ColumnSchema]:
        """The columns that are not nested."""
        return {leaf.name: leaf for leaf in self.footer.schema if leaf.path == leaf.name}

    @cached_property
    def int96_columns(self) -> set[str]:
        """Timestamps that Spark reads as instants and Arrow as naive: INT96, or INT64 that Spark's schema overrides."""
        spark_instants = {field["name"] for field in self.spark_fields if field["type"] == "timestamp"}
        return {
            name
            for name, leaf in self.leaves.items()
            if leaf.physical_type == "INT96"
            or (name in spark_instants and json.loads(leaf.logical_type.to_json()).get("isAdjustedToUTC") is False)
        }

    @cached_property
    def types(self) -> dict[str, pa.DataType]:
        """Each column's type as Spark reads it. The null type, and types that Spark lacks, are unchanged."""
        return {field.name: self._convert_type(field) for field in self.footer.schema.to_arrow_schema()}

    def _convert_type(self, field: pa.Field) -> pa.DataType:
        if field.name not in self.leaves or pa.types.is_null(field.type):
            return field.type
        if field.name in self.int96_columns:
            return pa.timestamp("us", "UTC")
        if self.leaves[field.name].logical_type.type in ("STRING", "ENUM", "JSON"):
            return pa.string()
        storage_type = getattr(field.type, "storage_type", field.type)
        return pa.int64() if pa.types.is_duration(storage_type) else spark_type(storage_type)


class SchemaCache:
    """Maps footers to shared `FileSchema` objects, so that each distinct schema is analyzed once."""

    def __init__(self) -> None:
        self._schemas: dict[object, FileSchema] = {}

    def get_schema(self, footer: pq.FileMetaData) -> FileSchema:
        metadata = footer.metadata or {}
        # pandas stores each file's own index range before "columns", and again within Arrow's schema.
        stored_types = metadata.get(b"pandas", b"").partition(b'"columns":')[2] or metadata.get(ARROW_SCHEMA)
        spark_entries = tuple(entry for entry in metadata.items() if entry[0].startswith(b"org.apache.spark."))
        columns = repr(footer.schema).partition("\n")[2]  # The first line is the object's address.
        key = columns, stored_types, spark_entries, UNREAD_TYPES in metadata, footer.created_by
        if key not in self._schemas:
            self._schemas[key] = FileSchema(footer)
        return self._schemas[key]


def merge_types(files: Sequence[Location], schemas: Sequence[FileSchema]) -> dict[str, pa.DataType]:
    """Return for each column a type that holds the values of all `files` without loss. `schemas` has one per file.

    A file in which a column has only nulls does not affect that column's type. Nested types are left to Spark.
    """
    types_by_column: dict[str, dict[pa.DataType, None]] = defaultdict(dict)
    for schema in dict.fromkeys(schemas):
        for name, column_type in schema.types.items():
            types_by_column[name][column_type] = None
    merged_types, conflicting_names = {}, []
    for name, all_types in types_by_column.items():
        types = [column_type for column_type in all_types if not pa.types.is_null(column_type)]
        merged_types[name] = types[0] if types else spark_type(pa.null())
        if len(types) > 1 and not all(map(pa.types.is_nested, types)):
            conflicting_names.append(name)
    faults = []
    for name, usage in _collect_type_usage(files, schemas, conflicting_names).items():
        if (common_type := _find_common_type(usage)) is not None:
            merged_types[name] = common_type
        else:
            faults.append(f"{name!r} is {' and '.join(usage.describe_types())}")
    if faults:
        raise InvalidInputError(
            f"The files disagree on column types, and no type holds all values without loss: {'; '.join(faults)}. "
            "Write all files with one schema, or leave some out with a glob."
        )
    return merged_types


class _TypeUsage:
    """The types under which a column has values other than null."""

    def __init__(self) -> None:
        self.example_files: dict[pa.DataType, Location] = {}
        self.fits_float64 = True

    def add_file(self, file: Location, column_type: pa.DataType, statistics: list[pq.Statistics | None]) -> None:
        """`statistics` has an entry for each row group in which the column may have values."""
        if statistics:
            self.example_files.setdefault(column_type, file)
        if column_type == pa.int64() and not all(map(_fits_float64, statistics)):
            self.example_files[column_type], self.fits_float64 = file, False

    def describe_types(self) -> Iterable[str]:
        for column_type, file in self.example_files.items():
            is_inexact = column_type == pa.int64() and not self.fits_float64
            yield f"{column_type}{' (with values that may exceed 2**53)' * is_inexact} in {file}"


def _fits_float64(statistics: pq.Statistics | None) -> bool:
    if statistics is None or not statistics.has_min_max:
        return False
    return bool(max(-statistics.min, statistics.max) <= MAX_EXACT_INTEGER)


def _collect_type_usage(
    files: Sequence[Location], schemas: Sequence[FileSchema], names: list[str]
) -> dict[str, _TypeUsage]:
    """Read the footers again for the statistics of the columns `names`. All-null columns are left out."""
    usages = {name: _TypeUsage() for name in names}
    for file, schema in zip(files, schemas, strict=True) if names else ():
        footer = read_footer(file)
        groups = [footer.row_group(index) for index in range(footer.num_row_groups)]
        leaf_indices = {leaf.path: index for index, leaf in enumerate(footer.schema)}
        for name in names:
            if name in schema.types and not pa.types.is_null(schema.types[name]):
                statistics = [
                    (group.column(leaf_indices[name]).statistics if name in schema.leaves else None, group.num_rows)
                    for group in groups
                    if group.num_rows
                ]
                with_values = [entry for entry, row_count in statistics if not entry or entry.null_count != row_count]
                usages[name].add_file(file, schema.types[name], with_values)
    return {name: usage for name, usage in usages.items() if usage.example_files}


def _find_common_type(usage: _TypeUsage) -> pa.DataType | None:
    types = list(usage.example_files)
    if len(types) == 1 or all(map(pa.types.is_nested, types)):
        return types[0]
    if all(map(pa.types.is_integer, types)):
        return max(types, key=lambda column_type: column_type.bit_width)
    if all(pa.types.is_integer(column_type) or pa.types.is_floating(column_type) for column_type in types):
        return pa.float64() if usage.fits_float64 else None
    if all(map(pa.types.is_decimal, types)):
        scale = max(column_type.scale for column_type in types)
        precision = scale + max(column_type.precision - column_type.scale for column_type in types)
        return pa.decimal128(precision, scale) if precision <= MAX_DECIMAL_PRECISION else None
    return None


def is_convertible(stored_type: pa.DataType, merged_type: pa.DataType) -> bool:
    """Whether a file's column is cast to the type from `merge_types`. If not, it holds only nulls."""
    types = (stored_type, merged_type)
    return (
        stored_type == merged_type
        or all(pa.types.is_integer(one) or pa.types.is_floating(one) for one in types)
        or all(map(pa.types.is_decimal, types))
        or all(map(pa.types.is_nested, types))
    )
