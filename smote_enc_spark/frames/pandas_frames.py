"""pandas columns as Arrow's, and back in their own dtypes. As in `to_parquet`, NaN becomes null."""

from collections.abc import Mapping
from numbers import Number, Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from smote_enc_spark.engines.arrow.column_types import is_flat
from smote_enc_spark.errors import InvalidInputError, format_names

PLAIN = ("string", "integer", "floating", "boolean", "decimal")


def from_pandas(df: pd.DataFrame) -> pa.Table:
    return pa.Table.from_arrays(_convert_columns([series for _, series in df.items()]), list(map(str, df.columns)))


def to_pandas(table: pa.Table, given: pd.DataFrame, schema: pa.Schema) -> pd.DataFrame:
    """`given` was read with this `schema`. Its columns come first in `table`."""
    kept = [
        to_series(*column) for column in zip(table.columns, (s for _, s in given.items()), schema.types, strict=False)
    ]
    frame = pd.DataFrame(dict(enumerate([*kept, *map(_plain, table.columns[len(kept) :])])), copy=False)
    frame.columns = (
        given.columns.append(pd.Index(added)) if (added := table.column_names[len(kept) :]) else given.columns
    )
    return frame


def from_series(series: pd.Series) -> pa.Array | pa.ChunkedArray:
    return _convert_columns([series])[0]


def _convert_columns(columns: list[pd.Series]) -> list[pa.Array | pa.ChunkedArray]:
    arrays = list(map(_convert_series, columns))
    if names := [str(series.name) for series, array in zip(columns, arrays, strict=True) if array is None]:
        raise InvalidInputError(
            f"These columns mix values of several types, such as numbers and strings: {format_names(names)}. "
            "Convert them with astype('string') or pd.to_numeric."
        )
    return arrays


def _convert_series(series: pd.Series) -> pa.Array | pa.ChunkedArray | None:
    """Return None if `series` mixes strings or numbers with values of another type."""
    if isinstance(series.dtype, pd.SparseDtype):
        return _convert_series(series.sparse.to_dense())
    if isinstance(series.dtype, pd.CategoricalDtype):
        categories = series.cat.categories
        is_plain = categories.inferred_type in PLAIN
        levels = pa.array(categories.to_numpy() if is_plain else list(map(str, categories)))
        return _coded(series.cat.codes.to_numpy(), levels)
    try:
        column = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError):
        column = None
    if column is not None and (
        not _is_object_dtype(series.dtype) or (is_flat(column.type) and _are_alike(series, column))
    ):
        return column
    if any(isinstance(value, str | Number) for value in series.dropna()):
        return None
    # Lists and other objects would not come back from Arrow as they were, so only their positions travel.
    return _coded(np.arange(len(series)), pa.array([repr(value).encode() for value in series], pa.binary()))


def to_series(column: pa.ChunkedArray, given: pd.Series, read_as: pa.DataType) -> pd.Series:
    dtype = given.dtype
    if column.type != read_as:
        return _plain(column)
    if isinstance(dtype, pd.CategoricalDtype):
        return pd.Series(pd.Categorical.from_codes(_codes(column), dtype=dtype))
    if isinstance(dtype, pd.ArrowDtype):
        return pd.Series(pd.arrays.ArrowExtensionArray(column))
    if isinstance(dtype, pd.StringDtype) and dtype.storage == "python":
        return pd.Series(_to_objects(column), dtype=dtype)
    if hasattr(dtype, "__from_arrow__"):
        return pd.Series(dtype.__from_arrow__(column))
    if isinstance(dtype, pd.SparseDtype):
        return _plain(column) if column.null_count and dtype.subtype.kind != "f" else _plain(column).astype(dtype)
    if not _is_object_dtype(dtype):
        return _plain(column)
    if pa.types.is_dictionary(column.type):
        return pd.Series(np.append(given.to_numpy(), np.array([None]))[_codes(column)], dtype=object)
    values = _to_objects(column)
    if column.null_count:  # None, NaN or NA, as the column had it
        values[column.is_null().to_numpy()] = next(iter(given[given.isna()]), None)
    return pd.Series(values, dtype=object)


def _to_objects(column: pa.ChunkedArray) -> Any:
    """Return an object array, with None for null, in which equal values share one Python object."""
    # Dictionary encoding does not keep 0.0 and -0.0 apart. The large types allow a dictionary above 2 GB.
    if pa.types.is_floating(column.type) or column.null_count == len(column):
        return np.array(column.to_pylist(), object)
    large_type = {pa.string(): pa.large_string(), pa.binary(): pa.large_binary()}.get(column.type, column.type)
    encoded = column.cast(large_type).dictionary_encode()
    # All chunks have the same dictionary. The code -1 of a null selects the final None.
    return np.array([*encoded.chunk(0).dictionary.to_pylist(), None], object)[_codes(encoded)]


def _are_alike(objects: pd.Series, column: pa.Array) -> bool:
    """Arrow would bring others to one type or zone, and so change them."""
    if pa.types.is_string(column.type):
        return True
    kinds = {(type(value), getattr(value, "tzinfo", None)) for value in objects.dropna()}
    is_number = all(issubclass(kind, Real) and not issubclass(kind, bool) for kind, _ in kinds)
    return is_number or (len(kinds) == 1 and not any(issubclass(kind, pd.Timestamp) for kind, _ in kinds))


def refuse_untraceable_ids(df: pd.DataFrame, schema: pa.Schema, parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Lineage could hold only the text that stands in for them."""
    names = [
        field.name
        for dtype, field in zip(df.dtypes, schema, strict=True)
        if field.name in parameters["id_cols"] and _is_replaced_by_text(dtype, field.type)
    ]
    if names and parameters["lineage"]:
        raise InvalidInputError(
            f"`lineage` cannot hold the ids in {format_names(names)}. Convert them with astype(str)."
        )
    return {}


def _is_object_dtype(dtype: Any) -> bool:
    """The function of this name in pandas raises for `ArrowDtype(string_view)`."""
    return isinstance(dtype, np.dtype) and dtype.kind == "O"


def _is_replaced_by_text(dtype: Any, arrow_type: pa.DataType) -> bool:
    if isinstance(dtype, pd.CategoricalDtype):
        return dtype.categories.inferred_type not in PLAIN
    return _is_object_dtype(dtype) and pa.types.is_dictionary(arrow_type)


def _coded(codes: Any, values: pa.Array) -> pa.DictionaryArray:
    return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), values)


def _codes(column: pa.ChunkedArray) -> Any:
    chunks = [chunk.indices.fill_null(-1) for chunk in column.chunks]
    return pa.chunked_array(chunks, column.type.index_type).to_numpy().copy()


def _plain(column: pa.ChunkedArray) -> pd.Series:
    """Integers and booleans become nullable only if they must."""
    if column.null_count and (pa.types.is_integer(column.type) or pa.types.is_boolean(column.type)):
        nullable = pd.array(np.empty(0, column.type.to_pandas_dtype())).dtype
        return pd.Series(nullable.__from_arrow__(column))
    series = column.to_pandas()
    return series.copy() if column.num_chunks == 1 else series  # One chunk is shared, and read-only.
