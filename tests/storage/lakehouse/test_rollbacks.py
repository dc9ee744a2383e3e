"""A run verifies and rolls back only its own commits, and a failed run leaves the table as it was."""

from uuid import uuid4

import pytest

from smote_enc_spark import EngineError, InputChangedError, OutputError
from tests.storage.lakehouse.hooks import CONNECTION_LOST, INTERRUPT, Hook
from tests.storage.lakehouse.process import columns, detail, error_of, read_history, run, run_without_fit, sql
from tests.support.commands import BALANCED, job
from tests.support.faults import assert_contains

pytestmark = pytest.mark.slow
SAME_COLUMNS = "id long, amount double, city string, y string"
# The result lacks the column `obsolete`, so Delta replaces the table. NOT NULL then requires a second write.
REPLACED_COLUMNS = f"{SAME_COLUMNS}, obsolete int"
REWRITTEN_COLUMNS = f"{SAME_COLUMNS} NOT NULL, obsolete int"
WRITE_CALL = r"writer\.(overwrite|create|save)|(CREATE OR )?REPLACE TABLE"
OVERWRITE_CASES = pytest.mark.parametrize(
    ("provider", "definition"),
    [("delta", SAME_COLUMNS), ("delta", REPLACED_COLUMNS), ("iceberg", SAME_COLUMNS)],
    ids=["delta-overwrite", "delta-replace", "iceberg"],
)
USER_METADATA_OPTION = "spark.databricks.delta.commitInfo.userMetadata"


def generate_table_name(provider):
    return f"{'ice.' * (provider == 'iceberg')}db.t{uuid4().hex}"


def create_table(lake, provider, definition, clauses=""):
    table = generate_table_name(provider)
    lake(sql, f"CREATE TABLE {table} ({definition}) USING {provider} {clauses}", build_insert(table, "old"))
    return table


def build_insert(table, label="other"):
    return f"INSERT INTO {table} (id, amount, city, y) VALUES (1, 1, 'a', '{label}')"


def count_classes(lake, table):
    if table.startswith("ice."):
        lake(sql, f"REFRESH TABLE {table}")
    return lake.classes(table)


def build_argv(table, source="loans"):
    output_format = [] if table.startswith("ice.") else ["--output-format=delta"]
    return job("--method=random-over", "--input-table", source, "--output-table", table, "--overwrite", *output_format)


@pytest.fixture(params=["delta", "iceberg", "directory"])
def new_table(request, tmp_path):
    return f"delta.`{tmp_path / 'out'}`" if request.param == "directory" else generate_table_name(request.param)


@OVERWRITE_CASES
def test_overwrite_verifies_and_rolls_back_own_commit_only_when_another_follows(lake, provider, definition):
    table = create_table(lake, provider, definition)
    hooks = [Hook(WRITE_CALL, after=build_insert(table))]
    assert_contains(lake(run, build_argv(table), OutputError, hooks=hooks, miscounting=True), table)
    assert count_classes(lake, table) == BALANCED | {"other": 1}
    lake(run, build_argv(table), hooks=hooks)
    assert count_classes(lake, table) == BALANCED | {"other": 1}


@OVERWRITE_CASES
def test_rollback_keeps_commit_that_precedes_the_write(lake, provider, definition):
    table = create_table(lake, provider, definition)
    hooks = [Hook(WRITE_CALL, before=build_insert(table))]
    lake(run, build_argv(table), InputChangedError, hooks=hooks, miscounting=True)
    assert count_classes(lake, table) == {"old": 1, "other": 1}


@pytest.mark.parametrize("provider", ["delta", "iceberg"])
def test_rollback_keeps_commit_that_races_with_it(lake, provider):
    table = create_table(lake, provider, SAME_COLUMNS)
    hooks = [Hook(r"RESTORE|CALL .*rollback_to_snapshot\('", before=build_insert(table))]
    lake(run, build_argv(table), OutputError, hooks=hooks, miscounting=True)
    assert count_classes(lake, table) == BALANCED | {"other": 1}


@OVERWRITE_CASES
def test_overwrite_is_rolled_back_when_write_commits_and_then_raises(lake, provider, definition):
    table = create_table(lake, provider, definition)
    lake(run, build_argv(table), EngineError, hooks=[Hook(WRITE_CALL, after=CONNECTION_LOST)])
    assert count_classes(lake, table) == {"old": 1}


@pytest.mark.parametrize("provider", ["delta", "iceberg"])
def test_overwrite_is_rolled_back_when_interrupted_after_commit(lake, provider):
    table = create_table(lake, provider, SAME_COLUMNS)
    lake(run, build_argv(table), KeyboardInterrupt, hooks=[Hook(WRITE_CALL, after=INTERRUPT)])
    assert count_classes(lake, table) == {"old": 1}


@pytest.mark.parametrize("timing", ["before", "after"])
def test_second_delta_write_keeps_concurrent_commit(lake, timing):
    """Before the REPLACE TABLE that declares NOT NULL, or between it and the append."""
    table = create_table(lake, "delta", REWRITTEN_COLUMNS)
    hooks = [Hook(r"REPLACE TABLE \S+ \(", **{timing: build_insert(table)})]
    lake(run, build_argv(table), OutputError if timing == "before" else None, hooks=hooks)
    assert count_classes(lake, table) == BALANCED | {"other": 1}


