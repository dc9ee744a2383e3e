import os

import pyarrow as pa
import pytest
from pyspark.ml.feature import VectorSlicer
from pyspark.ml.functions import array_to_vector
from pyspark.sql import functions as F

from smote_enc_spark import (
    SMOTE,
    SMOTEENC,
    InputChangedError,
    InvalidInputError,
    InvalidParameterError,
    RandomOverSampler,
    RandomUnderSampler,
    ResourceLimitError,
)
from smote_enc_spark.engines.spark.input import mark_deterministic
from smote_enc_spark.engines.spark.search import broadcast
from smote_enc_spark.method import id_guard, levels
from tests.support.faults import raises_with
from tests.support.tables import bag, collected, frame

X, Y = "double(id) as x", "id < 9 as y"


@pytest.mark.parametrize(
    ("rows", "columns", "expected_class", "values"),
    [
        (0, [X, Y], InvalidInputError, ["label_col"]),
        (5, [X, "double('nan') as y"], InvalidInputError, [5, "'y'"]),
        (1001, [X, "id as y"], ResourceLimitError, ["1,000", "'y'"]),
        (30, [X, "current_date() as y"], InvalidParameterError, ["'y'", "date"]),
        (
            1000,
            ["id as account", "string(greatest(id, 10)) as mail", Y],
            InvalidInputError,
            ["'account'", "'mail'", 990],
        ),
        (30, [X, Y, "id > 20 as _synthetic"], InvalidInputError, ["'_synthetic'"]),
        (30, ["id * 1e200 as x", "id * 2e200 as z", Y], InvalidInputError, ["'x'", "'z'", "2.74e+200"]),
    ],
)
def test_bad_input_is_refused_with_its_cause_by_both_engines(spark, rows, columns, expected_class, values):
    df = spark.range(rows).selectExpr(*columns)
    for table in (df, df.toArrow()):
        with raises_with(expected_class, *values):
            SMOTEENC(label_col="y", scaling="none").fit_resample(table)


@pytest.mark.parametrize("screened", [100, 50_000], ids=["by its first rows", "after the statistics"])
def test_the_id_guard_finds_an_id_and_spares_others(spark, monkeypatch, screened):
    monkeypatch.setattr(id_guard, "LEAST_SCREENED", screened)
    df = spark.range(5000).selectExpr("greatest(id, 60) as cents", "id % 7 as few", "greatest(id, 45) as account", Y)
    for table in (df, df.toArrow()):
        with raises_with(InvalidInputError, "'account'"):
            SMOTEENC(label_col="y").fit(table)
        assert (
            SMOTEENC(label_col="y", continuous_features=["account"]).fit(table).summary_.roles["cents"] == "continuous"
        )


@pytest.mark.parametrize("account", ["id", "id + 1000000000000000000", "if(id < 3500, string(id), null)"])
def test_the_statistics_clear_no_id(spark, account):
    df = spark.range(5000).selectExpr(X, f"{account} as account", "id between 2000 and 4000 as y").toArrow()
    with raises_with(InvalidInputError, "'account'"):
        SMOTEENC(label_col="y").fit(df)


@pytest.mark.parametrize(("method", "after"), [(SMOTEENC, 900), (RandomOverSampler, 900), (RandomUnderSampler, 98)])
def test_a_stray_label_is_refused_or_left_as_it_is(spark, method, after):
    df = spark.range(1000).selectExpr(X, "if(id < 2, 'NA', if(id < 100, 'p', 'q')) as y").toArrow()
    with raises_with(InvalidInputError, "'NA'", "skip_small_classes"):
        method(label_col="y").fit(df)
    summary = method(label_col="y", skip_small_classes=True).fit(df).summary_
    assert [c.after for c in summary.classes] == [2, after, after]
    assert [bool(item.notes) for item in summary.classes] == [True, False, False]


def test_cleaning_that_would_empty_a_class_is_refused(spark):
    noise = [f"hash(id, {column}) / 1e9D as x{column}" for column in range(150)]
    df = spark.range(0, 200, 1, 1).selectExpr(*noise, "id < 20 as y").toArrow()
    with raises_with(InvalidInputError, 180, False):
        SMOTEENC(label_col="y", cleaning="enn", sampling_strategy={True: 900}).fit_resample(df)


