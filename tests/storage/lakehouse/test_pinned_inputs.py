"""The library reads one state of a Delta, Iceberg or JDBC table, in the fit and in every action on the result."""

import logging

import pytest
from pyspark.sql import SparkSession

from smote_enc_spark import SMOTEENC
from smote_enc_spark.engines.spark.input import pin_input
from smote_enc_spark.progress import Phase
from tests.storage.lakehouse.process import sql
from tests.support.faults import inject_at_phase
from tests.support.services import refuse
from tests.support.tables import bag

pytestmark = pytest.mark.slow
DELTA_FEATURES = "'delta.enableDeletionVectors' = 'true', 'delta.columnMapping.mode' = 'name'"


def resample_around(statements, table, path):
    """Return the result's rows before and after `statements`. Runs in the lakehouse process, without checkpoints."""
    spark = SparkSession.active()
    df = spark.read.load(path, "delta") if path else spark.table(table)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(type(df), "localCheckpoint", refuse("localCheckpoint"), raising=False)
        sampler = SMOTEENC(label_col="y", id_cols=["id"], passthrough_cols=["city"])
        result = sampler.fit_resample(df.where("id != 59"))
    before = bag(result.collect())
    sql(*statements)
    return before, bag(result.select("*").collect())


@pytest.mark.parametrize("source", ["delta table", "delta path", "iceberg table"])
def test_result_keeps_fitted_version_after_commits(lake, tmp_path, source):
    provider, path = source.split()[0], str(tmp_path / "table") if "path" in source else None
    table = f"delta.`{path}`" if path else f"{'ice.' * (provider == 'iceberg')}db.pinned"
    properties = DELTA_FEATURES if source == "delta table" else "team = 'risk'"
    lake(
        sql,
        f"CREATE TABLE {table} USING {provider} PARTITIONED BY (city) TBLPROPERTIES ({properties})"
        " AS SELECT * FROM loans",
        f"DELETE FROM {table} WHERE id = 58",
    )
    statements = [f"DELETE FROM {table} WHERE city = 'a'", f"INSERT INTO {table} SELECT * FROM {table}"]
    before, after = lake(resample_around, statements, table, path)
    assert before.total() == 96
    assert after == before


def count_pinned_rows(query):
    """Return the row count of the pinned `query`, and whether its plan still has an Iceberg scan to prune."""
    frame = pin_input(SparkSession.active().sql(query)).frame
    return frame.count(), "BatchScan" in frame._jdf.queryExecution().executedPlan().toString()


@pytest.mark.classic
def test_pin_input_keeps_iceberg_time_travel_and_column_pruning(lake):
    table = "ice.db.traveled"
    lake(sql, f"CREATE TABLE {table} USING iceberg AS SELECT * FROM loans")
    ((snapshot_id,),) = lake(sql, f"SELECT snapshot_id FROM {table}.snapshots")
    lake(sql, f"INSERT INTO {table} SELECT * FROM loans")
    assert lake(count_pinned_rows, f"SELECT * FROM {table}") == (120, True)
    assert lake(count_pinned_rows, f"SELECT * FROM {table} VERSION AS OF {snapshot_id}")[0] == 60
    assert lake(count_pinned_rows, f"SELECT * FROM {table}.snapshot_id_{snapshot_id}")[0] == 60


def resample_jdbc_table(table, limit):
    """Return the input's rows and the result's. The table is dropped once the classes are counted."""
    df, logger = SparkSession.active().table(table), logging.getLogger("smote_enc_spark")
    df = df.limit(limit) if limit else df
    original = bag(df.collect())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(logger, "isEnabledFor", lambda _: True)
        inject_at_phase(patch, Phase.STATISTICS, lambda: sql(f"DROP TABLE {table}"))
        return original, bag(SMOTEENC(label_col="y").fit_resample(df).collect())


@pytest.mark.classic
@pytest.mark.parametrize("limit", [30, None])
def test_jdbc_table_is_read_once(lake, limit):
    """Spark pushes the limit into the scan, so the physical plan does not show it."""
    table = f"h2.PUBLIC.loans_{limit}"
    lake(sql, f"CREATE TABLE {table} AS SELECT id + 0.5D AS x, int(id % 5 = 0) AS y FROM range(0, 50, 1, 1)")
    original, actual = lake(resample_jdbc_table, table, limit)
    assert original <= actual
    assert actual.total() == 2 * 0.8 * original.total()
