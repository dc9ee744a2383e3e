"""An output that is a Delta folder."""

import logging
from collections.abc import Collection
from functools import cached_property

from pyspark.sql import DataFrame, SparkSession

from smote_enc_spark.errors import OutputError
from smote_enc_spark.storage import catalog
from smote_enc_spark.storage.delta import DeltaTable, delta_options
from smote_enc_spark.storage.folders import Folder
from smote_enc_spark.storage.listing import DELTA_LOG
from smote_enc_spark.storage.locations import Location
from smote_enc_spark.storage.outputs import SUMMARY_FILE, CommittedOutput, already_exists
from smote_enc_spark.storage.signals import defer_interrupt
from smote_enc_spark.storage.spark_parquet import SparkWriter
from smote_enc_spark.storage.table_columns import for_table
from smote_enc_spark.storage.table_names import TableName

log = logging.getLogger("smote_enc_spark")


class DeltaFolder(Folder, CommittedOutput):
    def __init__(self, spark: SparkSession, location: Location, overwrite: bool, partition_by: list[str]) -> None:
        super().__init__(SparkWriter(spark), location, overwrite)
        self.spark, self.partition_by = spark, partition_by
        self.name = TableName.of_delta_folder(spark, location.uri)
        self.new_table = DeltaTable(spark, self.name)
        self.was_empty = False

    @cached_property
    def existing(self) -> DeltaTable | None:
        """Spark is asked, because a first write that was killed leaves a log without commits."""
        has_commits = (self.location / DELTA_LOG).exists() and catalog.describe(self.spark, self.name)
        return DeltaTable(self.spark, self.name) if has_commits and self.read_all().columns else None

    def read_all(self) -> DataFrame:
        return self.spark.table(self.name.sql)

    def data_files(self) -> list[str]:
        return self.read_all().inputFiles() if self.existing else []

    def refuse_existing(self) -> None:
        if self.entries() and not (self.location / DELTA_LOG).exists():
            raise OutputError(f"The output {self} holds files but is no Delta table. Choose a new or empty folder.")
        if self.existing and not self.overwrite:
            raise already_exists(self)

    def refuse_columns(self, empty: DataFrame, null_in_new_rows: Collection[str]) -> None:
        if self.existing:
            self.existing.refuse_overwrite(empty, null_in_new_rows, self.partition_by)

    def write(self, df: DataFrame) -> None:
        if self.existing:
            self.existing.overwrite(df, self.partition_by)
            return
        self.was_empty = not self.entries()
        writer = for_table(df).write.options(**delta_options(df), **self.new_table.get_write_options())
        with self.new_table.track_write(df), defer_interrupt():
            writer.save(self.location.uri, format="delta", partitionBy=self.partition_by or None)

    def read(self) -> DataFrame:
        return (self.existing or self.new_table).written()

    def publish(self, summary: str) -> None:
        if self.existing:
            self.existing.finish()
        if self.location.can_write:
            (self.location / SUMMARY_FILE).write_text(summary)
        else:
            log.info("Spark Connect cannot write %s there. --summary saves it on this machine.", SUMMARY_FILE)

    def undo(self) -> None:
        if self.existing:
            self.existing.undo()
        else:
            can_delete = self.was_empty and self.location.can_write
            self.new_table.undo_creation(self.location.delete if can_delete else self.new_table.undo)
