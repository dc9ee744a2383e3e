"""`fit_resample(X, y)`, as in imbalanced-learn. The labels join the features as their last column."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from smote_enc_spark.engines.arrow.pieces import PIECE_ROWS, Columns, Piece, Pieces
from smote_enc_spark.engines.arrow.result_size import InMemoryTable
from smote_enc_spark.engines.arrow.threads import in_parallel
from smote_enc_spark.errors import InvalidInputError, InvalidParameterError, ResourceLimitError
from smote_enc_spark.frames.pandas_frames import from_series, to_series
from smote_enc_spark.frames.tables import Input, is_from, table_input
from smote_enc_spark.frames.view_types import replace_view_types
from smote_enc_spark.method.roles import DECLARED_ROLES, MAX_FEATURES
from smote_enc_spark.neighbors.arrays import Array, slices

ROWS_IN_CACHE = 4096


def features_and_target(X: Any, y: Any) -> Input:
    table = table_input(X)
    features = table or _array_input(X)
    if not isinstance(features.rows, Pieces):
        raise InvalidParameterError(
            "A Spark table holds its own labels. Name their column in label_col, and pass no y."
        )
    input_labels, restore_labels = _target(y)
    labels = input_labels.cast(replace_view_types(input_labels.type))
    rows, names = features.rows, features.rows.schema.names
    if len(labels) != rows.rows:
        raise InvalidInputError(f"X has {rows.rows:,} rows and y has {len(labels):,}. Give each row one label.")
    label = next(name for length in range(len(names) + 1) if (name := "y" + "_" * length) not in names)
    starts = accumulate((piece.rows for piece in rows.pieces), initial=0)
    pieces = [
        Piece.held([*piece.read(rows.positions).values(), labels.slice(start, piece.rows)])
        for piece, start in zip(rows.pieces, starts, strict=False)
    ]

    def adjust(parameters: Mapping[str, Any]) -> Mapping[str, Any]:
        if not table and (parameters["lineage"] or parameters["weight_col"] or parameters["id_cols"]):
            raise InvalidParameterError(
                "An array has no place for `lineage`, weight_col or id_cols. Pass X as a DataFrame."
            )
        features.adjust(parameters)
        by_position = {str(at): name for at, name in enumerate(names)} | dict(zip(names, names, strict=True))
        roles = ("feature_cols", *DECLARED_ROLES)
        named = {role: [by_position.get(name, name) for name in parameters[role]] for role in roles}
        return {**named, "label_col": label}

    def restore(result: Pieces) -> tuple[Any, Any]:
        made: dict[int, pa.Array] = {}

        def read(number: int, piece: Piece, _: object) -> Columns:
            columns = piece.read(result.positions)
            made[number] = columns[len(names)]
            return dict(enumerate(columns[at] for at in result.positions if at != len(names)))

        others = [Piece(piece.rows, partial(read, number, piece)) for number, piece in enumerate(result.pieces)]
        resampled = features.restore(Pieces(result.schema.remove(len(names)), others))
        result_labels = pa.chunked_array([made[number] for number in sorted(made)], labels.type)
        return resampled, restore_labels(result_labels.cast(input_labels.type))

    has_names = table and all(isinstance(name, str) for name in getattr(X, "column_names", None) or X.columns)
    attributes = {"n_features_in_": len(names)} | ({"feature_names_in_": np.array(names, object)} if has_names else {})
    return Input(InMemoryTable(rows.schema.append(pa.field(label, labels.type)), pieces), restore, adjust, attributes)


def _array_input(X: Any) -> Input:
    if is_from(X, "scipy.sparse"):
        if X.shape[1] > MAX_FEATURES:
            raise ResourceLimitError(f"X has {X.shape[1]:,} columns, and the limit is {MAX_FEATURES:,}. Select fewer.")
        return _then(_array_input(X.toarray()), type(X))
    if isinstance(X, list | tuple):
        return _then(_array_input(np.asarray(X, object)), np.ndarray.tolist)
    if np.ma.is_masked(X):
        raise InvalidInputError("X has masked values. Turn them into NaN with X.filled(np.nan).")
    X = np.asarray(X)
    if X.ndim != 2 or not X.shape[1]:
        raise InvalidInputError(
            f"X must have a row for each label and a column for each feature, but its shape is {X.shape}."
        )
    if X.dtype.kind not in "biuf":
        table = table_input(pd.DataFrame(X, dtype=object))
        assert table is not None
        return _then(table, lambda frame: frame.to_numpy(X.dtype))
    schema = pa.schema({str(at): pa.from_numpy_dtype(X.dtype) for at in range(X.shape[1])})
    pieces = list(in_parallel(lambda part: _piece(X[part]), list(slices(len(X), PIECE_ROWS))))
    return Input(Pieces(schema, pieces), partial(_to_array, X.dtype))


def _then(given: Input, convert: Callable[[Any], Any]) -> Input:
    return replace(given, restore=lambda result: convert(given.restore(result)))


def _piece(rows: Array) -> Piece:
    columns = np.empty(rows.shape[::-1], rows.dtype)
    for part in slices(len(rows), ROWS_IN_CACHE):
        columns[:, part] = rows[part].T
    has_nan = bool(np.isnan(columns.min()))  # It becomes null, as in pandas.
    return Piece.held([pa.array(values, from_pandas=has_nan) for values in columns])


def _to_array(dtype: np.dtype[Any], result: Pieces) -> Array:
    rows = np.empty((result.rows, len(result.schema)), dtype)
    starts = list(accumulate((piece.rows for piece in result.pieces), initial=0))

    def fill(number: int, columns: Columns) -> None:
        own = rows[starts[number] : starts[number + 1]]
        values = np.stack([column.to_numpy(zero_copy_only=False) for column in columns.values()])
        for part in slices(len(own), ROWS_IN_CACHE):
            own[part] = values[:, part].T

    list(result.map(fill, result.positions))
    return rows


def _target(y: Any) -> tuple[pa.Array, Callable[[pa.ChunkedArray], Any]]:
    """The labels, and how to give others the kind of `y`."""
    if isinstance(y, pa.Array | pa.ChunkedArray):
        return _classes(y), lambda labels: labels if isinstance(y, pa.ChunkedArray) else labels.combine_chunks()
    if is_from(y, "polars") and hasattr(y, "dtype"):
        return _classes(y.to_arrow()), lambda labels: type(y)(y.name, labels).cast(y.dtype)
    if isinstance(y, pd.Series):
        found = _classes(from_series(y))
        return found, lambda labels: to_series(labels, y, found.type).rename(y.name)
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        found, restore = _target(y.iloc[:, 0])
        return found, lambda labels: restore(labels).to_frame(y.columns[0])
    if isinstance(y, pd.api.extensions.ExtensionArray):
        found, as_series = _target(pd.Series(y))
        return found, lambda labels: as_series(labels).array
    values = np.asarray(y)
    if values.dtype.kind == "U" and not isinstance(y, np.ndarray):  # NumPy would make a word of NaN.
        values = np.asarray(y, object)
    found, restore = _one_hot(values) if values.ndim == 2 and values.shape[1] > 1 else _flat(values)
    if isinstance(y, pd.DataFrame):
        return found, lambda labels: pd.DataFrame(restore(labels), columns=y.columns)
    return found, (lambda labels: restore(labels).tolist()) if isinstance(y, list) else restore


def _one_hot(values: Array) -> tuple[pa.Array, Callable[[pa.ChunkedArray], Array]]:
    if not (np.isin(values, [0, 1]).all() and (values.sum(axis=1) == 1).all()):
        raise InvalidInputError("y has several labels in a row. Give each row one class, or one 1 among zeros.")
    return pa.array(values.argmax(axis=1)), lambda labels: np.eye(values.shape[1], dtype=values.dtype)[labels]


def _flat(values: Array) -> tuple[pa.Array, Callable[[pa.ChunkedArray], Array]]:
    found, as_series = _target(pd.Series(values.ravel(), dtype=object if values.dtype.kind in "OU" else None))
    return found, lambda labels: as_series(labels).to_numpy(values.dtype, copy=True)


def _classes(labels: pa.Array | pa.ChunkedArray) -> pa.Array:
    labels = labels.combine_chunks() if isinstance(labels, pa.ChunkedArray) else labels
    if pa.types.is_floating(labels.type) and pc.any(pc.greater(labels, pc.floor(labels))).as_py():
        raise InvalidInputError("Unknown label type: y has fractions, like a quantity. Cut it into classes first.")
    return labels
