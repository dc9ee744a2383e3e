"""Inputs whose rows depend on the plan around them. The real rows must be those that the input gives by itself."""

import random
from itertools import product

import pandas as pd
import pyarrow.parquet as pq
import pytest
from pyspark.sql import Window
from pyspark.sql import functions as F

from smote_enc_spark import SMOTEENC, InputChangedError, RandomOverSampler, RandomUnderSampler
from smote_enc_spark.engines.spark.errors import SPARK_ERRORS
from smote_enc_spark.engines.spark.input import pin_input, trust_caches
from smote_enc_spark.ml import Pipeline, Resampler
from tests.support.faults import raises_with
from tests.support.services import refuse
from tests.test_ml import Spy

pytestmark = pytest.mark.spark_itself

ROWS = 24_000
# Scaled down, so that adaptive execution regroups the partitions of a small table as it does those of a large one.
SMALL_PARTITIONS = {
    "spark.sql.shuffle.partitions": "12",
    "spark.sql.adaptive.coalescePartitions.minPartitionSize": "1k",
    "spark.sql.adaptive.coalescePartitions.minPartitionNum": "4",
}
SOURCES = {
    "file": lambda df: df,
    "repartition": lambda df: df.repartition(5),
    "join": lambda df: df.drop("kind").join(df.select("id", "kind").hint("merge"), "id"),
    "distinct": lambda df: df.dropDuplicates(),
    "aggregate": lambda df: df.groupBy("id").agg(*(F.max(name).alias(name) for name in df.columns[1:])),
    "window": lambda df: df.withColumn("rank", F.rank().over(Window.partitionBy("group").orderBy("x"))),
    "union": lambda df: df.where("id % 2 = 0").distinct().union(df.where("id % 2 = 1").repartition("group")),
}
PICKS = {
    "sample": lambda df, seed: df.sample(0.5, seed),
    "split": lambda df, seed: df.randomSplit([0.8, 0.2], seed)[0],
    "limit": lambda df, seed: df.limit(ROWS // 2 + seed),
    "rand": lambda df, seed: df.where(F.rand(seed) < 0.7),
}


def drawn_cases():
    draw = random.Random(0)
    for source, pick in product(SOURCES, PICKS):
        options = {"lineage": draw.random() < 0.5, "search": draw.choice(["broadcast", "partitioned"])}
        nested, seed = draw.random() < 0.5, draw.randrange(1000)
        is_quick = (source, pick) in [("distinct", "split"), ("repartition", "sample")]
        name = f"{source}-{pick}-{'nested' if nested else 'flat'}-{options['search']}{'-lineage' * options['lineage']}"
        yield pytest.param(source, pick, nested, seed, options, id=name, marks=() if is_quick else pytest.mark.slow)


@pytest.fixture(scope="module")
def table(spark, tmp_path_factory):
    """`tag` repeats the id, and as a passthrough column it names the base of a new row even without lineage."""
    path = str(tmp_path_factory.mktemp("plans") / "table")
    spark.range(0, ROWS, 1, 2).selectExpr(
        "id",
        "id as tag",
        "hash(id) / 1e9D as x",
        "id % 97 as group",
        "string(id % 5) as kind",
        "array(named_struct('a', id, 'b', hash(id, 1))) as nested",
        "pmod(hash(id, 2), 10) = 0 as y",
    ).write.parquet(path)
    before = {key: spark.sql(f"SET {key}").first()[1] for key in ["spark.sql.shuffle.partitions"]}
    for key, value in SMALL_PARTITIONS.items():
        spark.sql(f"SET {key}={value}").collect()
    yield spark.read.parquet(path)
    for key in SMALL_PARTITIONS:
        spark.sql(f"SET {key}={before[key]}" if key in before else f"RESET {key}").collect()


def written(df, folder):
    df.write.parquet(str(folder))
    return pq.read_table(folder).to_pandas()


def assert_made_from(result, source):
    is_new = result.id.isna()
    real = result[~is_new].astype({"id": "int64"})[source.columns]
    assert sorted(real.id) == sorted(source.id)
    pd.testing.assert_frame_equal(*(rows.sort_values("id", ignore_index=True) for rows in (real, source)))
    assert result.y.value_counts().nunique() == 1
    for parents in {"tag", "_base", "_neighbor"}.intersection(result.columns):
        assert set(result[parents][is_new].dropna()) <= set(source.id[source.y])
    minority = source.x[source.y]
    assert result.x[is_new].between(minority.min(), minority.max()).all()


@pytest.mark.parametrize(("source", "pick", "nested", "seed", "options"), list(drawn_cases()))
def test_real_rows_are_those_of_the_input_by_itself(table, tmp_path, source, pick, nested, seed, options):
    copied = ["tag", "nested"] if nested else []
    df = PICKS[pick](SOURCES[source](table if nested else table.drop("tag", "nested")), seed)
    sampler = SMOTEENC(label_col="y", id_cols=["id"], passthrough_cols=copied, **options)
    assert_made_from(written(sampler.fit_resample(df), tmp_path / "result"), written(df, tmp_path / "input"))


@pytest.mark.parametrize("checkpoints", [True, False], ids=["checkpoint", "no checkpoint"])
def test_random_samplers_keep_to_the_rows_of_a_split(table, tmp_path, monkeypatch, checkpoints):
    if not checkpoints:
        monkeypatch.setattr(type(table), "localCheckpoint", refuse("localCheckpoint"), raising=False)
    df = PICKS["split"](SOURCES["join"](table), 1)
    source, roles = written(df, tmp_path / "input"), {"label_col": "y", "id_cols": ["id"]}
    assert_made_from(written(RandomOverSampler(**roles).fit_resample(df), tmp_path / "over"), source)
    assert set(written(RandomUnderSampler(**roles).fit_resample(df), tmp_path / "under").id) < set(source.id)


def test_without_a_checkpoint_an_action_on_other_rows_fails_and_says_why(spark, tmp_path, monkeypatch):
    monkeypatch.setattr(type(spark.range(1)), "localCheckpoint", refuse("localCheckpoint"), raising=False)
    switch = tmp_path / "switch"
    shifted = F.udf(lambda row_id: row_id + 100.0 * (row_id == 50 and switch.exists()), "double")
    df = spark.range(0, 60, 1, 1).select(shifted("id").alias("x"), F.expr("id < 9 as y"))
    result = SMOTEENC(label_col="y").fit_resample(df)
    assert result.count() == 102
    switch.touch()  # One value of one row of the majority changes, and no count does.
    with raises_with(SPARK_ERRORS, InputChangedError.__name__):
        result.select("y").collect()


@pytest.mark.ml
def test_a_pipeline_trains_on_the_rows_of_a_split_although_it_drops_columns(table, tmp_path):
    df, spy = PICKS["sample"](SOURCES["repartition"](table), 1), Spy("x", "id")
    Pipeline(stages=[Resampler(RandomOverSampler(label_col="y", id_cols=["id"])), spy]).fit(df)
    assert {row.id for row in spy.fits[0]} == {*written(df, tmp_path / "input").id, None}


WIDE = [f"x + {index} as x{index}" for index in range(60)]


def test_pin_input_makes_no_checkpoint_of_deterministic_plan(table):
    renamed = table.select(table["x"].alias("rand("), F.lit("Sample").alias("now()"))
    for df in (
        table,
        table.where("kind = 'rand'").selectExpr(*WIDE),
        SOURCES["join"](table),
        table.union(table),
        renamed,
    ):
        pinned = pin_input(df)
        assert not pinned.is_checkpoint
        assert (pinned.frame.schema, pinned.frame.count()) == (df.schema, df.count())


def test_pin_input_checkpoints_nondeterministic_plan(table):
    for df in (
        table.where("id > (select max(id) from (select * from range(99) limit 5))"),
        table.selectExpr(*WIDE, "rand(1) as last"),
        table.select(F.array(*map(F.lit, range(60)), F.rand(1)).alias("values")),
        table.select(F.udf(abs, "double")("x")),
        table.dropDuplicates(["group"]),
    ):
        pinned = pin_input(df)
        assert pinned.is_checkpoint
        assert pinned.frame.schema == df.schema
        assert not pin_input(pinned.frame.where("true")).is_checkpoint


@pytest.mark.classic
def test_pin_input_ignores_plan_text(spark, table, monkeypatch):
    """A plugin such as Gluten renames the physical operators, and Spark truncates long plans."""
    monkeypatch.setattr(type(table), "localCheckpoint", lambda _: pytest.fail("A plain table was checkpointed."))
    spark.sql("SET spark.sql.maxPlanStringLength=40").collect()
    try:
        assert RandomOverSampler(label_col="y", id_cols=["id", "tag"]).fit(table).class_counts_[True] > 0
    finally:
        spark.sql("RESET spark.sql.maxPlanStringLength").collect()


def test_pin_input_checkpoints_sample_when_plan_text_is_truncated(spark, table):
    spark.sql("SET spark.sql.maxPlanStringLength=400").collect()
    try:
        assert pin_input(table.repartition(3).sample(0.5, 1)).is_checkpoint
    finally:
        spark.sql("RESET spark.sql.maxPlanStringLength").collect()


@pytest.mark.classic
def test_a_result_outlives_the_cache_of_its_input(table, tmp_path):
    df = PICKS["split"](SOURCES["distinct"](table), 1).cache()
    source, result = written(df, tmp_path / "input"), SMOTEENC(label_col="y", id_cols=["id", "tag"]).fit_resample(df)
    df.unpersist(blocking=True)
    assert set(written(result, tmp_path / "result").id.dropna()) == set(source.id)


@pytest.mark.classic
def test_a_cache_is_not_copied_where_that_is_needless(table):
    plain, split = SOURCES["join"](table).cache(), PICKS["split"](SOURCES["distinct"](table), 1).cache()
    for _ in ("before they are filled", "after"):
        pinned = pin_input(plain)
        assert not pinned.is_checkpoint
        assert "InMemoryTableScan" in pinned.frame._jdf.queryExecution().executedPlan().toString()
        with trust_caches():
            assert not pin_input(split).is_checkpoint
            assert pin_input(split.sample(0.5)).is_checkpoint
        assert plain.count() > split.count()
    plain.unpersist()
    split.unpersist()
