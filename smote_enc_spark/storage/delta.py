"""Delta Lake: finding its tables, and overwriting one without losing its design."""

import re
from collections.abc import Collection
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import Any

from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from smote_enc_spark.engines.spark.errors import SPARK_ERRORS
from smote_enc_spark.engines.spark.runtime import analyzed
from smote_enc_spark.errors import MissingDependencyError, OutputError, format_names
from smote_enc_spark.sql import column_definition, literal, name_list, property_list, quote
from smote_enc_spark.storage.catalog import create_as
from smote_enc_spark.storage.delta_history import DeltaHistory
from smote_enc_spark.storage.session_options import can_set_option, get_option, override_option
from smote_enc_spark.storage.signals import defer_interrupt
from smote_enc_spark.storage.table_columns import ColumnChanges, for_table
from smote_enc_spark.storage.table_names import TableName, name_parts
from smote_enc_spark.storage.versions import RUN_ID_KEY, VersionedTable, pop_latest_commits

COLUMN_MAPPING = "delta.columnMapping.mode"
USER_METADATA_OPTION = "spark.databricks.delta.commitInfo.userMetadata"
PROTOCOL_DOWNGRADE_OPTION = "spark.databricks.delta.restore.protocolDowngradeAllowed"
PROTOCOL_FIELDS = ("minReaderVersion", "minWriterVersion", "tableFeatures")
CHECK_PREFIX = "delta.constraints."
# Delta keeps these itself, and refuses to be given them.
OWN_PROPERTIES = ("delta.columnMapping.maxColumnId", "delta.rowTracking.materialized", "delta.inCommitTimestampEnable")


def require_delta(spark: SparkSession, reason: str) -> None:
    """Only Delta Lake can parse the probe. Spark's options would not tell on every platform."""
    try:
        spark.sql("DESCRIBE HISTORY smote_enc_probe LIMIT 1")
    except ParseException:
        raise MissingDependencyError(
            f"{reason}, and this Spark has no Delta Lake. Start it with the options spark.jars.packages (the "
            "io.delta:delta-spark release for your Spark), spark.sql.extensions=io.delta.sql.DeltaSparkSessionExtension"
            " and spark.sql.catalog.spark_catalog=org.apache.spark.sql.delta.catalog.DeltaCatalog. See conf/delta.yaml."
        ) from None
    except SPARK_ERRORS:
        pass  # There is no such table.


def delta_options(df: DataFrame) -> dict[str, str]:
    """Delta takes names such as `monthly income` only with column mapping, which older readers lack."""
    return {COLUMN_MAPPING: "name"} if _find_names_requiring_mapping(df) else {}


def _find_names_requiring_mapping(df: DataFrame) -> list[str]:
    return [field.name for field in _fields(df.schema) if re.search(r"[ ,;{}()\n\t=]", field.name)]


def _fields(kind: T.DataType) -> list[T.StructField]:
    """At any depth."""
    if isinstance(kind, T.StructType):
        return [*kind, *(inner for field in kind for inner in _fields(field.dataType))]
    if isinstance(kind, T.MapType):
        return _fields(kind.keyType) + _fields(kind.valueType)
    return _fields(kind.elementType) if isinstance(kind, T.ArrayType) else []


def _has_inner_rules(field: T.StructField) -> bool:
    return any(not inner.nullable or "comment" in inner.metadata for inner in _fields(field.dataType))


def _definitions(fields: list[T.StructField]) -> str:
    return ", ".join(column_definition(field, constrained=True) for field in fields)


