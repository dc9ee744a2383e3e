"""A DataFrame's columns and features.

Columns are renamed by position (`c0`, `c1`, …) on the way in and back on the way out. So no name of the user's
reaches a SQL string, and expressions can be SQL strings, which plan quickly even for thousands of columns.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from pyspark import sql
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from smote_enc_spark.engines.spark.table import vectors
from smote_enc_spark.method.roles import Column, Feature, Kind, Roles, assign_roles
from smote_enc_spark.sql import backticked

TEXT = (T.StringType, T.CharType, T.VarcharType)
KINDS: dict[Kind, Any] = {
    "text": TEXT,
    "boolean": T.BooleanType,
    "integer": T.IntegralType,
    "decimal": T.DecimalType,
    "float": T.FractionalType,
    "date": T.DateType,
    "timestamp": (T.TimestampType, T.TimestampNTZType),
}


@dataclass(frozen=True)
class Table:
    """The input by position, and what each of its columns is for."""

    frame: DataFrame
    fields: list[T.StructField]
    roles: Roles

    @classmethod
    def of(cls, df: DataFrame, parameters: Mapping[str, Any]) -> "Table":
        roles = assign_roles(describe_columns(df.schema.fields), parameters, partial(vectors.sizes, df))
        return cls(by_position(df), df.schema.fields, roles)

    def value_sql(self, column: int) -> str:
        """The column in its `arrow_type`."""
        return f"cast(c{column} as string)" if isinstance(self.fields[column].dataType, TEXT) else f"c{column}"

    def with_features(self, frame: DataFrame, *kept: str) -> DataFrame:
        """The `kept` columns of a frame of this table's columns, and each feature under its slot."""
        arrays = {f"c{i}": vectors.to_array(f"c{i}") for i in self.roles.positions("vector")}
        values = [
            f"{self.value_sql(f.column) if f.element is None else f'c{f.column}[{f.element}]'} as {f.slot}"
            for f in self.roles.features
        ]
        return (frame.withColumns(arrays) if arrays else frame).selectExpr(*kept, *values)

    def features_of(self, df: DataFrame, kept: Mapping[str, sql.Column]) -> DataFrame:
        """The same for a DataFrame that has this table's features under the user's names."""
        used = sorted({*(feature.column for feature in self.roles.features), *self.roles.positions("vector")})
        columns = {f"c{i}": F.col(backticked(self.fields[i].name)) for i in used} | dict(kept)
        return self.with_features(df.select(*(column.alias(name) for name, column in columns.items())), *kept)


def describe_columns(fields: list[T.StructField]) -> list[Column]:
    return [Column(field.name, kind_of(field), field.dataType.simpleString(), _marked(field)) for field in fields]


def kind_of(field: T.StructField) -> Kind:
    if isinstance(field.dataType, T.ArrayType) and isinstance(field.dataType.elementType, T.NumericType):
        return "array"
    found = (kind for kind, types in KINDS.items() if isinstance(field.dataType, types))
    return "vector" if vectors.is_vector(field) else next(found, "other")


def by_position(df: DataFrame) -> DataFrame:
    return df.toDF(*(f"c{i}" for i in range(len(df.columns))))


def arrow_type(data_type: T.DataType) -> T.DataType:
    """The type in which values pass through Arrow, which knows no lengths or collations."""
    return T.StringType() if isinstance(data_type, TEXT) else data_type


def level_sql(feature: Feature) -> str:
    """Its level as text: one form for every type, compared byte by byte whatever the column's collation."""
    return f"cast({feature.slot}{' + 0D' if feature.kind == 'float' else ''} as string)"  # + 0 turns −0.0 into 0.0


def _marked(field: T.StructField) -> frozenset[int]:
    """The elements that `pyspark.ml` has marked as nominal."""
    described = field.metadata.get("ml_attr", {})
    if described.get("type") in ("nominal", "binary"):
        return frozenset([0])
    attributes = described.get("attrs", {})
    return frozenset(attribute["idx"] for kind in ("nominal", "binary") for attribute in attributes.get(kind, []))
