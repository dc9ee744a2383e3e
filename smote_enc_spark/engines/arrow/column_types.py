"""Arrow's types as Spark would hold them, so that both engines hash and interpolate the same values."""

import numpy as np
import pyarrow as pa

from smote_enc_spark.method.roles import Column, Kind
from smote_enc_spark.neighbors.arrays import Array

WIDER = {
    pa.uint8(): pa.int16(),
    pa.uint16(): pa.int32(),
    pa.uint32(): pa.int64(),
    pa.uint64(): pa.decimal128(20, 0),
    pa.float16(): pa.float32(),
    pa.null(): pa.int32(),
    pa.date64(): pa.date32(),
    pa.large_string(): pa.string(),
    pa.large_binary(): pa.binary(),
}
PLAIN: dict[pa.DataType, tuple[Kind, str]] = {
    pa.string(): ("text", "string"),
    pa.bool_(): ("boolean", "boolean"),
    pa.int8(): ("integer", "tinyint"),
    pa.int16(): ("integer", "smallint"),
    pa.int32(): ("integer", "int"),
    pa.int64(): ("integer", "bigint"),
    pa.float32(): ("float", "float"),
    pa.float64(): ("float", "double"),
    pa.date32(): ("date", "date"),
    pa.timestamp("us", "UTC"): ("timestamp", "timestamp"),
    pa.timestamp("us"): ("timestamp", "timestamp_ntz"),
    pa.binary(): ("other", "binary"),
}
MOST_DIGITS = 38


def value_type(type: pa.DataType) -> pa.DataType:
    return type.value_type if pa.types.is_dictionary(type) else type


def spark_type(type: pa.DataType) -> pa.DataType:
    """A type that Spark lacks stays as it is."""
    type = value_type(type)
    if pa.types.is_timestamp(type):
        return pa.timestamp("us", type.tz and "UTC")
    if pa.types.is_decimal(type) and type.precision <= MOST_DIGITS:
        return pa.decimal128(type.precision, type.scale)
    if isinstance(type, pa.BaseExtensionType):
        return type
    return pa.binary() if pa.types.is_fixed_size_binary(type) else WIDER.get(type, type)


def is_flat(type: pa.DataType) -> bool:
    """Whether both engines give the same rows for it."""
    type = spark_type(type)
    return pa.types.is_decimal128(type) or (not isinstance(type, pa.BaseExtensionType) and type in PLAIN)


def describe(field: pa.Field) -> Column:
    type = spark_type(field.type)
    kind: Kind = "other"
    name = str(type)
    if pa.types.is_decimal128(type):
        kind, name = "decimal", f"decimal({type.precision},{type.scale})"
    elif is_flat(type):
        kind, name = PLAIN[type]
    is_category = pa.types.is_dictionary(field.type) and kind in ("integer", "float", "decimal")
    return Column(field.name, kind, name, frozenset([0] if is_category else []))


def decoded(column: pa.Array) -> pa.Array:
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


def as_type(column: pa.Array, type: pa.DataType) -> pa.Array:
    if column.type == type:
        return column
    return pa.nulls(len(column)) if pa.types.is_null(type) else decoded(column).cast(type)


def nulls(count: int, type: pa.DataType) -> pa.Array:
    if isinstance(type, pa.BaseExtensionType):  # pyarrow 14 would crash.
        return pa.ExtensionArray.from_storage(type, pa.nulls(count, type.storage_type))
    return pa.nulls(count, type)


def as_in_spark(column: pa.Array) -> pa.Array:
    return as_type(column, spark_type(column.type))


def as_doubles(column: pa.Array) -> Array:
    """With NaN for null. Like Spark, it gives the nearest double, which Arrow's cast of a decimal may miss."""
    column = as_in_spark(column)
    exact = column.cast(pa.string()) if pa.types.is_decimal(column.type) else column
    return np.asarray(exact.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def stored(column: pa.Array, dtype: str) -> Array:
    """The values of a column of fixed width as they lie in memory. Under a null lies anything."""
    size = np.dtype(dtype).itemsize
    return np.frombuffer(column.buffers()[1] or b"", dtype, len(column), column.offset * size)


def dictionary_codes(column: pa.DictionaryArray) -> Array:
    """Each row's position in the dictionary; for a null, the position after its end."""
    indices = column.indices.cast(pa.int64()).fill_null(len(column.dictionary)) if column.null_count else column.indices
    positions: Array = indices.to_numpy()
    return positions


def joined(chunks: pa.ChunkedArray) -> pa.Array:
    """Without copying a lone chunk, as `combine_chunks` would."""
    return chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()
