"""An overwrite keeps the table's design, and one that fails its check is undone."""

import re

import pytest

from smote_enc_spark import InputChangedError, OutputError
from tests.storage.lakehouse.process import columns, detail, error_of, run, run_without_fit, sql
from tests.support.commands import BALANCED, job
from tests.support.faults import assert_contains

pytestmark = pytest.mark.slow
COMMENT = "it's C:\\ and ${HOME}"
COMMENT_SQL = r"'it\'s C:\\ and \u0024{HOME}'"
COLUMNS = f"(id long, amount double COMMENT {COMMENT_SQL}, city string, y string NOT NULL)"
MAPPING, CHANGE_FEED = "'delta.columnMapping.mode' = 'name'", "'delta.enableChangeDataFeed' = 'true'"
OLD_ROW = "VALUES (1, 1.0, 'elsewhere', 'old')"
# Each view is an overwrite of the one before: the same columns, more, and then fewer with one retyped.
RESULTS = {
    "same": "SELECT * FROM loans",
    "more": "SELECT *, smallint(id) AS age, named_struct('a', id) AS extra FROM loans",
    "fewer": "SELECT id, float(amount) AS amount, city, y, smallint(id) AS age FROM loans",
}


def overwrite(source, *output):
    return job("--method", "random-over", "--input-table", source, *output, "--overwrite")


def each_overwrite(lake, table, *output):
    for view, query in RESULTS.items():
        lake(sql, f"CREATE OR REPLACE TEMPORARY VIEW {view} AS {query}")
        lake(run, overwrite(view, *output))
        assert lake.classes(table) == BALANCED
        found, wanted = lake(columns, table), lake(columns, view)
        assert list(found) == list(wanted)
        assert found["amount"] == (wanted["amount"][0], True, COMMENT)
        assert found["y"] == ("string", False, None)
        assert lake(sql, f"SELECT max(amount) FROM {table}") == [(88.5,)]
        yield


@pytest.mark.parametrize(
    ("kind", "layout", "extras"),
    [
        ("table", "PARTITIONED BY (city)", f", {MAPPING}, 'delta.enableRowTracking' = 'true'"),
        ("table", "CLUSTER BY (city)", f", {CHANGE_FEED}"),
        ("folder", "PARTITIONED BY (city)", ""),
    ],
    ids=["partitioned", "clustered", "folder"],
)
def test_a_delta_overwrite_keeps_the_design(lake, tmp_path, kind, layout, extras):
    table = f"delta.`{tmp_path / 'out'}`" if kind == "folder" else f"designed_{layout.split()[0]}"
    output = (
        ["--output", tmp_path / "out", "--output-format", "delta"] if kind == "folder" else ["--output-table", table]
    )
    lake(
        sql,
        f"CREATE TABLE {table} {COLUMNS} USING delta {layout} COMMENT {COMMENT_SQL} "
        f"TBLPROPERTIES (team = 'risk'{extras})",
        f"ALTER TABLE {table} ADD CONSTRAINT positive CHECK (amount >= 0)",
        f"INSERT INTO {table} {OLD_ROW}",
        "SET spark.sql.sources.partitionOverwriteMode=dynamic",
    )

    def design():
        found = lake(detail, table)
        found["properties"].pop("delta.columnMapping.maxColumnId", None)
        properties = {key: value for key, value in found["properties"].items() if "materialized" not in key}
        return properties, [found[key] for key in ("partitionColumns", "clusteringColumns", "description", "location")]

    before = design()
    for _ in each_overwrite(lake, table, *output):
        assert design() == before
    assert "positive" in lake(error_of, f"INSERT INTO {table} VALUES (1, -1, 'a', 'no', 1)")
    assert lake(sql, f"SELECT y FROM {table} VERSION AS OF 2") == [("old",)]


def test_an_iceberg_overwrite_keeps_the_design(lake):
    table = "ice.db.designed"
    lake(
        sql,
        f"CREATE TABLE {table} {COLUMNS} USING iceberg PARTITIONED BY (bucket(2, city), y) COMMENT {COMMENT_SQL} "
        "TBLPROPERTIES (team = 'risk')",
        f"INSERT INTO {table} {OLD_ROW}",
        "SET spark.sql.sources.partitionOverwriteMode=dynamic",
    )
    for _ in each_overwrite(lake, table, "--output-table", table):
        facts = {row[0]: row[1] for row in lake(sql, f"DESCRIBE EXTENDED {table}")}
        assert (facts["Part 0"], facts["Part 1"], facts["Comment"]) == ("bucket(2, city)", "y", COMMENT)
        assert "team=risk" in facts["Table Properties"]
    assert lake(sql, f"SELECT count(*) FROM {table}.history WHERE is_current_ancestor") == [(4,)]


