"""A result's columns beside those of the table that it replaces."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql import types as T

from smote_enc_spark.engines.spark.table.columns import by_position
from smote_enc_spark.errors import OutputError, format_names
from smote_enc_spark.sql import VARCHAR_KEY

DEFAULT_KEYS = ("CURRENT_DEFAULT", "EXISTS_DEFAULT")


@dataclass(frozen=True)
class ColumnChanges:
    old: dict[str, T.StructField]
    new: dict[str, T.StructField]
    """Both by their case-folded names."""
    retyped: list[str]

    @classmethod
    def of(cls, old: T.StructType, new: T.StructType, stored_as: Callable[[str], str] = str) -> "ColumnChanges":
        """`stored_as` gives the name of the type in which the table's format stores another."""
        before, after = ({field.name.casefold(): field for field in schema} for schema in (old, new))
        retyped = [
            name
            for name, field in after.items()
            if name in before and stored_as(field.dataType.simpleString()) != before[name].dataType.simpleString()
        ]
        return cls(before, after, retyped)

    @property
    def added(self) -> list[str]:
        return [name for name in self.new if name not in self.old]

    @property
    def dropped(self) -> list[str]:
        return [name for name in self.old if name not in self.new]

    @property
    def not_null(self) -> list[str]:
        return [name for name, field in self.old.items() if not field.nullable]

    def refuse_nulls(self, output: object, null_in_new_rows: Collection[str]) -> None:
        if names := [name for name in null_in_new_rows if name.casefold() in self.not_null]:
            raise OutputError(
                f"The columns {format_names(names)} of the output {output} are NOT NULL, and synthetic rows have no "
                "id. Drop those constraints, or move the columns from id_cols to passthrough_cols."
            )

    def refuse_dropping(self, output: object, needed: Collection[str]) -> None:
        if names := [name for name in dict.fromkeys(needed) if name.casefold() not in self.new]:
            raise OutputError(
                f"The output {output} is partitioned or clustered by {format_names(names)}, which the result lacks. "
                "Add those columns to the input, or write to a new table."
            )


def for_table(df: DataFrame, old: T.StructType | None = None) -> DataFrame:
    """With the comments, lengths and defaults of the `old` table. The input's defaults go: Delta would refuse them."""
    changes = ColumnChanges.of(old or T.StructType(), df.schema)
    rows = by_position(df)
    for at, field in enumerate(df.schema):
        metadata = {key: value for key, value in field.metadata.items() if key not in DEFAULT_KEYS}
        if default := field.metadata.get("CURRENT_DEFAULT"):
            metadata["input_default"] = default  # Spark 3.5 takes empty metadata to mean "as before".
        if (name := field.name.casefold()) in changes.old:
            kept = ["comment"] if name in changes.retyped else ["comment", VARCHAR_KEY, *DEFAULT_KEYS]
            metadata |= {key: value for key, value in changes.old[name].metadata.items() if key in kept}
        if metadata != field.metadata:
            rows = rows.withMetadata(f"c{at}", metadata)
    return rows.toDF(*df.columns)
