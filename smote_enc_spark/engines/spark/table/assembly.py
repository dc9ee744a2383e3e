"""Puts real and new rows into the input's own columns, with lineage.

Inside the engine a row is the table's columns by position, then `synthetic`, `gap`, `base_id` and `neighbor_id`.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from smote_enc_spark.engines.spark.table import vectors
from smote_enc_spark.engines.spark.table.columns import Table, arrow_type
from smote_enc_spark.engines.spark.table.constraints import with_breach
from smote_enc_spark.engines.spark.table.lookup import bytes_sql, with_parent
from smote_enc_spark.engines.spark.table.new_columns import NewColumns
from smote_enc_spark.engines.spark.table.weights import scaled
from smote_enc_spark.method.roles import LINEAGE_COLUMNS

LINEAGE_SLOTS = dict(zip(LINEAGE_COLUMNS, ("synthetic", "gap", "base_id", "neighbor_id"), strict=True))


class Assembly:
    def __init__(self, table: Table, constraints: Sequence[str] = (), has_partners: bool = True) -> None:
        self.table, self._constraints, self._has_partners = table, constraints, has_partners
        self._reverted = sorted({f.column for f in table.roles.features}) if constraints else []
        """The columns that go back to the base's values in a row that breaks a constraint."""
        self._ids = table.roles.positions("id")
        self._existing = [name for name, role in table.roles.by_name.items() if role == "lineage"]
        self._added = table.roles.lineage_to_add()
        self._traces_parents = bool(self._ids) and "_base" in self._added + self._existing
        # A vector that is built from elements is nullable to Spark. Where the input's column is not, it is written as
        # coalesce(new, base's): the base's is never used, but makes the result not nullable.
        self._required = [i for i in table.roles.positions("vector") if not table.fields[i].nullable]
        self._copied = table.roles.positions("passthrough") + table.roles.positions("weight") + self._required
        self._joined = self._copied + self._reverted + (self._ids if self._traces_parents else [])

    def joined_bytes_sql(self) -> str:
        """The size of those values of a real row that `interpolated` joins to new ones."""
        return bytes_sql(self.table.fields, self._joined)

    def new_columns(self, for_cleaning: bool) -> NewColumns:
        """What a plan must deliver to `interpolated`. Cleaning, joins and lineage need the rows traced."""
        is_joined = bool(self._copied or self._reverted)
        return NewColumns.of(self.table, traced=for_cleaning or is_joined or bool(self._added or self._existing))

    def real(self, frame: DataFrame) -> DataFrame:
        return frame.selectExpr(
            "*", "false as synthetic", "double(null) as gap", "null as base_id", "null as neighbor_id"
        )

    def interpolated(self, new: DataFrame, keyed: DataFrame, joined_bytes: int) -> DataFrame:
        """A plan's new rows. Ids and passthrough values never enter Python, but are joined from `keyed`."""
        table, made = self.table, set(new.columns)
        values: dict[int, Column | str] = {
            i: f"c{i}" if arrow_type(field.dataType) == field.dataType else F.col(f"c{i}").cast(field.dataType)
            for i, field in enumerate(table.fields)
            if f"c{i}" in made
        }
        if "key" not in made:  # nothing reads these two, but every new row needs the columns
            new = new.selectExpr("*", "null as key", "null as gap")
        new = self._with_parents(new, keyed, joined_bytes)
        for i in table.roles.positions("vector"):
            slots = [f.slot for f in table.roles.features if f.column == i]
            vector = vectors.from_elements(slots) if slots else F.lit(None).cast(table.fields[i].dataType)
            values[i] = F.coalesce(vector, F.col(f"c{i}")) if i in self._required else vector
        new = self._new(new, values, *map("base{}".format, self._reverted))
        return self._within_constraints(new) if self._constraints else new

    def _within_constraints(self, new: DataFrame) -> DataFrame:
        reverted = {f"c{i}": F.expr(f"if(breach, base{i}, c{i})") for i in self._reverted}
        gaps = ["gap", *(f"c{i}" for i in self.table.roles.positions("lineage") if self.table.fields[i].name == "_gap")]
        reverted |= {gap: F.expr(f"if(breach, 0, {gap})") for gap in gaps}
        return with_breach(self.table, new, self._constraints).withColumns(reverted)

    def copied(self, bases: DataFrame) -> DataFrame:
        """New rows that repeat their keyed bases."""
        lineage = {"gap": F.lit(None).cast("double"), "base_id": self._id(), "neighbor_id": F.lit(None)}
        return self._new(bases.withColumns(lineage), {})

    def output(self, rows: DataFrame, new: DataFrame | None = None) -> DataFrame:
        """The rows under the input's names, with the lineage columns that were asked for."""
        id_type = self.table.frame.select(self._id()).schema[0].dataType if self._traces_parents else T.NullType()
        added = [
            F.col(LINEAGE_SLOTS[name]).cast(id_type) if name in LINEAGE_COLUMNS[2:] else F.col(LINEAGE_SLOTS[name])
            for name in self._added
        ]
        columns = [f"c{i}" for i in range(len(self.table.fields))]
        named = _selected(rows, *columns, *added).toDF(*self.table.roles.by_name, *self._added)
        # A union goes by its first part's names. Renaming the new rows too would cost a copy of each.
        return named if new is None else named.union(_selected(new, *columns, *added))

    def keyed_union(self, real: DataFrame, new: DataFrame) -> DataFrame:
        columns = [*(f"c{i}" for i in range(len(self.table.fields))), *LINEAGE_SLOTS.values(), "key"]
        return real.selectExpr(*columns).union(new.selectExpr(*columns))

    def _with_parents(self, new: DataFrame, keyed: DataFrame, joined_bytes: int) -> DataFrame:
        """Add the base's copied columns, and both parents' ids."""
        if self._joined:
            values = [F.col(f"c{i}") for i in self._copied] + [F.col(f"c{i}").alias(f"base{i}") for i in self._reverted]
            new = with_parent(new, "base", keyed, [self._id().alias("base_id"), *values], joined_bytes)
        if not self._traces_parents:
            return new.withColumns({"base_id": F.lit(None), "neighbor_id": F.lit(None)})
        if not self._has_partners:
            return new.withColumn("neighbor_id", F.lit(None))
        return with_parent(new, "neighbor", keyed, [self._id().alias("neighbor_id")], joined_bytes)

    def _new(self, new: DataFrame, values: dict[int, Column | str], *kept: str) -> DataFrame:
        new = new.withColumn("synthetic", F.lit(True))
        for i, (field, role) in enumerate(zip(self.table.fields, self.table.roles.by_name.values(), strict=True)):
            if role == "id":
                values.setdefault(i, F.lit(None).cast(field.dataType))
            elif role == "lineage":
                values[i] = F.col(LINEAGE_SLOTS[field.name]).cast(field.dataType)
        rest = [*LINEAGE_SLOTS.values(), "key", *kept]
        positions = [f"c{i}" for i in range(len(self.table.fields))]
        return _selected(new, *(values.get(i, name) for i, name in enumerate(positions)), *rest).toDF(*positions, *rest)

    def _id(self) -> Column:
        if not self._traces_parents:
            return F.lit(None)
        if len(self._ids) == 1:
            return F.col(f"c{self._ids[0]}")
        return F.struct(*(F.col(f"c{i}").alias(self.table.fields[i].name) for i in self._ids))


def _selected(rows: DataFrame, *columns: Column | str) -> DataFrame:
    """`select` costs five calls to the JVM for each name, and `selectExpr` one."""
    names = [column for column in columns if isinstance(column, str)]
    return rows.selectExpr(*names) if len(names) == len(columns) else rows.select(*columns)


def empty_result(df: DataFrame, parameters: Mapping[str, Any]) -> DataFrame:
    """The columns that resampling `df` will give, without reading it."""
    table = Table.of(df.limit(0), parameters)
    assembly = Assembly(table)
    return scaled(table, assembly.output(assembly.real(table.frame)), F.lit(1.0))