def test_second_delta_write_is_rolled_back_with_the_first_when_it_fails(lake):
    table = create_table(lake, "delta", REWRITTEN_COLUMNS)
    expected_columns = lake(columns, table)
    lake(run, build_argv(table), EngineError, hooks=[Hook(r"writer\.append", after=CONNECTION_LOST)])
    assert (count_classes(lake, table), lake(columns, table)) == ({"old": 1}, expected_columns)


def test_iceberg_column_is_not_dropped_when_another_writer_stored_a_value(lake):
    table = generate_table_name("iceberg")
    lake(sql, f"CREATE TABLE {table} ({REPLACED_COLUMNS}) USING iceberg")
    hooks = [Hook(WRITE_CALL, after=f"INSERT INTO {table} VALUES (1, 1, 'a', 'other', 7)")]
    assert_contains(lake(run, build_argv(table), OutputError, hooks=hooks), "'obsolete'")
    assert lake(sql, f"SELECT max(obsolete) FROM {table}") == [(7,)]


def test_new_table_is_not_removed_when_another_writer_committed(lake, new_table):
    hooks = [Hook(WRITE_CALL, after=build_insert(new_table))]
    lake(run, build_argv(new_table), OutputError, hooks=hooks, miscounting=True)
    assert count_classes(lake, new_table) == BALANCED | {"other": 1}


def test_new_table_is_verified_at_own_version_when_another_writer_committed(lake, new_table):
    lake(run, build_argv(new_table), hooks=[Hook(WRITE_CALL, after=build_insert(new_table))])
    assert count_classes(lake, new_table) == BALANCED | {"other": 1}


def test_new_table_is_removed_after_failed_write_only_if_this_run_created_it(lake, new_table):
    lake(run, build_argv(new_table), EngineError, hooks=[Hook(WRITE_CALL, after=CONNECTION_LOST)])
    provider = "iceberg" if new_table.startswith("ice.") else "delta"
    create = f"CREATE TABLE {new_table} USING {provider} AS SELECT 'other' AS y"  # It fails if the table still exists.
    lake(run, build_argv(new_table), EngineError, hooks=[Hook(WRITE_CALL, before=create)])
    assert count_classes(lake, new_table) == {"other": 1}


def test_delta_tag_keeps_user_metadata_and_covers_auto_compaction(lake):
    table = create_table(lake, "delta", SAME_COLUMNS, "TBLPROPERTIES ('delta.autoOptimize.autoCompact' = 'true')")
    options = {USER_METADATA_OPTION: "nightly", "spark.databricks.delta.autoCompact.minNumFiles": 2}
    lake(sql, *(f"SET {key}={value}" for key, value in options.items()))
    try:
        lake(run, build_argv(table), InputChangedError, miscounting=True)
        history = lake(read_history, table)[:3]
    finally:
        lake(sql, *(f"RESET {key}" for key in options))
    assert [operation for operation, _ in history] == ["RESTORE", "OPTIMIZE", "WRITE"]
    assert history[2][1].startswith("nightly smote-enc.run-id=")
    assert count_classes(lake, table) == {"old": 1}


@pytest.mark.parametrize(
    ("definition", "clauses", "failure"),
    [
        (SAME_COLUMNS, "TBLPROPERTIES ('delta.constraints.small' = 'amount < 5')", "write"),
        (SAME_COLUMNS, "PARTITIONED BY (city) TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true')", "check"),
        (REPLACED_COLUMNS, "", "check"),
    ],
    ids=["write", "check", "check-after-replace"],
)
def test_failed_overwrite_keeps_protocol_when_result_requires_column_mapping(
    lake, request, definition, clauses, failure
):
    table = create_table(lake, "delta", definition, clauses)
    lake(sql, "CREATE OR REPLACE TEMPORARY VIEW net_pay AS SELECT *, amount AS `net pay`, 1 AS `a=b` FROM loans")

    def get_state():
        keys = ("properties", "minReaderVersion", "minWriterVersion", "tableFeatures")
        return list(map(lake(detail, table).get, keys)), lake(columns, table), count_classes(lake, table)

    expected_state, argv = get_state(), build_argv(table, "net_pay")
    if request.config.getoption("--connect"):
        assert_contains(lake(run_without_fit, argv, OutputError), "'net pay'", "'a=b'", "delta.columnMapping.mode")
    else:
        lake(run, argv, EngineError if failure == "write" else InputChangedError, miscounting=failure == "check")
    assert get_state() == expected_state
    lake(sql, build_insert(table))
    assert count_classes(lake, table) == {"old": 1, "other": 1}


@pytest.mark.parametrize("generation", ["ALWAYS", "BY DEFAULT"])
def test_dry_run_issues_no_write_when_table_has_identity_columns(lake, generation):
    table, identity = generate_table_name("delta"), f"long GENERATED {generation} AS IDENTITY"
    if lake(error_of, f"CREATE TABLE {table} (id {identity}, row_id {identity}, total long, y string) USING delta"):
        pytest.skip("Spark 3.5 has no SQL for identity columns")
    lake(sql, "CREATE OR REPLACE TEMPORARY VIEW numbered AS SELECT id, id AS row_id, id AS total, y FROM loans")
    argv = ["resample", "--method=random-over", "--input-table=numbered", "--label-col=y", "--dry-run", "--overwrite"]
    argv += ["--passthrough-cols=id,row_id,total", f"--output-table={table}"]
    if generation == "ALWAYS":
        message = lake(run, argv, OutputError, read_only=True)
        assert_contains(message, "'id'", "'row_id'")
        assert "'total'" not in message
    else:
        lake(run, argv, read_only=True)
    assert len(lake(read_history, table)) == 1
