"""max_ratio, weight_col, only_new and corrected probabilities."""

from collections import Counter, defaultdict

import numpy as np
import pyarrow as pa
import pytest
from sklearn.linear_model import LogisticRegression

from smote_enc_spark import (
    SMOTEENC,
    InvalidInputError,
    InvalidParameterError,
    NotFittedError,
    RandomOverSampler,
    RandomUnderSampler,
)
from tests.support.faults import raises_with
from tests.support.tables import arrow_table, bag, cloud_table, clouds, collected, frame

TRACED = {"label_col": "y", "id_cols": ["id"], "lineage": True}
COUNTS = {0: 200, 1: 60, 2: 20}
SLOW = pytest.mark.slow


@pytest.fixture(scope="module", params=["arrow", pytest.param("spark", marks=SLOW)])
def table(request):
    points, labels = clouds(list(COUNTS.values()), width=2)
    rows = [
        (i, *point, 1 + i % 7, y) for i, (point, y) in enumerate(zip(points.tolist(), labels.tolist(), strict=True))
    ]
    rows, schema = [*rows, (-1, 0.0, 0.0, 9, None)], "id long, u double, v double, w int, y int"
    if request.param == "spark":
        return frame(request.getfixturevalue("spark"), rows, schema).withMetadata("w", {"comment": "kept"})
    plain = arrow_table(rows, schema)
    return plain.set_column(3, plain.field("w").with_metadata({"comment": "kept"}), plain["w"])


def totals(rows, weight):
    found = defaultdict(float)
    for row in rows:
        found[row.y] += row[weight]
    return dict(found)


def test_max_ratio_cuts_after_raising_and_leaves_the_new_rows_as_they_were(table):
    options = {**TRACED, "sampling_strategy": "300%"}
    uncut, sampler = SMOTEENC(**options), SMOTEENC(**options, max_ratio=1.5)
    rows, whole = collected(sampler.fit_resample(table)), collected(uncut.fit_resample(table))
    assert Counter((row.y, row._synthetic) for row in rows) == {
        **{(0, False): 120, (1, False): 60, (2, False): 20, (None, False): 1},
        **{(1, True): 60, (2, True): 60},
    }
    assert bag(rows) < bag(whole)
    assert ["larger than the largest" in str(one.summary_) for one in (uncut, sampler)] == [True, False]
    assert sampler.median_std_ == uncut.median_std_
    shuffled = table[::-1] if isinstance(table, pa.Table) else table.repartition(3)
    assert bag(collected(sampler.fit_resample(shuffled))) == bag(rows)


@pytest.mark.parametrize("weight", ["w", "added"])
@pytest.mark.parametrize(
    ("method", "options"),
    [
        (SMOTEENC, {"sampling_strategy": "150%", "max_ratio": 2}),
        (SMOTEENC, {"sampling_strategy": "300%", "max_ratio": 1, "cleaning": "enn"}),
        (SMOTEENC, {"variant": "adasyn", "search": "partitioned"}),
        (RandomOverSampler, {}),
        (RandomUnderSampler, {}),
    ],
)
def test_weights_give_each_class_its_original_total(table, method, options, weight):
    sampler = method(**TRACED, **options, weight_col=weight)
    result = sampler.fit_resample(table)
    rows, real = collected(result), {row.id: row.asDict() | {"added": 1} for row in collected(table)}
    assert Counter(row.y for row in rows) == {None: 1} | {item.label: item.after for item in sampler.summary_.classes}
    assert totals(rows, weight) == pytest.approx(totals(collected(table), "w") if weight == "w" else COUNTS | {None: 1})
    factors = {(row.y, round(row[weight] / real[row._base if row._synthetic else row.id][weight], 9)) for row in rows}
    assert len(factors) == 4
    assert {type(row[weight]) for row in rows} == {float}
    assert "kept" in str((result.field("w") if isinstance(result, pa.Table) else result.schema["w"]).metadata)
    sampler.unpersist()


@pytest.mark.parametrize("method", [SMOTEENC, RandomOverSampler])
def test_only_new_gives_just_the_new_rows_of_the_whole_result(table, method):
    whole, sampler = method(**TRACED, weight_col="w"), method(**TRACED, weight_col="w", only_new=True)
    expected, result = whole.fit_resample(table), sampler.fit_resample(table)
    assert result.schema == expected.schema
    assert bag(collected(result)) == bag(row for row in collected(expected) if row._synthetic)
    sampler.verify_counts(result)
    assert collected(method(**TRACED, only_new=True, sampling_strategy=0.1).fit_resample(table)) == []


@pytest.mark.parametrize(
    ("weight", "expected_class", "values"),
    [
        ("W", InvalidParameterError, ["'W'", "'w'"]),
        ("id", InvalidParameterError, ["id_cols", "weight_col"]),
        ("zero", InvalidInputError, ["'zero'", 0]),
        ("s", InvalidParameterError, ["'s'", "string"]),
    ],
)
def test_an_unusable_weight_column_is_refused(weight, expected_class, values):
    df = cloud_table(*clouds([20, 10])).to_pandas().assign(w=1, zero=0, s="a")
    with raises_with(expected_class, *values):
        RandomOverSampler(**TRACED, weight_col=weight).fit_resample(df)


def test_a_constraint_on_the_weights_is_refused(spark):
    df = spark.range(30).selectExpr("id", "id / 2 as x", "1 as w", "id < 9 as y")
    with raises_with(InvalidParameterError, "'w >= 1'"):
        SMOTEENC(**TRACED, weight_col="w", constraints="w >= 1").fit(df)


def test_corrected_probabilities_average_to_the_real_rates():
    points, labels = clouds([1700, 200, 100], apart=0.5)
    sampler = SMOTEENC(label_col="y", id_cols=["id"], sampling_strategy="300%", max_ratio=1)
    rows = sampler.fit_resample(cloud_table(points, labels)).to_pandas()
    chances = LogisticRegression().fit(rows.filter(like="x").to_numpy(), rows["y"]).predict_proba(points)
    assert chances.mean(axis=0)[2] > 0.15
    assert sampler.correct_probabilities(chances).mean(axis=0) == pytest.approx([0.85, 0.1, 0.05], rel=0.15)
    with raises_with(InvalidParameterError, 3):
        sampler.correct_probabilities(chances[:, 1])


def test_a_correction_needs_the_counts_and_changes_nothing_under_weights(table):
    chances = np.array([[0.5, 0.3, 0.2]])
    assert RandomOverSampler(**TRACED, weight_col="w").fit(table).correct_probabilities(chances) == pytest.approx(
        chances
    )
    with pytest.raises(NotFittedError):
        SMOTEENC(**TRACED).correct_probabilities(chances)
    with raises_with(NotFittedError, "resample"):
        SMOTEENC(**TRACED, cleaning="enn").fit(table).correct_probabilities(chances)
