"""Identifying one run's commits in the history of a Delta table."""

from dataclasses import dataclass, field

from pyspark.sql import Row, SparkSession

from smote_enc_spark.engines.spark.input.table_versions import get_delta_version
from smote_enc_spark.storage.signals import defer_interrupt
from smote_enc_spark.storage.table_names import TableName

INITIAL_HISTORY_LIMIT = 16


@dataclass
class DeltaHistory:
    spark: SparkSession
    name: TableName
    tag: str
    start_version: int = -1
    """The table's version before the run's first commit, or -1 if the run creates the table."""
    _untagged_versions: set[int] = field(default_factory=set)

    def read_latest_version(self) -> int:
        return get_delta_version(self.spark, self.name.sql)

    def find_own_versions(self) -> list[int]:
        """Return the versions that this run committed, in ascending order."""
        versions: list[int] = []
        for commit in self._read_commits_after(self.start_version):
            parameters = commit.operationParameters or {}
            is_auto_compaction = commit.operation == "OPTIMIZE" and parameters.get("auto") == "true"
            if (
                self.tag in (commit.userMetadata or "")
                or (commit.version == 0 and self.tag in parameters.get("properties", ""))
                or commit.version in self._untagged_versions
                or (is_auto_compaction and commit.version - 1 in versions)  # A post-commit hook of this run's write
            ):
                versions.append(commit.version)
        return versions

    def execute_untagged(self, statement: str, operation: str) -> int | None:
        """Run a statement that takes no userMetadata option, and return the version that it committed.

        That is the only commit of the type `operation` during the statement. If there are several, none is attributed
        to this run, so none is rolled back.
        """
        previous_version, has_conflict = self.read_latest_version(), False
        try:
            with defer_interrupt():
                self.spark.sql(statement).collect()
        except Exception as error:
            has_conflict = "concurrent" in str(error).lower()
            raise
        finally:
            commits = self._read_commits_after(previous_version)
            versions = [int(commit.version) for commit in commits if commit.operation == operation]
            own_version = versions[0] if len(versions) == 1 and not has_conflict else None
            if own_version is not None:
                self._untagged_versions.add(own_version)
        return own_version

    def _read_commits_after(self, version: int) -> list[Row]:
        """Return the commits after `version` in ascending order, without reading a long history in full."""
        limit = INITIAL_HISTORY_LIMIT
        while len(commits := self._read_commits(limit)) == limit and commits[-1].version > version:
            limit *= 4
        return [commit for commit in reversed(commits) if commit.version > version]

    def _read_commits(self, limit: int) -> list[Row]:
        return self.spark.sql(f"DESCRIBE HISTORY {self.name.sql} LIMIT {limit}").collect()
