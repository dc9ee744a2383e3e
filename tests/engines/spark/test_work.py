"""How much Spark is made to do: its jobs, and its reads of the input."""

from uuid import uuid4

import pyarrow as pa
import pytest
from pyspark.sql import functions as F

from smote_enc_spark import SMOTEENC
from smote_enc_spark.engines.spark.search import blocking
from smote_enc_spark.engines.spark.search.join import NeighborJoin
from smote_enc_spark.engines.spark.search.routing import routed
from smote_enc_spark.method.search import SearchSpec
from smote_enc_spark.method.spaces import ContinuousAxis, Space
from smote_enc_spark.neighbors.blocks import Blocks
from smote_enc_spark.neighbors.metric import Metric
from tests.support.tables import bag

pytestmark = pytest.mark.spark_itself

ROWS = 3000
COLUMNS = "hash(id) / 1e9D as x", "pmod(hash(id, 1), 40) as n", "string(id % 7) as kind"


def count_input_records(context, job_group):
    tracker, status_store = context.statusTracker(), context._jsc.sc().statusStore()
    context._jsc.sc().listenerBus().waitUntilEmpty()
    stage_ids = {stage for job in tracker.getJobIdsForGroup(job_group) for stage in tracker.getJobInfo(job).stageIds}
    retained_ids = filter(tracker.getStageInfo, stage_ids)  # In a long session, skipped stages are evicted at once.
    return sum(status_store.lastStageAttempt(stage).inputRecords() for stage in retained_ids)


@pytest.mark.parametrize(
    ("options", "passthrough", "most_jobs", "reads"),
    [
        ({}, [], 9, 4),
        ({}, ["date'2020-01-01' + int(id) as day", "binary(string(id)) as document"], 11, 5),
        ({"search": "partitioned"}, [], 13, 6),
        ({"variant": "borderline"}, [], 11, 5),
        ({"cleaning": "enn"}, [], 21, 7),
    ],
    ids=["defaults", "passthrough", "partitioned", "borderline", "enn"],
)
def test_jobs_and_reads_of_one_resampling_and_its_write(spark, tmp_path, options, passthrough, most_jobs, reads):
    context, group = spark.sparkContext, uuid4().hex
    rows = spark.range(0, ROWS, 1, 1).selectExpr(*COLUMNS, *passthrough, "id % 10 = 0 as y")
    rows.write.parquet(str(tmp_path / "in"))
    df = spark.read.parquet(str(tmp_path / "in"))
    sampler = SMOTEENC(label_col="y", **options)
    context.setJobGroup(group, "counted")
    sampler.fit_resample(df).write.parquet(str(tmp_path / "rows"))
    context.setLocalProperty("spark.jobGroup.id", None)
    sampler.unpersist()
    assert count_input_records(context, group) == pytest.approx(reads * ROWS, abs=20)  # File statuses count too.
    assert len(context.statusTracker().getJobIdsForGroup(group)) <= most_jobs


@pytest.mark.parametrize("tasks", [1, 2, 7, 50])
def test_addresses_go_to_all_tasks_in_turn(spark, tasks):
    pieces = routed(spark.range(-tasks, 2 * tasks).toDF("address"), tasks)
    assert [rows for _, rows in pieces.groupBy(F.spark_partition_id()).count().collect()] == [3] * tasks


def test_each_block_of_a_large_table_gets_a_task_however_few_rows_ask(spark):
    spec = SearchSpec(1, None, 5, 100_000_000, among_all_classes=True, askers=2000, blocks=Blocks(count=400))
    assert NeighborJoin([spec])._tasks(spark.range(1)) == 400


def test_neighbor_join_sends_columns_in_fixed_order():
    """The order of a set of strings differs between executors that have different hash seeds."""
    names = [f"f{index}" for index in range(12)]
    space = Space(tuple(ContinuousAxis(name, 0.0, None) for name in names), Metric((), 1.0))
    table = pa.table(dict.fromkeys(["key", "cls", *names], (0,)))
    (message,) = NeighborJoin([SearchSpec(1, space, 5, 100)])._send_to_tasks(1, table)
    assert message.content.column_names == ["key", "cls", *names]


@pytest.mark.parametrize("block_rows", [100_000, 150], ids=["one block each", "several"])
def test_many_small_classes_get_the_rows_of_the_arrow_engine(spark, monkeypatch, block_rows):
    monkeypatch.setattr(blocking, "SMALL_BLOCK_ROWS", block_rows)
    df = spark.range(0, 280, 1, 2).selectExpr(*COLUMNS, "if(id < 100, 0, id % 9 + 1) as y")
    sampler = SMOTEENC(label_col="y", variant="adasyn")
    in_memory = sampler.fit_resample(df.toArrow())
    assert bag(sampler.fit_resample(df).collect()) == bag(spark.createDataFrame(in_memory).collect())