@pytest.mark.parametrize(("schema", "provider"), [("default", "delta"), ("ice.db", "iceberg")])
def test_rows_that_fail_the_check_do_not_stay(lake, schema, provider):
    table, new = f"{schema}.checked", f"{schema}.unchecked"
    lake(sql, f"CREATE TABLE {table} {COLUMNS} USING {provider} {'CLUSTER BY (y)' * (provider == 'delta')}")
    before = lake(columns, table)
    for view, rows in ("more", {}), ("fewer", {"old": 1}):
        lake(sql, f"CREATE OR REPLACE TEMPORARY VIEW {view} AS {RESULTS[view]}")
        lake(run, overwrite(view, "--output-table", table), InputChangedError, miscounting=True)
        assert (lake.classes(table), lake(columns, table)) == (rows, before)
        assert provider != "delta" or lake(detail, table)["clusteringColumns"] == ["y"]
        lake(sql, f"INSERT INTO {table} {OLD_ROW}")

    argv = overwrite("loans", "--output-table", new, *["--output-format=delta"] * (provider == "delta"))
    lake(run, argv, InputChangedError, miscounting=True)
    assert not [row for row in lake(sql, f"SHOW TABLES IN {schema}") if row[1].startswith("unchecked")]


@pytest.mark.parametrize(("schema", "provider"), [("default", "delta"), ("ice.db", "iceberg")])
def test_columns_are_matched_in_any_letter_case(lake, schema, provider):
    lake(sql, f"CREATE TABLE {schema}.upper (ID long, Amount double, City string, Y string) USING {provider}")
    lake(run, overwrite("loans", "--output-table", f"{schema}.upper"))
    assert lake.classes(f"{schema}.upper") == BALANCED


def test_a_replaced_delta_table_keeps_lengths_and_the_rules_inside_a_struct(lake):
    lake(
        sql,
        "CREATE TABLE ruled (id long, y varchar(3), s struct<a: long NOT NULL COMMENT 'inner'> NOT NULL, gone int) "
        "USING delta",
        "CREATE TEMPORARY VIEW nested AS SELECT id, y, struct(id AS a) AS s FROM loans",
    )
    lake(run, overwrite("nested", "--output-table", "ruled"))
    assert lake.classes("ruled") == BALANCED
    assert lake(error_of, "INSERT INTO ruled VALUES (1, 'long', struct(1))")
    assert lake(error_of, "INSERT INTO ruled VALUES (1, 'no', struct(bigint(null)))")
    assert not lake(error_of, "INSERT INTO ruled VALUES (1, 'no', struct(1))")


def test_a_new_delta_folder_that_fails_the_check_is_removed(lake, tmp_path):
    argv = overwrite("loans", "--output", tmp_path / "out", "--output-format", "delta")
    lake(run, argv, InputChangedError, miscounting=True)
    assert not list(tmp_path.iterdir())


def test_partition_by_changes_a_delta_table_and_names_with_spaces_turn_on_mapping(lake, request):
    lake(
        sql,
        "CREATE TABLE moved (id long, city string DEFAULT 'x', y string NOT NULL) USING delta PARTITIONED BY (city) "
        "TBLPROPERTIES ('delta.feature.allowColumnDefaults' = 'supported')",
        "CREATE TEMPORARY VIEW spaced AS SELECT id, struct(amount AS `net pay`) AS pay, city, y FROM loans",
    )
    argv = overwrite("spaced", "--output-table", "moved", "--partition-by", "y")
    if request.config.getoption("--connect"):  # The session cannot set options, so the error names this statement.
        lake(sql, re.search(r"ALTER TABLE .*\)", lake(run_without_fit, argv, OutputError))[0])
    lake(run, argv)
    assert lake(detail, "moved")["partitionColumns"] == ["y"]
    lake(sql, "INSERT INTO moved (id, y) VALUES (1, 'old')")
    assert lake(sql, "SELECT city FROM moved WHERE y = 'old'") == [("x",)]


@pytest.mark.parametrize(
    ("number", "definition", "flags", "values"),
    [
        (number, *case)
        for number, case in enumerate(
            [
                ("(id long NOT NULL, y string) USING delta", [], ["'id'", "--id-cols"]),
                ("(a int, b int, y string) USING delta PARTITIONED BY (a, b)", [], ["'a'", "'b'"]),
                ("(y string) USING delta TBLPROPERTIES ('delta.appendOnly' = 'true')", [], ["delta.appendOnly"]),
                (
                    f"(gone int) USING delta TBLPROPERTIES ({MAPPING}, {CHANGE_FEED})",
                    [],
                    ["enableChangeDataFeed"],
                ),
                ("(y string) USING delta CLUSTER BY (y)", ["--partition-by=city"], ["--partition-by"]),
                ("(n int) USING delta TBLPROPERTIES ('delta.constraints.some' = 'n > 0')", [], ["some", "n > 0"]),
                ("(day date, y string) USING iceberg PARTITIONED BY (years(day))", [], ["'day'"]),
                ("(amount int NOT NULL, n int NOT NULL) USING iceberg", [], ["'amount'", "double", "'n'"]),
                ("(y string) USING iceberg", ["--partition-by=city"], ["--partition-by"]),
            ]
        )
    ],
)
def test_a_design_that_cannot_be_kept_is_refused_before_the_work(lake, number, definition, flags, values):
    table = f"{'ice.' * ('iceberg' in definition)}db.strict_{number}"
    lake(sql, f"CREATE TABLE {table} {definition}")
    message = lake(run_without_fit, overwrite("loans", "--output-table", table, *flags), OutputError)
    assert_contains(message, table, *values)
