"""Two catalogs that hold the same names. Only the named output may change."""

import pytest

from smote_enc_spark import OutputError
from tests.storage.lakehouse.process import is_fleeting, run, run_without_fit, sql
from tests.support.commands import BALANCED, job

pytestmark = pytest.mark.slow
CATALOGS = ("spark_catalog", "ice")
UNBALANCED = {"no": 50, "yes": 10}


def state(lake, schema):
    """Each table of the schema in both catalogs, with its classes."""
    tables = [(catalog, row) for catalog in CATALOGS for row in lake(sql, f"SHOW TABLES IN {catalog}.{schema}")]
    names = [f"{catalog}.{schema}.{table}" for catalog, (_, table, is_temporary) in tables if not is_temporary]
    return {name: lake.classes(name) for name in names}


@pytest.mark.parametrize("provider", ["parquet", "delta"])
@pytest.mark.parametrize("current", CATALOGS)
def test_only_the_named_output_changes(lake, current, provider):
    schema = f"{current}_{provider}"
    other = next(catalog for catalog in CATALOGS if catalog != current)
    lake(
        sql,
        f"CREATE SCHEMA spark_catalog.{schema}",
        f"CREATE TABLE spark_catalog.{schema}.t USING {provider} AS SELECT * FROM loans",
        f"CREATE TABLE ice.{schema}.t USING iceberg AS SELECT * FROM loans",
        f"CREATE TABLE spark_catalog.{schema}.t__resample_new_york USING parquet AS SELECT * FROM loans",
        f"CREATE TABLE ice.{schema}.t__resample_previous USING iceberg AS SELECT * FROM loans",
        f"SET spark.sql.defaultCatalog={current}",
        f"USE {current}.{schema}",
    )
    expected = state(lake, schema)
    for source, target, changed, rows in [
        ("t", f"{other}.{schema}.t", other, 30),
        (f"{other}.{schema}.t", f"{schema}.t", current, 40),
    ]:
        argv = job("--method=random-over", f"--sampling-strategy=yes={rows}", "--overwrite")
        lake(run, [*argv, "--input-table", source, "--output-table", target])
        expected[f"{changed}.{schema}.t"] = {"no": 50, "yes": rows}
        assert state(lake, schema) == expected
    for target in ("t", f"{schema}.T", f"`{current}`.{schema}.t"):
        argv = job("--input-table", f"{current}.{schema}.t", "--output-table", target, "--overwrite")
        assert f"{current}.{schema}.t" in lake(run_without_fit, argv, OutputError).lower()


def test_a_delta_folder_is_found_under_another_current_catalog(lake, tmp_path):
    lake(sql, f"CREATE TABLE delta.`{tmp_path / 'in'}` USING delta AS SELECT * FROM loans", "USE ice")
    argv = job("--method=random-over", "--input", tmp_path / "in", "--overwrite")
    lake(run, [*argv, "--output", tmp_path / "out", "--output-format", "delta"])
    lake(run, [*argv, "--output-table", f"delta.`{tmp_path / 'out'}`"])
    assert lake.classes(f"spark_catalog.delta.`{tmp_path / 'out'}`") == BALANCED


@pytest.mark.classic
def test_a_catalog_that_was_never_used_is_not_taken_for_the_in_memory_one(lake):
    assert ("unused",) not in lake(sql, "SHOW CATALOGS")
    assert not lake(is_fleeting, "unused.db.new")
    assert lake(is_fleeting, "db.new")


def test_a_table_behind_a_view_is_never_the_output(lake):
    lake(
        sql,
        "CREATE TABLE ice.db.viewed USING iceberg AS SELECT * FROM loans",
        "CREATE TABLE db.allowed USING delta AS SELECT id FROM loans",
        "CREATE VIEW db.lasting AS SELECT * FROM ice.db.viewed WHERE id > (SELECT min(id) FROM db.allowed)",
        "CREATE TEMPORARY VIEW fleeting AS SELECT * FROM db.lasting",
    )
    location = {row[0]: row[1] for row in lake(sql, "DESCRIBE EXTENDED ice.db.viewed")}["Location"]
    for view in ("db.lasting", "fleeting"):
        argv = job("--input-table", view, "--overwrite")
        for table in ("ice.db.viewed", "db.allowed"):
            assert table in lake(run_without_fit, [*argv, "--output-table", table], OutputError)
        assert "viewed/data/out" in lake(run_without_fit, [*argv, "--output", f"{location}/data/out"], OutputError)
    assert lake.classes("ice.db.viewed") == UNBALANCED


def test_what_a_catalog_cannot_create_is_found_before_the_work(lake):
    lake(sql, "CREATE TEMPORARY VIEW odd AS SELECT *, INTERVAL 1 YEAR AS term FROM loans")
    for source, target in ("loans", "nowhere.t"), ("odd", "ice.db.odd"):
        argv = job("--input-table", source, "--output-table", target)
        assert target in lake(run_without_fit, argv, OutputError)