@pytest.mark.slow
def test_cleaning_spares_a_class_that_is_left_as_it_is(spark):
    df = spark.range(60).selectExpr(X, "if(id = 40, 'stray', if(id < 20, 'p', 'q')) as y")
    sampler = SMOTEENC(label_col="y", cleaning="enn", skip_small_classes=True)
    assert sampler.fit_resample(df).where("y = 'stray'").count() == 1
    assert sampler.fit_resample(df.toPandas())["y"].value_counts()["stray"] == 1
    sampler.unpersist()


@pytest.mark.parametrize("lineage", [False, True])
def test_rows_can_be_removed_from_a_result_and_keep_their_lineage(spark, lineage):
    raised = RandomOverSampler(label_col="y", lineage=True).fit_resample(spark.range(30).selectExpr(X, Y))
    rows = raised.collect()
    sampler = RandomUnderSampler(label_col="y", sampling_strategy={True: 12}, lineage=lineage)
    kept, again = (bag(sampler.fit_resample(frame(spark, r, raised.schema)).collect()) for r in (rows, rows[::-1]))
    assert kept == again < bag(rows)
    assert kept.total() == 33
    assert bag(collected(sampler.fit_resample(raised.toArrow()))) == kept


def test_smote_points_to_smote_enc_for_nominal_features(spark):
    with raises_with(InvalidParameterError, "'s'", "SMOTEENC"):
        SMOTE(label_col="y").fit(spark.range(30).selectExpr(X, "'a' as s", Y))


@pytest.mark.ml
def test_the_advice_for_an_array_and_then_for_a_wide_vector_works(spark):
    df = spark.range(30).selectExpr("transform(sequence(1, 2134), i -> double(i * id)) as v", Y)
    sampler = SMOTEENC(label_col="y")
    with raises_with(InvalidInputError, "array_to_vector"):
        sampler.fit(df)
    wide = df.withColumn("v", array_to_vector("v"))
    with raises_with(ResourceLimitError, "VectorSlicer", "RandomOverSampler"):
        sampler.fit(wide)
    assert RandomOverSampler(label_col="y").fit_resample(wide).count() == 42
    short = VectorSlicer(inputCol="v", outputCol="short", indices=[0, 1]).transform(wide).drop("v")
    assert sampler.fit_resample(short).count() == 42


def test_fit_detects_input_that_changes_between_passes(spark):
    drifting = spark.sparkContext.range(5000, numSlices=1).map(lambda n: (float(n), os.urandom(1)[0] < 80))
    df = mark_deterministic(spark.createDataFrame(drifting, "x double, y boolean"))  # A change that pinning misses
    with pytest.raises(InputChangedError):
        SMOTEENC(label_col="y").fit_resample(df.withColumn("kind", F.lit("a")))


@pytest.mark.parametrize("sampler_class", [SMOTEENC, RandomOverSampler])
def test_fit_rejects_more_synthetic_rows_than_limit(sampler_class):
    table = pa.table({"x": list(map(float, range(30))), "y": [1] * 9 + [0] * 21})
    with raises_with(ResourceLimitError, "999,999,999,991", "100,000,000,000"):
        sampler_class(label_col="y", sampling_strategy={1: 10**12}).fit(table)


def test_a_result_with_other_counts_is_refused(spark):
    df = spark.range(30).selectExpr(X, Y)
    with raises_with(InputChangedError, True, 21, 9):
        RandomOverSampler(label_col="y").fit(df).verify_counts(df)


def test_past_the_broadcast_limit_auto_partitions_and_broadcast_is_refused(spark, monkeypatch):
    monkeypatch.setattr(broadcast, "MAX_BYTES", 100)
    monkeypatch.setattr(broadcast, "MAX_CONNECT_BYTES", 100)
    df = spark.range(30).selectExpr(X, Y)
    assert SMOTEENC(label_col="y").fit(df).summary_.plan == "partitioned"
    with raises_with(ResourceLimitError, "'partitioned'"):
        SMOTEENC(label_col="y", search="broadcast").fit(df)


def test_too_many_levels_are_refused(spark, monkeypatch):
    monkeypatch.setattr(levels, "MAX_LEVELS", 5)
    with raises_with(ResourceLimitError, "'kind'"):
        SMOTEENC(label_col="y").fit(spark.range(30).selectExpr("string(id) as kind", "'a' as other", Y))
