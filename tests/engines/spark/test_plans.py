"""The two plans on classes large enough to be surveyed, cut into blocks and searched approximately."""

import numpy as np
import pyarrow as pa
import pytest
from pyspark.sql import functions as F

from smote_enc_spark import SMOTEENC, InputChangedError
from smote_enc_spark.engines.spark.errors import SPARK_ERRORS
from smote_enc_spark.engines.spark.input import mark_deterministic
from smote_enc_spark.engines.spark.search import blocking, exchange
from smote_enc_spark.engines.spark.table import lookup
from smote_enc_spark.engines.spark.table.columns import Table
from smote_enc_spark.engines.spark.table.keys import with_keys
from smote_enc_spark.method.row_keys import row_keys
from smote_enc_spark.neighbors.index import Index
from tests.support.faults import raises_with
from tests.support.tables import cached_rdds

pytestmark = pytest.mark.spark_itself

TRACED = {"label_col": "y", "id_cols": ["id"], "lineage": True, "scaling": "none"}


def noise(column):
    return f"(xxhash64(id, {column}) / 9e18)"


def digest(df):
    return tuple(df.selectExpr("count(*)", "bit_xor(xxhash64(*))", "sum(hash(*))").first())


def test_keys_derived_on_the_driver_are_those_of_spark(spark):
    table = Table.of(spark.range(200).selectExpr("id % 60 as x", "1 as y"), SMOTEENC(label_col="y").get_params())
    contents, keys = np.array(with_keys(table, table.frame, seed=-7).select("content", "key").collect()).T.copy()
    assert sorted(row_keys(contents, -7)) == sorted(set(keys))


@pytest.mark.slow
def test_plans_agree_on_skew_giant_groups_and_wide_passthrough(spark, monkeypatch):
    monkeypatch.setattr(blocking, "LEAST_BLOCKS", 12)
    monkeypatch.setattr(blocking, "SMALL_BLOCK_ROWS", 100)
    df = spark.range(0, 70_000, 1, 2).selectExpr(
        "id",
        f"if(id % 2 = 0, 1.0, exp(9 * {noise(0)})) as skewed",
        "if(id % 2 = 0, 0, pmod(hash(id), 9)) as steps",
        "if(id % 2 = 0, 'a', string(pmod(hash(id, 1), 5))) as kind",
        "array_repeat(id, 50) as wide",
        "id < 30000 as y",
    )
    sampler = SMOTEENC(**TRACED, search="partitioned")
    partitioned = sampler.fit_resample(df)
    (spec,) = sampler.model_.search.own
    keys = np.random.default_rng(0).integers(-(2**63), 2**63 - 1, 15_000)
    group = np.tile([1, 0, sampler.encodings_[True]["kind"]["a"]], (len(keys), 1))
    assert spec.blocks.count >= 12
    assert max(len(rows) for _, rows in spec.blocks.locate(group, keys)) < 1.2 * blocking.block_rows(spec)
    assert digest(partitioned) == digest(SMOTEENC(**TRACED, search="broadcast").fit_resample(df))
    assert 0 < sampler.summary_.cost.comparisons < 0.1 * sampler.summary_.cost.pairs == 0.1 * 30_000**2


@pytest.mark.parametrize(
    ("search", "block_rows", "rounds"), [("broadcast", 100, 1), ("partitioned", 100, 1), ("partitioned", 4, 4)]
)
def test_the_search_runs_once_per_action_and_the_session_is_left_alone(
    spark, search, block_rows, rounds, capsys, monkeypatch
):
    monkeypatch.setattr(blocking, "SMALL_BLOCK_ROWS", block_rows)
    options, cached = spark.sql("set").collect(), cached_rdds(spark)
    df = spark.range(60).selectExpr("id", "double(id) as x", "current_date() as day", "id < 9 as y")
    result = SMOTEENC(**TRACED, search=search).fit_resample(df)
    result.explain()
    assert len(result.collect()) == 102  # A cache shows only once an action has filled it.
    assert capsys.readouterr().out.count("MapInPandas") == rounds
    assert spark.sql("set").collect() == options
    assert cached_rdds(spark) <= cached


@pytest.mark.parametrize("search", ["broadcast", "partitioned"])
def test_new_rows_are_not_copied_on_their_way_from_python_to_the_writer(spark, search):
    df = spark.range(60).selectExpr("id < 9 as y", "double(id) as x", "id", "string(id % 3) as kind")
    result = SMOTEENC(label_col="y", id_cols=["id"], search=search).fit_resample(df)
    assert result._jdf.queryExecution().optimizedPlan().children().last().nodeName().endswith("MapInArrow")


def broadcast_plans(df):
    """The text of each subtree that Spark would send through the driver."""
    lines = df._jdf.queryExecution().executedPlan().toString().splitlines()
    depths = [len(line) - len(line.lstrip(" :+-")) for line in lines] + [0]
    starts = [i for i, line in enumerate(lines) if "BroadcastExchange" in line]
    return ["\n".join(lines[i : next(j for j, d in enumerate(depths) if j > i and d <= depths[i])]) for i in starts]


@pytest.mark.parametrize("search", ["broadcast", "partitioned"])
@pytest.mark.slow
def test_new_rows_and_wide_passthrough_values_stay_off_the_driver(spark, search, tmp_path, monkeypatch):
    table = spark.range(60).selectExpr("id", "double(id) as x", "binary(repeat('a', 9000)) as wide", "id < 9 as y")
    table.write.parquet(str(tmp_path / "rows"))
    digests = set()
    for limit, parents_are_broadcast in (90_000, True), (80_000, False):
        monkeypatch.setattr(lookup, "MAX_BROADCAST_BYTES", limit)
        result = SMOTEENC(**TRACED, search=search).fit_resample(spark.read.parquet(str(tmp_path / "rows")))
        plans = broadcast_plans(result)
        assert not any("MapIn" in plan for plan in plans)
        assert any("Window" in plan for plan in plans) == parents_are_broadcast
        digests.add(digest(result))
    assert len(digests) == 1


