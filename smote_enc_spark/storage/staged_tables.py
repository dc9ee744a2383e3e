"""Tables without versions. Spark would drop one before writing, so the rows go to a second, which is then renamed."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property

from pyspark.sql import DataFrame

from smote_enc_spark.engines.spark.errors import SPARK_ERRORS
from smote_enc_spark.errors import OutputError, format_names
from smote_enc_spark.sql import QUOTED_NAME, literal, name_list, property_list, unquote_name
from smote_enc_spark.storage import catalog
from smote_enc_spark.storage.failures import root_cause
from smote_enc_spark.storage.outputs import Output
from smote_enc_spark.storage.session_options import override_option
from smote_enc_spark.storage.table_columns import ColumnChanges, for_table
from smote_enc_spark.storage.table_names import TableName
from smote_enc_spark.storage.tables import NewTable, Table

# The options of a Hive table, by their names in DESCRIBE TABLE.
HIVE_STORAGE = {"InputFormat": "inputFormat", "OutputFormat": "outputFormat", "Serde Library": "serde"}
HIVE_PARTITION_MODE = "hive.exec.dynamic.partition.mode"
REDACTED = "(redacted)"


def previous_name(name: TableName) -> TableName:
    """The old table's, between the two renames."""
    return name.sibling(f"{name.table}__resample_previous")


@dataclass
class StagedTable(Table):
    published: bool = False

    @cached_property
    def _staged(self) -> TableName:
        return self._temporary_name()

    @property
    def _previous(self) -> TableName:
        return previous_name(self.name)

    def refuse_existing(self) -> None:
        super().refuse_existing()
        if self.existing and self.existing.facts.get("Type") != "MANAGED":
            raise OutputError(
                f"The output {self} is an external table without versions, which cannot be replaced safely. "
                "Use a Delta or Iceberg table, a new table, or --output."
            )

    def refuse_columns(self, empty: DataFrame, null_in_new_rows: Collection[str]) -> None:
        if not self.existing:
            return
        needed = [*self._partitioning(), *self._listed("Bucket Columns"), *self._listed("Sort Columns")]
        ColumnChanges.of(self.spark.table(self.name.sql).schema, empty.schema).refuse_dropping(self, needed)
        properties = self._properties() | self._storage_options()
        if redacted_keys := [key for key, value in properties.items() if value.endswith(REDACTED)]:
            raise OutputError(
                f"Spark redacts the properties {format_names(redacted_keys)} of the output {self}, so an overwrite "
                "could not keep their values. Unset them, or use a Delta or Iceberg table."
            )

    def rehearse(self, empty: DataFrame) -> Output:
        trial, renamed = self._temporary_name(), self._temporary_name()
        try:
            self._create(empty, trial)
        except SPARK_ERRORS as error:
            self._drop(trial)
            raise self._cannot_create(error) from error
        try:
            self._rename(trial, renamed)
        except SPARK_ERRORS as error:
            if self.existing:
                raise OutputError(
                    f"The catalog of {self} cannot rename a table, so it cannot replace this one safely: "
                    f"{root_cause(error)} Use a Delta or Iceberg table, or a new table."
                ) from error
            return NewTable(self.spark, self.name, self.format, self.partition_by, self.overwrite, None)
        finally:
            self._drop(trial)
            self._drop(renamed)
        return self

    @contextmanager
    def claimed(self) -> Iterator[None]:
        self._settle_previous()
        self.existing = catalog.describe(self.spark, self.name)
        self.refuse_existing()
        for row in self.spark.sql(f"SHOW TABLES IN {self.name.schema.sql}").collect():
            if not row.isTemporary and self._is_temporary(leftover := self.name.sibling(row.tableName)):
                self._drop(leftover)
        try:
            yield
        finally:
            self._settle_previous()
            self._drop(self._staged)

    def write(self, df: DataFrame) -> None:
        self._create(df, self._staged)

    def _create(self, df: DataFrame, name: TableName) -> None:
        """A table of these rows, with the design of the existing one."""
        clauses = [f"CREATE TABLE {name.sql} USING {self.format}"]
        if options := self._storage_options():
            clauses.append(f"OPTIONS {property_list(options)}")
        if columns := self._partitioning():
            clauses.append(f"PARTITIONED BY {name_list(columns)}")
        if columns := self._listed("Bucket Columns"):
            order = f"SORTED BY {name_list(self._listed('Sort Columns'))}" if self._listed("Sort Columns") else ""
            clauses.append(f"CLUSTERED BY {name_list(columns)} {order} INTO {int(self._facts['Num Buckets'])} BUCKETS")
        if comment := self._facts.get("Comment"):
            clauses.append(f"COMMENT {literal(comment)}")
        if properties := self._properties():
            clauses.append(f"TBLPROPERTIES {property_list(properties)}")
        old_columns = self.spark.table(self.name.sql).schema if self.existing else None
        # By default a Hive table requires the statement to name each partition.
        with override_option(self.spark, HIVE_PARTITION_MODE, "nonstrict") if self.format == "hive" else nullcontext():
            catalog.create_as(" ".join(clauses), for_table(df, old_columns))

    @property
    def _facts(self) -> dict[str, str]:
        return self.existing.facts if self.existing else {}

    def _partitioning(self) -> list[str]:
        return self.partition_by or (self.existing.partitioning if self.existing else [])

    def _listed(self, fact: str) -> list[str]:
        return list(map(unquote_name, re.findall(QUOTED_NAME, self._facts.get(fact, ""))))

    def _properties(self) -> dict[str, str]:
        found = catalog.properties(self.spark, self.name) if self.existing else {}
        return {key: value for key, value in found.items() if not key.startswith(("option.", "transient_"))}

    def _storage_options(self) -> dict[str, str]:
        if not self.existing or self.existing.provider != self.format:
            return {}
        listed = self._facts.get("Storage Properties", "[]")[1:-1]
        options = dict(re.findall(r"([\w.-]+)=(.*?)(?:, (?=[\w.-]+=)|\Z)", listed, re.DOTALL))
        if self.format == "hive":
            options |= {option: self._facts[fact] for fact, option in HIVE_STORAGE.items()}
        return {key: value for key, value in options.items() if key != "path"}

    def read(self) -> DataFrame:
        return self.spark.table((self.name if self.published else self._staged).sql)

    def publish(self, summary: str) -> None:
        if self.existing:
            self._rename(self.name, self._previous)
        self._rename(self._staged, self.name)
        if self._partitioning() and self.format != "delta":
            # Some catalogs move a renamed table's files but keep the old paths of its partitions.
            self.spark.sql(f"MSCK REPAIR TABLE {self.name.sql} SYNC PARTITIONS")
        self.published = True

    def _settle_previous(self) -> None:
        """Drop the old table if a new one took its place, and else put it back."""
        if catalog.describe(self.spark, self._previous):
            if catalog.describe(self.spark, self.name):
                self._drop(self._previous)
            else:
                self._rename(self._previous, self.name)

    def _rename(self, old: TableName, new: TableName) -> None:
        """Spark reads the new name within the old one's catalog."""
        self.spark.sql(f"ALTER TABLE {old.sql} RENAME TO {new.within_catalog.sql}")
