"""Iceberg: overwriting a table without losing its design."""

import re
from collections.abc import Collection
from itertools import pairwise
from uuid import uuid4

from pyspark.errors import ParseException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from smote_enc_spark.engines.spark.errors import SPARK_ERRORS
from smote_enc_spark.engines.spark.input.table_versions import get_iceberg_snapshot_id
from smote_enc_spark.errors import OutputError, format_names
from smote_enc_spark.sql import QUOTED_NAME, backticked, column_definition, literal, name_list, quote, unquote_name
from smote_enc_spark.storage import catalog
from smote_enc_spark.storage.signals import defer_interrupt
from smote_enc_spark.storage.table_columns import ColumnChanges, for_table
from smote_enc_spark.storage.versions import RUN_ID_KEY, VersionedTable

EXTENSION = "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions"


class IcebergTable(VersionedTable):
    """A rollback restores rows but not columns. So columns are added before the write, and dropped after the check."""

    def __init__(self, spark: SparkSession, info: catalog.TableInfo) -> None:
        super().__init__(spark, info.name)
        self._partitioning = info.partitioning
        self._added: dict[str, str] = {}
        """The name in the table of each added or retyped column of the result."""
        self._obsolete: list[T.StructField] = []
        self._is_final = False

    def current_version(self) -> int | None:
        return get_iceberg_snapshot_id(self.spark, self.name.sql)

    def get_write_options(self) -> dict[str, str]:
        return {f"snapshot-property.{RUN_ID_KEY}": self._run_id}

    def _find_own_commits(self) -> dict[int, int | None]:
        self._refresh_metadata()
        snapshots = self.spark.sql(
            f"SELECT snapshot_id, parent_id FROM {self.name.sql}.snapshots "
            f"WHERE try_element_at(summary, {literal(RUN_ID_KEY)}) = {literal(self._run_id)}"
        )
        return {snapshot.snapshot_id: snapshot.parent_id for snapshot in snapshots.collect()}

    def _refresh_metadata(self) -> None:
        """Iceberg's catalog caches table metadata, which hides the commits of other processes."""
        self.spark.sql(f"REFRESH TABLE {self.name.sql}")

    def _changes(self, df: DataFrame) -> ColumnChanges:
        return ColumnChanges.of(self._old_schema, df.schema, _stored_as)

    def refuse_overwrite(self, empty: DataFrame, null_in_new_rows: Collection[str], partition_by: list[str]) -> None:
        super().refuse_overwrite(empty, null_in_new_rows, partition_by)
        self._require_rollback()
        present = [unquote_name(item).casefold() for item in self._partitioning]
        if [name.casefold() for name in partition_by] not in ([], present):
            raise OutputError(
                f"The output {self.name} keeps its own partitioning ({', '.join(self._partitioning) or 'none'}). "
                "Drop --partition-by, or change the table first with ALTER TABLE … ADD PARTITION FIELD."
            )
        changes = self._changes(empty)
        changes.refuse_nulls(self.name, null_in_new_rows)
        layout = " ".join([*self._partitioning, catalog.properties(self.spark, self.name).get("sort-order", "")])
        words = re.findall(rf"{QUOTED_NAME}|\w+\b(?!\()", re.sub(r" (ASC|DESC) NULLS (FIRST|LAST)", "", layout))
        fixed = {*changes.not_null, *(unquote_name(word).casefold() for word in words)}
        conflicts = [
            f"{changes.old[name].name!r} "
            f"({changes.new[name].dataType.simpleString() if name in changes.new else 'missing'} in the result)"
            for name in changes.dropped + changes.retyped
            if name in fixed
        ]
        if conflicts:
            raise OutputError(
                f"These columns of the output {self.name} are NOT NULL or part of its partitioning or sort order, so "
                f"they cannot be dropped or retyped: {', '.join(conflicts)}. Alter them first, or write to a new table."
            )
        for name in changes.added + changes.retyped:
            column_definition(changes.new[name], constrained=False)  # It refuses a type that SQL cannot name.

    def _require_rollback(self) -> None:
        try:
            self.spark.sql(f"CALL {self.name.catalog.sql}.system.rollback_to_snapshot()")
        except ParseException:
            raise OutputError(
                f"This Spark could not roll {self.name} back after a failed run. Add {EXTENSION} to the option "
                "spark.sql.extensions."
            ) from None
        except SPARK_ERRORS:
            pass  # It lacks its arguments.

    def _prepare(self, df: DataFrame) -> None:
        changes = self._changes(df)
        fields = dict(zip(changes.new, for_table(df, self._old_schema).schema, strict=True))
        added, definitions = {}, []
        for name in changes.added + changes.retyped:
            field, old = fields[name], changes.old.get(name)
            added[field.name] = f"{field.name}__resample_new_{uuid4().hex[:8]}" if old else field.name
            definition = column_definition(
                T.StructField(added[field.name], field.dataType, True, field.metadata), False
            )
            definitions.append(f"{definition} AFTER {quote(old.name)}" if old else definition)
        self._added, self._obsolete = added, [changes.old[name] for name in changes.dropped + changes.retyped]
        if definitions:
            with defer_interrupt():
                self._alter(f"ADD COLUMNS ({', '.join(definitions)})")
        for name, stored in added.items():
            self._result_names[stored.casefold()] = self._result_names.pop(name.casefold())

    def _replace_rows(self, df: DataFrame, partition_by: list[str]) -> None:
        rows = df.toDF(*(self._added.get(name, name) for name in df.columns))
        nulls = [F.lit(None).cast(field.dataType).alias(field.name) for field in self._obsolete]
        options = self.get_write_options() | {"check-ordering": "false"}
        rows.select("*", *nulls).writeTo(self.name.sql).options(**options).overwrite(F.lit(True))

    def finish(self) -> None:
        with defer_interrupt():
            self._drop_null_columns([field.name for field in self._obsolete])
            self._is_final = True
            for name, stored in self._added.items():
                if stored != name:
                    self._alter(f"RENAME COLUMN {quote(stored)} TO {quote(name)}")

    def undo(self) -> None:
        if self._is_final:  # The earlier rows have lost columns by now, and the new ones passed the check.
            return
        super().undo()
        self._drop_null_columns(self._added.values())

    def _drop_null_columns(self, names: Collection[str]) -> None:
        """Drop those of `names` that exist. This run leaves them null, so any value in them is another writer's."""
        if not names:
            return
        self._refresh_metadata()
        table = self.spark.table(self.name.sql)
        if not (names := [name for name in names if name in table.columns]):
            return
        if populated := [name for name in names if table.where(table[backticked(name)].isNotNull()).take(1)]:
            raise OutputError(
                f"Another writer stored values in the columns {format_names(populated)} of {self.name} during this "
                "run, so they were not dropped."
            )
        self._alter(f"DROP COLUMNS {name_list(names)}")

    def _restore(self, version: int | None, expected_version: int | None) -> None:
        if version is None:
            options = {"isolation-level": "serializable", "validate-from-snapshot-id": str(expected_version)}
            self.spark.table(self.name.sql).limit(0).writeTo(self.name.sql).options(**options).overwrite(F.lit(True))
            return
        self._call_procedure("rollback_to_snapshot", version)
        # The procedure is not conditional on a snapshot, so the snapshot log must show which one it replaced.
        self._refresh_metadata()
        log = [row[0] for row in self.spark.sql(f"SELECT snapshot_id FROM {self.name.sql}.history").collect()]
        replaced_version = next(previous for previous, current in reversed(list(pairwise(log))) if current == version)
        if replaced_version != expected_version:
            if log[-1] == version:
                self._call_procedure("set_current_snapshot", replaced_version)
            raise self._create_conflict_error(expected_version)

    def _call_procedure(self, procedure: str, snapshot_id: int) -> None:
        self.spark.sql(
            f"CALL {self.name.catalog.sql}.system.{procedure}({literal(self.name.sql)}, {snapshot_id}L)"
        ).collect()

    def _alter(self, change: str) -> None:
        self.spark.sql(f"ALTER TABLE {self.name.sql} {change}")


def _stored_as(type_name: str) -> str:
    return re.sub(r"\b(var)?char\(\d+\)", "string", re.sub(r"\b(tiny|small)int\b(?!:)", "int", type_name))
