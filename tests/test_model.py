"""A fit is a value: it can be kept, applied later and shared."""

import gc
import weakref
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import FrozenInstanceError

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from smote_enc_spark import (
    SMOTEENC,
    InputChangedError,
    NotFittedError,
)
from smote_enc_spark.engines.spark.engine import SparkEngine
from smote_enc_spark.engines.spark.search import blocking
from tests.support.faults import raises_with
from tests.support.tables import bag, collected


def table(spark, majority, minority, x="double(id)"):
    rows = spark.range(0, majority + minority, 1, 1)
    return rows.selectExpr(f"{x} as x", "string(id % 3) as kind", f"id < {minority} as y")


@pytest.mark.parametrize("options", [{}, {"variant": "adasyn"}], ids=["regular", "adasyn"])
@pytest.mark.parametrize("engine", ["arrow", pytest.param("spark", marks=pytest.mark.slow)])
def test_four_threads_share_one_sampler_and_each_gets_its_own_counts(spark, engine, options):
    sizes = [(900, 100), (1900, 100), (300, 40), (500, 250)]
    sampler = SMOTEENC(label_col="y", **options)

    def balance(size):
        df = table(spark, *size)
        return Counter(row.y for row in collected(sampler.fit_resample(df if engine == "spark" else df.toArrow())))

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(balance, sizes)) == [{False: most, True: most} for most, _ in sizes]
    assert [(c.before, c.after) for c in sampler.summary_.classes] in [[(a, a), (b, a)] for a, b in sizes]
    sampler.unpersist()


def test_nothing_changes_a_model(spark):
    sampler = SMOTEENC(label_col="y", sampling_strategy={True: 20}).fit(table(spark, 30, 10))
    model, summary = sampler.model_, str(sampler.summary_)
    with pytest.raises(FrozenInstanceError):
        model.amounts = None
    with pytest.raises(TypeError):
        model.spaces[1].encodings["kind"]["0"] = 0.0
    with pytest.raises(TypeError):
        model.parameters["sampling_strategy"][True] = 7
    with pytest.raises(ValueError, match="read-only"):
        model.spaces[1].own.axes[-1].values[:] = 0
    sampler.class_counts_.clear()
    sampler.encodings_[True]["kind"].clear()
    sampler.summary_.classes.clear()
    sampler.sampling_strategy[True] = 25
    assert (str(sampler.summary_), len(sampler.encodings_[True]["kind"])) == (summary, 3)
    assert sampler.resample(table(spark, 30, 10)).count() == 50
    assert model.findings.recalls is None


@pytest.mark.parametrize(("search", "first"), [("broadcast", "fit"), ("partitioned", "fit"), ("auto", "fit_resample")])
def test_resample_computes_no_statistics(spark, monkeypatch, search, first):
    df, sampler = table(spark, 30, 10), SMOTEENC(label_col="y", search=search)
    expected = bag(sampler.fit_resample(df).collect())
    getattr(sampler, first)(df)
    for name in ("moments", "count_levels", "count_distinct", "plan_search"):
        monkeypatch.setattr(SparkEngine, name, None)
    assert bag(sampler.resample(df).collect()) == expected


@pytest.mark.parametrize("first", ["fit", "fit_resample"])
def test_resample_refuses_other_data(spark, first):
    df, sampler = table(spark, 30, 10), SMOTEENC(label_col="y")
    assert not hasattr(sampler, "summary_")
    with raises_with(NotFittedError, "fit_resample"):
        sampler.resample(df)
    getattr(sampler, first)(df)
    one_value_differs = table(spark, 30, 10, x="if(id = 33, 3.5D, id)")
    for other in (table(spark, 31, 10), one_value_differs, df.withColumnRenamed("x", "z"), df.drop("kind")):
        with pytest.raises(InputChangedError):
            sampler.resample(other)
    assert sampler.resample(df.repartition(2)).count() == 60


def test_a_fit_in_memory_serves_the_same_rows_on_spark(spark):
    df = table(spark, 30, 10)
    sampler = SMOTEENC(label_col="y").fit(df.toPandas())
    assert bag(sampler.resample(df).collect()) == bag(collected(sampler.resample(df.toArrow())))
    with pytest.raises(InputChangedError):
        sampler.resample(table(spark, 30, 10, x="if(id = 33, 3.5D, id)").toArrow())


@pytest.mark.parametrize("attribute", ["model_", "summary_", "class_counts_", "encodings_"])
def test_fitted_attribute_raises_before_fit(attribute):
    with raises_with(NotFittedError, "SMOTEENC"):
        getattr(SMOTEENC(), attribute)


def test_resample_rejects_pandas_frame_modified_after_fit_resample():
    df, sampler = pd.DataFrame({"x": np.arange(40.0), "y": np.arange(40) < 10}), SMOTEENC(label_col="y")
    expected, original = sampler.fit_resample(df), df.copy()
    df.loc[0, "x"] = 1e9
    with pytest.raises(InputChangedError):
        sampler.resample(df)
    pd.testing.assert_frame_equal(sampler.resample(original), expected)


def test_fitted_sampler_keeps_no_reference_to_table():
    values, sampler = np.arange(40.0), SMOTEENC(label_col="y")
    reference = weakref.ref(values)
    sampler.fit_resample(pa.table({"x": values, "y": values < 10}))  # Arrow shares the array's memory.
    del values
    gc.collect()
    assert reference() is None


@pytest.mark.parametrize("search", ["broadcast", "partitioned"])
def test_resample_plans_search_on_spark_after_fit_in_memory(spark, monkeypatch, search):
    monkeypatch.setattr(blocking, "SMALL_BLOCK_ROWS", 20)
    df = table(spark, 70, 60)
    sampler = SMOTEENC(label_col="y", search=search).fit(df.toPandas())
    expected = bag(collected(sampler.resample(df.toArrow())))
    assert bag(sampler.resample(df).collect()) == expected
    assert sampler.summary_.plan == search
    assert (sampler.model_.search.own[0].blocks.count > 1) == (search == "partitioned")


def test_resample_does_not_undo_a_fit_that_ended_meanwhile(spark, monkeypatch):
    first, second = table(spark, 30, 10), table(spark, 40, 10)
    sampler, with_real_rows = SMOTEENC(label_col="y").fit(first), SparkEngine.with_real_rows
    monkeypatch.setattr(SparkEngine, "with_real_rows", lambda *given: sampler.fit(second) and with_real_rows(*given))
    assert sampler.resample(first).count() == 60
    assert sampler.class_counts_ == {False: 40, True: 10}
