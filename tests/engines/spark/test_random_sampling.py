"""Random sampling on Spark gives exact shares, keeps real rows as they are, and notices when they change."""

from collections import Counter

import pytest

from smote_enc_spark import InputChangedError, RandomUnderSampler
from smote_enc_spark.engines.spark.errors import SPARK_ERRORS
from smote_enc_spark.engines.spark.input import mark_deterministic
from smote_enc_spark.engines.spark.table.columns import by_position
from smote_enc_spark.engines.spark.table.labels import LabelledTable
from smote_enc_spark.engines.spark.table.random_sampling import _allotted
from tests.support.faults import raises_with

pytestmark = pytest.mark.spark_itself


@pytest.mark.parametrize("amount", [31, 2**63 // 7 - 1, 2**62 + 1], ids=["small", "just fits 64 bits", "overflows"])
def test_shares_are_exact_whatever_their_products(spark, amount):
    df = spark.range(20).selectExpr("id as x", "id < 7 as y")
    classes = RandomUnderSampler(label_col="y").fit(df).model_.classes
    table = LabelledTable(by_position(df), df.schema.fields, classes.roles, classes, seed=0)
    shares = [row.share for row in _allotted(table, {1: amount}).orderBy("key").collect()]
    assert shares == [(rank + 1) * amount // 7 - rank * amount // 7 for rank in range(7)]


def test_rows_that_hash_alike_do_not_stand_in_for_each_other(spark):
    df = spark.range(0, 400, 1, 3).selectExpr("(id % 2 - 0.5D) * 0D as x", "id < 190 as y")
    real, kept = (
        Counter(map(repr, rows.collect())) for rows in (df, RandomUnderSampler(label_col="y").fit_resample(df))
    )
    assert len(real) == 4
    assert kept <= real
    assert kept.total() == 380


def test_a_change_after_the_call_fails_the_action(spark, tmp_path):
    switch = tmp_path / "switch"
    rows = spark.sparkContext.range(60, numSlices=1).map(lambda number: (number + 100 * switch.exists(), number < 10))
    df = mark_deterministic(spark.createDataFrame(rows, "x long, y boolean"))  # A change that pinning misses
    result = RandomUnderSampler(label_col="y").fit_resample(df)
    switch.touch()
    with raises_with(SPARK_ERRORS, InputChangedError.__name__):
        result.where("not y").count()