class DeltaTable(VersionedTable):
    """Delta can add columns in an overwrite. For any other change the table is replaced, with its design restated."""

    _replaced_with: str | None = None
    """The clauses that restated the design, if the table was replaced."""

    def current_version(self) -> int:
        return self._history.read_latest_version()

    @cached_property
    def _history(self) -> DeltaHistory:
        return DeltaHistory(self.spark, self.name, self._run_id)

    def get_write_options(self) -> dict[str, str]:
        """The option overrides the session's userMetadata, so that text is repeated before the tag."""
        parts = [get_option(self.spark, USER_METADATA_OPTION), f"{RUN_ID_KEY}={self._run_id}"]
        return {"userMetadata": " ".join(filter(None, parts))}

    def get_creation_properties(self) -> dict[str, str]:
        return {RUN_ID_KEY: self._run_id}

    def _find_own_commits(self) -> dict[int, int | None]:
        return {version: version - 1 if version else None for version in self._history.find_own_versions()}

    @cached_property
    def _detail(self) -> dict[str, Any]:
        return self._read_detail()

    def _read_detail(self) -> dict[str, Any]:
        return self.spark.sql(f"DESCRIBE DETAIL {self.name.sql}").collect()[0].asDict()

    def _clustering(self) -> list[tuple[str, ...]]:
        """The path of each clustering column, which may be a field of a struct."""
        names = self._detail.get("clusteringColumns") or []
        return [(name,) if name in self._old_schema.names else name_parts(name) for name in names]

    def refuse_overwrite(self, empty: DataFrame, null_in_new_rows: Collection[str], partition_by: list[str]) -> None:
        super().refuse_overwrite(empty, null_in_new_rows, partition_by)
        properties, clustering = self._detail["properties"], self._clustering()
        if properties.get("delta.appendOnly", "").lower() == "true":
            raise OutputError(f"The output {self.name} is append-only (delta.appendOnly). Choose another table.")
        if partition_by and clustering:
            raise OutputError(f"The output {self.name} is clustered, so it has no partitions. Drop --partition-by.")
        changes = ColumnChanges.of(self._old_schema, empty.schema)
        changes.refuse_nulls(self.name, null_in_new_rows)
        partition_columns = partition_by or self._detail["partitionColumns"]
        changes.refuse_dropping(self.name, [*partition_columns, *(path[0] for path in clustering)])
        unresolved_constraints = [
            f"{key.removeprefix(CHECK_PREFIX)} ({condition})"
            for key, condition in properties.items()
            if key.startswith(CHECK_PREFIX) and not _can_test(empty, condition)
        ]
        if unresolved_constraints:
            raise OutputError(
                f"These CHECK constraints of the output {self.name} do not fit the result's columns: "
                f"{', '.join(unresolved_constraints)}. Drop them, or write to a new table."
            )
        if self._must_enable_mapping(empty) and not can_set_option(self.spark, PROTOCOL_DOWNGRADE_OPTION, "true"):
            raise OutputError(
                f"The columns {format_names(_find_names_requiring_mapping(empty))} require column mapping in "
                f"{self.name}, and this session could not revert that protocol upgrade after a failed run. Rename "
                f"them, or first run ALTER TABLE {self.name} SET TBLPROPERTIES {property_list(delta_options(empty))}."
            )
        if self._must_be_replaced(empty, partition_by):
            self._refuse_replacing(empty)
        elif "identityColumns" in self._detail.get("tableFeatures", ()):
            self._check_identity_columns()

    def _refuse_replacing(self, empty: DataFrame) -> None:
        _definitions(self._with_old_rules(empty.schema))  # It refuses a type that SQL cannot name.
        properties = self._detail["properties"] | delta_options(empty)
        has_change_feed = properties.get("delta.enableChangeDataFeed", "").lower() == "true"
        if has_change_feed and properties.get(COLUMN_MAPPING, "none") != "none":
            raise OutputError(
                f"The output {self.name} has a change data feed (delta.enableChangeDataFeed) and has or requires "
                "column mapping, so Delta cannot change its columns and rows together. Alter its columns first to "
                "those of the result, or write to a new table."
            )

    def _check_identity_columns(self) -> None:
        candidates = [field.name for field in self._old_schema if isinstance(field.dataType, T.LongType)]
        if candidates and self._rejects_explicit_values(candidates):
            names = [name for name in candidates if self._rejects_explicit_values([name])]
            raise OutputError(
                f"The columns {format_names(names)} of the output {self.name} are GENERATED ALWAYS AS IDENTITY, so "
                "they cannot store the result's values. Write to a new table."
            )

    def _rejects_explicit_values(self, names: list[str]) -> bool:
        """Delta omits identity metadata from the schema, but checks it when it analyzes a MERGE, which is not run."""
        values = ", ".join("0" for _ in names)
        try:
            plan = self.spark.sql(
                f"EXPLAIN EXTENDED MERGE INTO {self.name.sql} USING (SELECT 1) ON false "
                f"WHEN NOT MATCHED THEN INSERT {name_list(names)} VALUES ({values})"
            ).collect()[0][0]
        except SPARK_ERRORS as error:
            plan = str(error)
        return "DELTA_IDENTITY_COLUMNS_EXPLICIT_INSERT_NOT_SUPPORTED" in plan

    def _must_be_replaced(self, df: DataFrame, partition_by: list[str]) -> bool:
        changes = ColumnChanges.of(self._old_schema, df.schema)
        given, present = ([name.casefold() for name in by] for by in (partition_by, self._detail["partitionColumns"]))
        return bool(changes.dropped or changes.retyped) or given not in ([], present)

    def _must_enable_mapping(self, df: DataFrame) -> bool:
        return bool(delta_options(df)) and self._detail["properties"].get(COLUMN_MAPPING, "none") == "none"

    def _prepare(self, df: DataFrame) -> None:
        """Delta cannot enable column mapping in the commit that adds a column."""
        self._history.start_version = self.current_version()
        if self._must_enable_mapping(df):
            statement = f"ALTER TABLE {self.name.sql} SET TBLPROPERTIES {property_list(delta_options(df))}"
            self._history.execute_untagged(statement, "SET TBLPROPERTIES")
            self._detail["properties"] = self._read_detail()["properties"]

    def _replace_rows(self, df: DataFrame, partition_by: list[str]) -> None:
        options = self.get_write_options()
        if not self._must_be_replaced(df, partition_by):
            options |= {"mergeSchema": "true", "partitionOverwriteMode": "static"}
            if self._clustering():
                options["replaceWhere"] = "true"  # Without a condition, Delta forgets the clustering.
            for_table(df).writeTo(self.name.sql).options(**options).overwrite(F.lit(True))
            return
        design = self._design(partition_by)
        # Without CREATE OR, Delta ignores the userMetadata option.
        definition = f"CREATE OR REPLACE TABLE {self.name.sql} {design} OPTIONS {property_list(options)}"
        create_as(definition, for_table(df, self._old_schema))
        self._replaced_with = design

    def _design(self, partition_by: list[str]) -> str:
        clauses = ["USING delta"]
        if columns := partition_by or self._detail["partitionColumns"]:
            clauses.append(f"PARTITIONED BY {name_list(columns)}")
        if paths := self._clustering():
            clauses.append(f"CLUSTER BY ({', '.join('.'.join(map(quote, path)) for path in paths)})")
        if comment := self._detail["description"]:
            clauses.append(f"COMMENT {literal(comment)}")
        properties = {k: v for k, v in self._detail["properties"].items() if not k.startswith(OWN_PROPERTIES)}
        if "allowColumnDefaults" in self._detail.get("tableFeatures", ()):
            properties["delta.feature.allowColumnDefaults"] = "supported"
        return " ".join([*clauses, f"TBLPROPERTIES {property_list(properties)}"] if properties else clauses)

    def finish(self) -> None:
        """A replacing query makes every column nullable, and forgets the rules and comments inside a struct."""
        if not self._replaced_with:
            return
        rows = self.written()
        if not (fields := self._with_old_rules(rows.schema)):
            return
        self._check_no_other_commits(self.current_version())
        if self._set_not_null(fields):
            return
        # By its directory, because by its name Delta fails unless the partition columns come last.
        directory = TableName.of_delta_folder(self.spark, self._detail["location"])
        statement = f"REPLACE TABLE {directory.sql} ({_definitions(fields)}) {self._replaced_with}"
        self._check_no_other_commits(self._history.execute_untagged(statement, "REPLACE TABLE"))
        with defer_interrupt():
            rows.writeTo(self.name.sql).options(**self.get_write_options()).append()

    def _check_no_other_commits(self, last_version: int | None) -> None:
        """Raise unless this run made every commit from its write up to `last_version`."""
        own_commits = self._find_own_commits()
        pop_latest_commits(own_commits, last_version)
        if self._committed in own_commits:
            raise self._create_conflict_error(self._committed)

    def _with_old_rules(self, schema: T.StructType) -> list[T.StructField]:
        """The fields as the replaced table must have them, or none if a query gives them so."""
        changes = ColumnChanges.of(self._old_schema, schema)
        kept = {name: old for name, old in changes.old.items() if name in changes.new}
        if not any(not old.nullable or _has_inner_rules(old) for old in kept.values()):
            return []
        return [
            T.StructField(
                field.name,
                kept[name].dataType if name in kept and name not in changes.retyped else field.dataType,
                name not in changes.not_null,
                field.metadata,
            )
            for name, field in changes.new.items()
        ]

    def _set_not_null(self, fields: list[T.StructField]) -> bool:
        """Only Databricks can. Elsewhere NOT NULL must be declared on an empty table."""
        if any(map(_has_inner_rules, fields)):
            return False
        try:
            for field in fields:
                if not field.nullable:
                    statement = f"ALTER TABLE {self.name.sql} ALTER COLUMN {quote(field.name)} SET NOT NULL"
                    self._history.execute_untagged(statement, "CHANGE COLUMN")
        except AnalysisException:
            return False
        return True

    def _restore(self, version: int | None, expected_version: int | None) -> None:
        if version is None:
            rollback_version = self._history.execute_untagged(f"DELETE FROM {self.name.sql}", "DELETE")
        else:
            statement = f"RESTORE TABLE {self.name.sql} TO VERSION AS OF {version}"
            with self._allow_protocol_downgrade():
                rollback_version = self._history.execute_untagged(statement, "RESTORE")
        if rollback_version is not None and rollback_version - 1 != expected_version:
            # Neither statement is conditional on a version. This reverts the rollback, and then raises the conflict.
            try:
                self.undo()
            except OutputError as error:
                raise OutputError(
                    f"{error} The rollback in version {rollback_version} raced with version {rollback_version - 1}."
                    " If that version's rows are missing, restore them from the table's history."
                ) from error

    def _allow_protocol_downgrade(self) -> AbstractContextManager[None]:
        """By default RESTORE keeps an upgraded protocol, which excludes older readers."""
        detail = self._read_detail()
        is_upgraded = any(detail.get(key) != self._detail.get(key) for key in PROTOCOL_FIELDS)
        if is_upgraded and can_set_option(self.spark, PROTOCOL_DOWNGRADE_OPTION, "true"):
            return override_option(self.spark, PROTOCOL_DOWNGRADE_OPTION, "true")
        return nullcontext()


def _can_test(empty: DataFrame, condition: str) -> bool:
    try:
        analyzed(empty.selectExpr(condition))
    except AnalysisException:
        return False
    return True
