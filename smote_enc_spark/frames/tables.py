"""Tables that hold their own label column."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pyarrow as pa

from smote_enc_spark.engines.arrow.column_types import spark_type
from smote_enc_spark.engines.arrow.pieces import Pieces
from smote_enc_spark.engines.arrow.result_size import InMemoryTable
from smote_enc_spark.errors import InvalidInputError
from smote_enc_spark.frames.view_types import cast_from_views, cast_to_views
from smote_enc_spark.method.engine import Rows
from smote_enc_spark.method.roles import DECLARED_ROLES

UNSUPPORTED_POLARS_TYPES = ("Object", "Int128", "UInt128")


@dataclass(frozen=True)
class Input:
    rows: Rows
    restore: Callable[[Rows], Any] = lambda result: result
    """Gives a result the caller's kind and types."""
    adjust: Callable[[Mapping[str, Any]], Mapping[str, Any]] = lambda parameters: {}
    """The parameters that this input changes."""
    attributes: Mapping[str, Any] = field(default_factory=dict)
    """What scikit-learn expects a fitted sampler to tell of it."""


def is_from(value: object, module: str) -> bool:
    """Without importing the module."""
    return any(f"{kind.__module__}.".startswith(f"{module}.") for kind in type(value).__mro__)


def table_input(df: Any) -> Input | None:
    if isinstance(df, pa.Table | pa.RecordBatch):
        table = df if isinstance(df, pa.Table) else pa.Table.from_batches([df])
        return Input(_pieces(table), partial(_to_arrow, df))
    if is_from(df, "pandas") and df.ndim == 2:
        from smote_enc_spark.frames.pandas_frames import from_pandas, refuse_untraceable_ids, to_pandas

        table = from_pandas(df)
        return Input(
            _pieces(table),
            lambda result: to_pandas(_to_arrow(table, result), df, table.schema),
            partial(refuse_untraceable_ids, df, table.schema),
        )
    if is_from(df, "polars") and hasattr(df, "iter_rows"):
        _check_supported_types([(name, dtype) for name, dtype in df.schema.items() if _is_unsupported_in_polars(dtype)])
        table = df.to_arrow()
        return Input(_pieces(table), lambda result: _to_polars(_to_arrow(table, result), df, table.schema))
    if is_from(df, "pyspark.pandas") and df.ndim == 2:
        return _pandas_on_spark(df)
    return Input(df) if isinstance(df, Pieces) or hasattr(df, "sparkSession") else None


def _pieces(table: pa.Table) -> Pieces:
    converted = cast_from_views(table)
    columns = zip(table.schema, converted.columns, strict=True)
    _check_supported_types([(field.name, field.type) for field, column in columns if not _has_kernels(column)])
    return InMemoryTable.of(converted)


def _has_kernels(column: pa.ChunkedArray) -> bool:
    """Return whether the operations that the engine applies to `column` accept its type and values."""
    try:
        column[:1].take(pa.array(range(min(len(column), 1)), pa.int64()))
        if pa.types.is_dictionary(column.type):
            column.unify_dictionaries()
        elif column.type in (pa.float16(), pa.date64()):
            column.cast(spark_type(column.type))
    except pa.ArrowException:
        return False
    return True


def _is_unsupported_in_polars(dtype: Any) -> bool:
    """Return whether the Polars `dtype` has, at any depth, a type that Arrow cannot import."""
    children = [dtype.inner] if hasattr(dtype, "inner") else [field.dtype for field in getattr(dtype, "fields", ())]
    return dtype.base_type().__name__ in UNSUPPORTED_POLARS_TYPES or any(map(_is_unsupported_in_polars, children))


def _check_supported_types(unsupported_columns: list[tuple[str, object]]) -> None:
    if unsupported_columns:
        columns = ", ".join(f"{name!r} ({data_type})" for name, data_type in unsupported_columns)
        raise InvalidInputError(
            f"The Arrow engine does not support the types of these columns: {columns}. Cast or drop them."
        )


def _to_arrow(given: pa.Table | pa.RecordBatch, result: Pieces) -> pa.Table | pa.RecordBatch:
    table = cast_to_views(result.collect(), given.schema)
    if isinstance(given, pa.Table):
        return table
    return pa.RecordBatch.from_arrays([column.combine_chunks() for column in table.columns], schema=table.schema)


def _to_polars(table: pa.Table, given: Any, schema: pa.Schema) -> Any:
    import polars

    kept = {
        name: dtype for name, dtype in given.schema.items() if table.schema.field(name).type == schema.field(name).type
    }
    # Polars 1.0 cannot import a whole table that has both a struct and a dictionary column.
    return polars.DataFrame(dict(zip(table.column_names, table.columns, strict=True))).cast(kept)


def _pandas_on_spark(df: Any) -> Input:
    """Spark holds a categorical as its codes, so it travels as its values."""
    categories = {name: dtype for name, dtype in df.dtypes.items() if dtype.name == "category"}

    def restore(result: Any) -> Any:
        frame = result.pandas_api()
        frame.columns = [*df.columns, *frame.columns[len(df.columns) :]]
        return frame.astype(categories)

    def adjust(parameters: Mapping[str, Any]) -> Mapping[str, Any]:
        return with_nominal(parameters, list(map(str, categories)))

    values = df.astype({name: dtype.categories.dtype for name, dtype in categories.items()})
    return Input(values.to_spark(), restore, adjust)


def with_nominal(parameters: Mapping[str, Any], names: list[str]) -> dict[str, Any]:
    """`categorical_features` with those of `names` that would be features and have no declared role."""
    declared = {parameters["label_col"], parameters["weight_col"]}.union(*(parameters[role] for role in DECLARED_ROLES))
    added = [name for name in names if name not in declared and name in (parameters["feature_cols"] or names)]
    return {"categorical_features": [*parameters["categorical_features"], *added]}
