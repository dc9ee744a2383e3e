"""Parquet types that Spark refuses or takes for integers, from a file's footer. Nothing here needs Spark."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from smote_enc_spark.errors import InvalidInputError, format_names
from smote_enc_spark.storage.parquet_schemas import UNREAD_TYPES, FileSchema

AS_TEXT = (
    "as text, and name it in --id-cols or --passthrough-cols",
    {
        "pandas": "df[{0!r}].astype('string')",
        "Polars": "pl.col({0!r}).cast(pl.String)",
        "DuckDB": '"{0}"::VARCHAR',
    },
)
AS_SECONDS = (
    "as seconds",
    {
        "pandas": "df[{0!r}].dt.total_seconds()",
        "Polars": "pl.col({0!r}).dt.total_seconds()",
        "DuckDB": 'epoch("{0}")',
    },
)
# How to save a column of each type instead, and the code for it by the file's writer.
WAYS_OUT = {
    "times of day": AS_TEXT,
    "UUIDs": AS_TEXT,
    "intervals": AS_SECONDS,
    "durations": AS_SECONDS,
    "periods": ("as timestamps", {"pandas": "df[{0!r}].dt.to_timestamp()"}),
    "16-bit floats": (
        "with 32 bits",
        {"pandas": "df[{0!r}].astype('float32')", "Polars": "pl.col({0!r}).cast(pl.Float32)"},
    ),
    "128-bit integers": ("with 64 bits", {"Polars": "pl.col({0!r}).cast(pl.Int64)"}),
    "nested nanoseconds": ("in microseconds", {"pandas": "to_parquet(path, coerce_timestamps='us')"}),
}
BY_LOGICAL_TYPE = {"Time": "times of day", "UUID": "UUIDs", "Interval": "intervals", "Float16": "16-bit floats"}


@dataclass
class ParquetColumns:
    categories: list[str] = field(default_factory=list)
    """The numbers that pandas stored as categorical."""
    notes: list[str] = field(default_factory=list)


def inspect(schemas: Iterable[FileSchema], is_declared: Callable[[str], bool]) -> ParquetColumns:
    """Refuses types that the result could not hold. Durations and periods may pass as integers if `is_declared`."""
    categories, notes, faults = [], [], {}
    for schema in dict.fromkeys(schemas):
        writer = "pandas" if b"pandas" in schema.metadata else schema.footer.created_by or ""
        for name, kind in _classify_columns(schema):
            if kind == "categories":
                categories.append(name)
            elif kind in ("durations", "periods") and is_declared(name):
                notes.append(f"{name}: {kind} read as the integers that store them")
            else:
                faults[name] = _describe_unsupported_column(name, kind, writer)
    if faults:
        raise InvalidInputError("; ".join(faults.values()))
    return ParquetColumns([*dict.fromkeys(categories)], [*dict.fromkeys(notes)])


def find_nanosecond_columns(schema: FileSchema) -> dict[str, bool]:
    """Return the flat columns of timestamps in nanoseconds, and whether each has a time zone."""
    logical_types = {name: json.loads(leaf.logical_type.to_json()) for name, leaf in schema.leaves.items()}
    return {name: logical["isAdjustedToUTC"] for name, logical in logical_types.items() if _has_nanoseconds(logical)}


def build_truncation_error(names: Iterable[str]) -> InvalidInputError:
    return InvalidInputError(
        f"{format_names(names)} has times with nanoseconds, and Spark holds microseconds. To give those digits up, "
        "save the table from pandas with to_parquet(path, coerce_timestamps='us', allow_truncated_timestamps=True)."
    )


def _has_nanoseconds(logical_type: dict[str, object]) -> bool:
    return logical_type["Type"] == "Timestamp" and logical_type["timeUnit"] == "nanoseconds"


def _classify_columns(schema: FileSchema) -> Iterator[tuple[str, str]]:
    """Yield the name and kind of each special column. The kind is "categories", or a key of `WAYS_OUT`."""
    in_pandas = json.loads(schema.metadata.get(b"pandas", "{}")).get("columns", [])
    described = {column.get("field_name"): column for column in in_pandas}
    types = {column.name: column.type for column in schema.footer.schema.to_arrow_schema()}
    for leaf in schema.footer.schema:
        name = (
            leaf.path
            if leaf.path == leaf.name
            else next((name for name in types if leaf.path.startswith(f"{name}.")), leaf.path)
        )
        logical, as_pandas = json.loads(leaf.logical_type.to_json()), described.get(name, {})
        if _has_nanoseconds(logical):
            if leaf.path != leaf.name:
                yield name, "nested nanoseconds"
        elif "duration[" in str(types.get(name)):
            yield name, "durations"
        elif str(as_pandas.get("numpy_type")).startswith("period["):
            yield name, "periods"
        elif UNREAD_TYPES in schema.metadata and logical["Type"] == "None" and leaf.length == 16:
            yield name, "128-bit integers"
        elif as_pandas.get("pandas_type") == "categorical" and logical["Type"] in ("None", "Int", "Decimal"):
            yield name, "categories"
        elif logical["Type"] in BY_LOGICAL_TYPE:
            yield name, BY_LOGICAL_TYPE[logical["Type"]]


def _describe_unsupported_column(name: str, kind: str, writer: str) -> str:
    way, recipes = WAYS_OUT[kind]
    recipe = [f". In {tool}: {code.format(name)}" for tool, code in recipes.items() if writer.startswith(tool)]
    if name.startswith("__index_level_"):
        recipe = [". It is the index, which to_parquet(path, index=False) leaves out"]
    return f"Column {name!r} holds {kind}, which Spark cannot read as such. Drop it, or save it {way}{''.join(recipe)}"
