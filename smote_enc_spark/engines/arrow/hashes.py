"""Spark's hashes of rows and of levels, on Arrow columns. `engines/spark/table/keys.py` has the originals."""

from collections.abc import Iterable
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from smote_enc_spark.engines.arrow.column_types import (
    as_in_spark,
    decoded,
    dictionary_codes,
    is_flat,
    spark_type,
    stored,
    value_type,
)
from smote_enc_spark.method.xxhash import SPARK_SEED, hash_bytes, hash_int, hash_long
from smote_enc_spark.neighbors.arrays import Array, slices

HASHED_TOGETHER = 2**16  # rows: few enough for the cache, and enough that threads seldom wait for each other
LONG_DIGITS = 18
NOT_NULL = np.zeros(1, bool)


def content_hashes(columns: Iterable[pa.Array]) -> Array:
    """Of each row: its values, and whether each is null."""
    columns = list(columns)
    hashes = np.empty(len(columns[0]), np.uint64)
    for part in slices(len(hashes), HASHED_TOGETHER):
        state = SPARK_SEED
        for column in (decoded(column[part]) for column in columns):
            is_null = column.is_null().to_numpy(zero_copy_only=False) if column.null_count else NOT_NULL
            state = hash_int(is_null, _hashed(column, state))
        hashes[part] = state
    return hashes.view(np.int64)


def value_hashes(column: pa.Array) -> Array:
    return _hashed(decoded(column), SPARK_SEED).view(np.int64)


def level_hashes(column: pa.Array) -> Array:
    texts, codes = levels(column)
    return value_hashes(texts)[codes]


def levels(column: pa.Array) -> tuple[pa.Array, Array]:
    """The text of some levels, of which two may be alike and the last is null; and each row's position among them."""
    if not pa.types.is_dictionary(column.type):
        column = (column if pa.types.is_temporal(column.type) else as_in_spark(column)).dictionary_encode()
    texts = pa.concat_arrays([_as_text(column.dictionary), pa.nulls(1, pa.string())])
    return texts, dictionary_codes(column)


def _hashed(column: pa.Array, seeds: Array) -> Array:
    """A null leaves its seed as it is."""
    hashes = _hashed_values(column, seeds)
    return np.where(column.is_null().to_numpy(zero_copy_only=False), seeds, hashes) if column.null_count else hashes


def _hashed_values(column: pa.Array, seeds: Array) -> Array:
    if pa.types.is_timestamp(column.type) or pa.types.is_duration(column.type):
        return hash_long(_microseconds(column), seeds)
    if not is_flat(column.type):
        values = column.storage if isinstance(column, pa.ExtensionArray) else column
        return _hashed_values(values.cast(pa.string()) if pa.types.is_time(values.type) else _described(values), seeds)
    column = as_in_spark(column)
    type = column.type
    if type in (pa.string(), pa.binary()):
        offsets = np.frombuffer(column.buffers()[1], np.int32, len(column) + 1, 4 * column.offset)
        data = np.frombuffer(column.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]]
        return hash_bytes(data, offsets[:-1] - offsets[0], np.diff(offsets), seeds)
    if pa.types.is_decimal(type):
        return _hashed_decimals(column, seeds)
    if pa.types.is_boolean(type):
        return hash_int(column.fill_null(False).to_numpy(zero_copy_only=False), seeds)
    size = type.bit_width // 8
    if pa.types.is_floating(type):
        with np.errstate(invalid="ignore"):
            floats = stored(column, f"f{size}") + np.float32(0)  # Java has one zero and one NaN here.
        floats[np.isnan(floats)] = np.nan
        return (hash_long if size == 8 else hash_int)(floats.view(f"i{size}"), seeds)
    return (hash_long if size == 8 else hash_int)(stored(column, f"i{size}"), seeds)


def _microseconds(column: pa.Array) -> Array:
    """A value that has nanoseconds, which Spark could not hold, stands for itself."""
    ticks = stored(column, "i8")
    if column.type.unit == "ns":
        return np.where(ticks % 1000, ticks, ticks // 1000)
    return ticks * {"s": 10**6, "ms": 10**3, "us": 1}[column.type.unit]


def _hashed_decimals(column: pa.Array, seeds: Array) -> Array:
    """Spark hashes a long one as Java spells a BigInteger: big-endian, in the fewest bytes that keep its sign."""
    raw = stored(column, "V16").view(np.uint8).reshape(-1, 16)
    if column.type.precision <= LONG_DIGITS:
        return hash_long(raw[:, :8].copy().view(np.int64).ravel(), seeds)
    data = raw[:, ::-1].copy()
    is_padding = data[:, :-1].view(np.int8) == data[:, 1:].view(np.int8) >> 7
    padding = np.logical_and.accumulate(is_padding, axis=1).sum(axis=1)
    return hash_bytes(data.ravel(), 16 * np.arange(len(data)) + padding, 16 - padding, seeds)


def _described(column: pa.Array) -> pa.Array:
    return pa.array(map(repr, column.to_pylist()), pa.string())


def _as_text(values: pa.Array) -> pa.Array:
    """As Spark casts to a string, in the zone UTC."""
    type = spark_type(values.type)
    if pa.types.is_timestamp(type):
        texts = values.cast(pa.timestamp(value_type(values.type).unit)).cast(pa.string())
        return pc.replace_substring_regex(texts, r"\.0+$|(\.\d*[1-9])0+$", r"\1")
    values = as_in_spark(values)
    if pa.types.is_floating(type):
        return pa.array([None if value is None else _as_in_java(value) for value in values.to_pylist()], pa.string())
    if pa.types.is_decimal(type):
        return pa.array([None if value is None else f"{value:f}" for value in values.to_pylist()], pa.string())
    return values.cast(pa.string())


def _as_in_java(value: float) -> str:
    if not np.isfinite(value):
        return str(Decimal(value))
    if not value or 1e-3 <= abs(value) < 1e7:
        return np.format_float_positional(value if value else 0.0, trim="0")
    digits, exponent = np.format_float_scientific(value, min_digits=1).split("e")
    return f"{digits}E{int(exponent)}"
