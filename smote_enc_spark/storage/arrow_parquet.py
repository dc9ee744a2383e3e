"""The Arrow engine's Parquet output, written by all cores."""

import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq

from smote_enc_spark.engines.arrow.column_types import as_type, describe, value_type
from smote_enc_spark.engines.arrow.pieces import Piece, Pieces
from smote_enc_spark.engines.arrow.threads import cores, in_parallel
from smote_enc_spark.method.roles import LINEAGE_COLUMNS
from smote_enc_spark.storage.arrow_parquet_scan import INT96_FIELD_METADATA, TEXT, open_files, scan_files
from smote_enc_spark.storage.locations import Location
from smote_enc_spark.storage.parquet_schemas import SPARK_SCHEMA, SPARK_VERSION

ROW_GROUP_BYTES = 2**25
LEAST_FILE_CELLS = 500_000
MOST_FILE_CELLS = 20_000_000
PROLEPTIC_SPARK_VERSION = b"3.5.0"
"""In a footer, any version from 3.1 tells Spark that dates use the proleptic Gregorian calendar, as Arrow's do."""
SPARK_JSON_TYPE_NAMES = {"tinyint": "byte", "smallint": "short", "int": "integer", "bigint": "long"}
# Before pyarrow 17, a footer gets metadata only together with Arrow's schema.
CAN_ADD_FOOTER_METADATA = hasattr(pq.ParquetWriter, "add_key_value_metadata")


class ArrowWriter:
    def refuse_unshared(self, trial: Location, output: Location) -> None:
        """This process writes the files itself."""

    def write(self, rows: Pieces, folder: Location) -> None:
        path, run, files = Path(str(folder)), uuid4().hex, list(_by_file(rows))
        path.mkdir(parents=True, exist_ok=True)
        names = [path / f"part-{number:05}-{run}.snappy.parquet" for number in range(len(files))]
        list(in_parallel(lambda number: _write(rows, files[number], names[number]), range(len(files))))

    def read(self, folder: Location) -> Pieces:
        """Without the lineage of several ids, which is nested."""
        return scan_files(open_files(file for file in folder.children() if file.name.startswith("part-")))


def _by_file(table: Pieces) -> Iterator[list[Piece]]:
    """At least one file, and where the table is large enough, several for each core."""
    cells = table.rows * len(table.schema)
    wanted = min(max(cells // (4 * cores()), LEAST_FILE_CELLS), MOST_FILE_CELLS) // len(table.schema)
    pieces: list[Piece] = []
    rows = 0
    for piece in table.pieces:
        if rows > wanted:
            yield pieces
            pieces, rows = [], 0
        pieces.append(piece)
        rows += piece.rows
    yield pieces


def _write(table: Pieces, pieces: list[Piece], path: Path) -> None:
    schema, uses_int96 = _choose_stored_schema(table.schema)
    repeating = [field.name for field in schema if not pa.types.is_floating(field.type)]
    options = {"use_dictionary": repeating, "use_deprecated_int96_timestamps": uses_int96}
    with pq.ParquetWriter(path, schema, store_schema=not CAN_ADD_FOOTER_METADATA, **options) as writer:
        waiting: list[pa.RecordBatch] = []
        for number, piece in enumerate(pieces, 1):
            columns = piece.read(table.positions)
            arrays = [_compact(as_type(columns[index], field.type)) for index, field in enumerate(schema)]
            waiting.append(pa.RecordBatch.from_arrays(arrays, schema=schema))
            if number == len(pieces) or sum(batch.nbytes for batch in waiting) > ROW_GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(waiting).unify_dictionaries())
                waiting = []
        if CAN_ADD_FOOTER_METADATA:
            writer.add_key_value_metadata(schema.metadata)


def _choose_stored_schema(schema: pa.Schema) -> tuple[pa.Schema, bool]:
    """Return the schema to write, with the footer's metadata, and whether to store all timestamps as INT96.

    Spark reads INT96 as instants, and Arrow as naive timestamps. Arrow writes either all timestamps as INT96 or none.
    With none, an INT96 column is stored as a naive INT64, and Spark's schema in the footer makes it an instant.
    """
    int96_names = {field.name for field in schema if field.metadata == INT96_FIELD_METADATA}
    timestamp_names = {field.name for field in schema if pa.types.is_timestamp(field.type)} - {*LINEAGE_COLUMNS}
    uses_int96 = bool(int96_names) and timestamp_names <= int96_names and _is_int96_round_trip_exact()
    metadata = {SPARK_VERSION: PROLEPTIC_SPARK_VERSION}
    if int96_names and not uses_int96:
        metadata[SPARK_SCHEMA] = json.dumps(_convert_to_spark_json(pa.struct(schema))).encode()
    fields = []
    for field in schema:
        stored_type = pa.timestamp("us") if field.name in int96_names else field.type
        # With Arrow's schema in the footer, readers would return dictionaries as categoricals.
        fields.append(
            pa.field(field.name, stored_type if CAN_ADD_FOOTER_METADATA else value_type(stored_type), field.nullable)
        )
    return pa.schema(fields, metadata), uses_int96


@cache
def _is_int96_round_trip_exact() -> bool:
    """Older pyarrow versions write a negative time of day before 1970, and then misread it in microseconds."""
    table, stream = pa.table({"time": pa.array([-1], pa.timestamp("us"))}), pa.BufferOutputStream()
    pq.write_table(table, stream, use_deprecated_int96_timestamps=True)
    reader = pq.ParquetFile(pa.BufferReader(stream.getvalue()), coerce_int96_timestamp_unit="us")
    return bool(reader.read().equals(table))


def _convert_to_spark_json(column_type: pa.DataType) -> object:
    if not pa.types.is_struct(column_type):
        sql_name = describe(pa.field("", column_type)).type_name
        return SPARK_JSON_TYPE_NAMES.get(sql_name, sql_name)
    fields = [
        {"name": field.name, "type": _convert_to_spark_json(field.type), "nullable": True, "metadata": {}}
        for field in column_type
    ]
    return {"type": "struct", "fields": fields}


def _compact(column: pa.Array) -> pa.Array:
    """A dictionary is written whole, and so would keep values of rows that were removed."""
    if column.type != TEXT:
        return column
    used = column.indices.dictionary_encode()
    return pa.DictionaryArray.from_arrays(used.indices, column.dictionary.take(used.dictionary), safe=False)
