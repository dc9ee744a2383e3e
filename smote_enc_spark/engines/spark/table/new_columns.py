"""The columns in which new rows come from Python.

They stand in the table's own order and under its positional names. Where nothing is left to join or cast, Spark then
writes each row as it arrives, instead of copying it into another.
"""

from dataclasses import dataclass

import pyarrow as pa
from pyspark.sql import types as T

from smote_enc_spark.engines.spark.table.columns import Table, arrow_type

# The types of id whose nulls Python makes. Any other id gets its nulls in Spark.
BLANK_TYPES = {"int": pa.int32(), "bigint": pa.int64(), "string": pa.string()}
TRACE = (
    *(T.StructField(name, T.LongType(), nullable=False) for name in ("key", "base", "neighbor")),
    T.StructField("gap", T.DoubleType()),
)


@dataclass(frozen=True)
class NewColumns:
    schema: T.StructType
    sources: dict[str, str | pa.DataType]
    """For each field, the synthesis's name for it, or the type of its nulls."""

    @classmethod
    def of(cls, table: Table, traced: bool) -> "NewColumns":
        """A `traced` row also has its key, its parents' keys and its gap. A column that had no nulls gets none."""
        slots = {f.column: f.slot for f in table.roles.features if f.element is None} | {table.roles.label: "label"}
        columns: list[tuple[T.StructField, str | pa.DataType]] = []
        for i, field in enumerate(table.fields):
            if i in slots:
                columns.append((T.StructField(f"c{i}", arrow_type(field.dataType), field.nullable), slots[i]))
            elif table.roles.by_name[field.name] == "id" and (kind := field.dataType.simpleString()) in BLANK_TYPES:
                columns.append((T.StructField(f"c{i}", field.dataType), BLANK_TYPES[kind]))
        columns += [
            (T.StructField(f.slot, T.DoubleType()), f.slot) for f in table.roles.features if f.element is not None
        ]
        columns += [(field, field.name) for field in TRACE if traced]
        return cls(T.StructType([field for field, _ in columns]), {field.name: source for field, source in columns})

    def batch(self, made: dict[str, pa.Array]) -> pa.RecordBatch:
        """Spark may check the nullability of each field too."""
        arrays = [made[c] if isinstance(c, str) else pa.nulls(len(made["key"]), c) for c in self.sources.values()]
        fields = [pa.field(f.name, array.type, f.nullable) for f, array in zip(self.schema, arrays, strict=True)]
        return pa.RecordBatch.from_arrays(arrays, schema=pa.schema(fields))