def test_a_filter_on_a_joined_column_does_not_hide_that_the_input_changed(spark):
    df = spark.range(60).selectExpr("double(id) as x", "current_timestamp() as loaded_at", "id < 9 as y")
    df = mark_deterministic(df)  # A change that pinning misses
    result = SMOTEENC(label_col="y").fit_resample(df)
    assert result.schema == df.schema  # so `loaded_at` is still not nullable
    with raises_with(SPARK_ERRORS, InputChangedError.__name__):
        result.where("loaded_at > '2000-01-01'").count()


def test_nested_passthrough_values_stay_off_the_driver(spark):
    df = spark.range(60).selectExpr("id", "double(id) as x", "array_repeat(0L, 9) as nested", "id < 9 as y")
    result = SMOTEENC(**TRACED, passthrough_cols=["nested"]).fit_resample(df)
    assert not any("MapIn" in plan or "Window" in plan for plan in broadcast_plans(result))


def test_narrow_values_count_as_the_floats_that_they_become(monkeypatch):
    monkeypatch.setattr(exchange, "GATHERED_BYTES", 80_000)
    batch = pa.RecordBatch.from_pydict({f"x{i}": np.arange(950).astype("int8") for i in range(100)})
    tables = list(exchange._gather([batch, batch]))
    assert max(map(len, tables)) < 200
    assert pa.concat_tables(tables) == pa.Table.from_batches([batch, batch])


def test_blocks_are_sized_for_the_rows_with_long_levels(spark, monkeypatch):
    monkeypatch.setattr(blocking, "BLOCK_BYTES", 1 << 20)
    text = "if(id < 5000, repeat('a', 2000), 'b') as text"
    df = spark.range(0, 110_000, 1, 2).selectExpr("double(id % 999) as x", text, "id < 50000 as y")
    (spec,) = SMOTEENC(label_col="y", search="partitioned").fit(df).model_.search.own
    assert blocking.block_rows(spec) * 2000 < blocking.BLOCK_BYTES


@pytest.mark.parametrize("options", [{"variant": "adasyn"}, {"cleaning": "enn"}])
def test_a_search_over_all_classes_is_priced_by_a_sample_of_all(spark, options):
    df = spark.range(0, 60_000, 1, 2).selectExpr(f"{noise(0)} as a", f"{noise(1)} as b", "id < 500 as y")
    cost = SMOTEENC(label_col="y", **options).fit(df).summary_.cost
    assert cost.pairs >= 500 * 60_000
    assert 0 < cost.comparisons < 0.1 * cost.pairs


def test_a_search_over_all_classes_is_priced_by_the_rows_that_ask(spark):
    columns = (f"if(id < 300, {noise(i)}, 0) as x{i}" for i in range(16))
    df = spark.range(0, 60_000, 1, 2).selectExpr(*columns, "id < 300 as y")
    (spec,) = SMOTEENC(label_col="y", variant="adasyn").fit(df).model_.search.scoring
    assert 150 < spec.work.comparisons.among(spec.rows) < 900  # the 301 distinct points


def test_cleaning_is_surveyed_if_a_small_table_will_grow_large(spark):
    df = spark.range(0, 8000, 1, 2).selectExpr(f"{noise(0)} as a", f"{noise(1)} as b", "id < 500 as y")
    cost = SMOTEENC(label_col="y", cleaning="enn", sampling_strategy={True: 1_000_000}).fit(df).summary_.cost
    assert 0 < cost.comparisons < 0.05 * cost.pairs


def test_cleaning_has_a_cost_even_if_no_class_is_raised(spark):
    df = spark.range(60).selectExpr("double(id % 17) as x", "id < 30 as y")
    summary = SMOTEENC(label_col="y", cleaning="tomek").fit(df).summary_
    assert (summary.plan, summary.cost.pairs) == ("partitioned", 60 * 60)


@pytest.mark.parametrize("search", ["broadcast", "partitioned"])
def test_a_tiny_class_with_many_new_rows_uses_every_core(spark, search):
    df = spark.range(30).selectExpr("double(id) as x", "date'2020-01-01' as day", "id < 8 as y")
    result = SMOTEENC(label_col="y", lineage=True, sampling_strategy={True: 400_008}, search=search).fit_resample(df)
    assert [r["count"] for r in result.where("_synthetic").groupBy(F.spark_partition_id()).count().collect()] == [
        100_000
    ] * 4


@pytest.mark.parametrize("search", ["broadcast", "partitioned"])
@pytest.mark.slow
def test_min_recall_is_met_and_reported(spark, search, monkeypatch):
    monkeypatch.setattr(blocking, "SMALL_BLOCK_ROWS", 16_384)
    df = spark.range(0, 50_000, 1, 2).selectExpr("id", *(f"{noise(i)} as x{i}" for i in range(16)), "id < 20000 as y")
    sampler = SMOTEENC(**TRACED, search=search, min_recall=0.8)
    bases, neighbors = np.array(sampler.fit_resample(df).where("_synthetic").select("_base", "_neighbor").collect()).T
    points = df.where("y").orderBy("id").drop("id", "y").toPandas().to_numpy()
    recall = (Index(np.ascontiguousarray(points)).neighbors(bases, 5).rows == neighbors[:, None]).any(axis=1).mean()
    assert 0.8 <= sampler.summary_.classes[1].recall <= recall + 0.03
    assert 0.8 <= recall < 0.99
