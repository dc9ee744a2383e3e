"""What Delta and Iceberg tables share: an overwrite that can be undone."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import cached_property
from uuid import uuid4

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import types as T

from smote_enc_spark.engines.spark.errors import SPARK_ERRORS
from smote_enc_spark.engines.spark.input.table_versions import read_version
from smote_enc_spark.errors import OutputError
from smote_enc_spark.sql import backticked
from smote_enc_spark.storage.catalog import describe
from smote_enc_spark.storage.failures import root_cause
from smote_enc_spark.storage.signals import defer_interrupt
from smote_enc_spark.storage.table_names import TableName

RUN_ID_KEY = "smote-enc.run-id"


class VersionedTable(ABC):
    """An overwrite is `refuse_overwrite`, `overwrite`, `written`, and then `finish` or `undo`.

    A new table is created inside `track_write`, and `undo_creation` removes it. Commits are tagged with a run id,
    because other writers may commit before, between and after them.
    """

    def __init__(self, spark: SparkSession, name: TableName) -> None:
        self.spark, self.name = spark, name
        self._run_id = uuid4().hex
        self._is_write_started = False
        self._committed: int | None = None
        self._result_names: dict[str, str] = {}

    @cached_property
    def _old_schema(self) -> T.StructType:
        return self.spark.table(self.name.sql).schema

    @abstractmethod
    def current_version(self) -> int | None:
        """None for a table that has never been written."""

    def refuse_overwrite(self, empty: DataFrame, null_in_new_rows: Collection[str], partition_by: list[str]) -> None:
        try:
            self.current_version()
        except SPARK_ERRORS as error:
            raise OutputError(
                f"The history of the output {self.name} cannot be read, so a failed run could not be undone: "
                f"{root_cause(error)} Write to a new table."
            ) from error

    @abstractmethod
    def get_write_options(self) -> dict[str, str]:
        """Return the writer options that tag a commit with the run id."""

    def get_creation_properties(self) -> dict[str, str]:
        """Return the table properties that tag a CREATE TABLE commit, if writer options cannot."""
        return {}

    @contextmanager
    def track_write(self, df: DataFrame) -> Iterator[None]:
        """Enclose the tagged write of `df`, and then look up the version that it committed."""
        self._result_names = {name.casefold(): name for name in df.columns}
        self._is_write_started = True
        yield
        if not (own_commits := self._find_own_commits()):
            raise OutputError(
                f"The history of the output {self.name} has no commit tagged {self._run_id}, so the written rows "
                "cannot be verified. Check whether another writer replaced the table, and run the command again."
            )
        self._committed = list(own_commits)[-1]

    def overwrite(self, df: DataFrame, partition_by: list[str]) -> None:
        with self.track_write(df):
            self._prepare(df)
            with defer_interrupt():
                self._replace_rows(df, partition_by)

    def written(self) -> DataFrame:
        """Under the result's names, and at its own version, so that another writer's commit does not fail the check."""
        rows = read_version(self.spark, self.name.sql, self._committed)
        stored = [name for name in rows.columns if name.casefold() in self._result_names]
        return rows.select(*map(backticked, stored)).toDF(*(self._result_names[name.casefold()] for name in stored))

    def undo(self) -> None:
        """Roll back this run's commits. Raise `OutputError` if another writer's commit depends on one of them."""
        if not self._is_write_started:
            return
        own_commits, latest_version = self._find_own_commits(), self.current_version()
        target_version = pop_latest_commits(own_commits, latest_version)
        if target_version != latest_version:
            self._restore(target_version, latest_version)
        if own_commits:
            raise self._create_conflict_error(list(own_commits)[-1])

    def undo_creation(self, remove_table: Callable[[], None]) -> None:
        """Call `remove_table` if this run created the table, and no other writer has committed to it."""
        if not (self._is_write_started and describe(self.spark, self.name)):
            return
        if not (own_commits := self._find_own_commits()):
            return
        first_version = next(iter(own_commits))
        if pop_latest_commits(own_commits, self.current_version()) is not None or own_commits:
            raise self._create_conflict_error(first_version)
        remove_table()

    def _create_conflict_error(self, own_version: int | None) -> OutputError:
        return OutputError(f"Another writer committed to {self.name} after this run committed version {own_version}.")

    @abstractmethod
    def _find_own_commits(self) -> dict[int, int | None]:
        """Map each version that this run committed to its parent version, oldest first."""

    @abstractmethod
    def finish(self) -> None:
        """The changes of columns that must wait until the rows are checked."""

    @abstractmethod
    def _prepare(self, df: DataFrame) -> None:
        """Those that must precede the rows."""

    @abstractmethod
    def _replace_rows(self, df: DataFrame, partition_by: list[str]) -> None: ...

    @abstractmethod
    def _restore(self, version: int | None, expected_version: int | None) -> None:
        """Restore `version`, or delete all rows if it is None.

        If the table is no longer at `expected_version`, the other writer's commit must survive, and the call raises.
        """


def pop_latest_commits(own_commits: dict[int, int | None], version: int | None) -> int | None:
    """Remove `version` and its consecutive ancestors from `own_commits`, and return the version that precedes them."""
    while version in own_commits:
        version = own_commits.pop(version)
    return version
