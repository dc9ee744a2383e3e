"""Outputs that are catalog tables."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from uuid import uuid4

from pyspark.sql import DataFrame, DataFrameWriterV2, SparkSession

from smote_enc_spark.engines.spark.errors import SPARK_ERRORS
from smote_enc_spark.errors import OutputError
from smote_enc_spark.sql import quote
from smote_enc_spark.storage import catalog
from smote_enc_spark.storage.delta import DeltaTable, delta_options
from smote_enc_spark.storage.failures import root_cause
from smote_enc_spark.storage.iceberg import IcebergTable
from smote_enc_spark.storage.outputs import CommittedOutput, Output, already_exists
from smote_enc_spark.storage.overlap import refuse_overlap, refuse_shared_files
from smote_enc_spark.storage.signals import defer_interrupt
from smote_enc_spark.storage.source import Source
from smote_enc_spark.storage.table_columns import for_table
from smote_enc_spark.storage.table_names import TableName
from smote_enc_spark.storage.versions import VersionedTable


def open_versioned_table(spark: SparkSession, info: catalog.TableInfo) -> VersionedTable | None:
    """Return None unless `info` describes a Delta or Iceberg table."""
    if info.is_view:
        return None
    return {"delta": DeltaTable(spark, info.name), "iceberg": IcebergTable(spark, info)}.get(info.provider)


@dataclass
class Table(Output):
    spark: SparkSession
    name: TableName
    format: str | None
    partition_by: list[str]
    overwrite: bool
    existing: catalog.TableInfo | None

    def __str__(self) -> str:
        return str(self.name)

    def refuse_overlap(self, source: Source) -> None:
        for name in source.tables:
            if name.may_be(self.name):
                raise OutputError(f"The output {self} is the input table. Choose another table.")
            if self._is_temporary(name):
                raise OutputError(f"The job keeps the name {name} for its own use, and would drop it. Rename it first.")
        if not self.existing or self.existing.is_view:
            return
        for location in catalog.locations(self.spark, self.existing):
            refuse_overlap(f"The output {self} at", location, source)
        if self.overwrite:
            refuse_shared_files(self, self.existing.location, self.spark.table(self.name.sql).inputFiles, source)

    def refuse_existing(self) -> None:
        if self.existing and self.existing.is_view:
            raise OutputError(f"The output {self} is a view. Choose another name.")
        if self.existing and not self.overwrite:
            raise already_exists(self)

    def _temporary_name(self) -> TableName:
        return self.name.sibling(f"{self.name.table}__resample_new_{uuid4().hex[:8]}")

    def _is_temporary(self, name: TableName) -> bool:
        pattern = rf"{re.escape(self.name.table)}__resample_(new_[0-9a-f]{{8}}|previous)"
        return name.schema.may_be(self.name.schema) and bool(re.fullmatch(pattern, name.table, re.IGNORECASE))

    def _drop(self, name: TableName) -> None:
        self.spark.sql(f"DROP TABLE IF EXISTS {name.sql}")

    def _cannot_create(self, error: Exception) -> OutputError:
        return OutputError(f"Cannot create a table like the output {self}: {root_cause(error)}")


@dataclass
class NewTable(Table, CommittedOutput):
    """The catalog creates it under its own name, and it is dropped if the check fails."""

    is_created: bool = False
    versions: VersionedTable | None = None
    """Set by `rehearse` if the catalog creates Delta or Iceberg tables, which `format` need not say."""

    def rehearse(self, empty: DataFrame) -> Output:
        trial = self._temporary_name()
        try:
            self._build_writer(empty, trial).create()
        except SPARK_ERRORS as error:
            raise self._cannot_create(error) from error
        try:
            if trial_info := catalog.describe(self.spark, trial):
                self.versions = open_versioned_table(self.spark, replace(trial_info, name=self.name))
        finally:
            self._drop(trial)
        return self

    def write(self, df: DataFrame) -> None:
        writer = self._build_writer(df, self.name)
        if not self.versions:
            with defer_interrupt():
                writer.create()
                self.is_created = True
            return
        for key, value in self.versions.get_creation_properties().items():
            writer = writer.tableProperty(key, value)
        with self.versions.track_write(df), defer_interrupt():
            writer.options(**self.versions.get_write_options()).create()

    def _build_writer(self, df: DataFrame, name: TableName) -> DataFrameWriterV2:
        rows = for_table(df)
        writer = rows.writeTo(name.sql)
        if self.format:
            writer = writer.using(self.format)
        if self.format in (None, "delta"):
            for key, value in delta_options(df).items():
                writer = writer.tableProperty(key, value)
        if self.partition_by:
            writer = writer.partitionedBy(*(rows[quote(column)] for column in self.partition_by))
        return writer

    def read(self) -> DataFrame:
        return self.versions.written() if self.versions else self.spark.table(self.name.sql)

    def publish(self, summary: str) -> None:
        """The commit has done so."""

    def undo(self) -> None:
        if self.versions:
            self.versions.undo_creation(lambda: self._drop(self.name))
        elif self.is_created:
            self._drop(self.name)


@dataclass
class OverwrittenTable(Table, CommittedOutput):
    """A Delta or Iceberg table, which gets a new version."""

    versions: VersionedTable

    def refuse_columns(self, empty: DataFrame, null_in_new_rows: Collection[str]) -> None:
        self.versions.refuse_overwrite(empty, null_in_new_rows, self.partition_by)

    def write(self, df: DataFrame) -> None:
        self.versions.overwrite(df, self.partition_by)

    def read(self) -> DataFrame:
        return self.versions.written()

    def publish(self, summary: str) -> None:
        self.versions.finish()

    def undo(self) -> None:
        self.versions.undo()
