"""New rows that could be real, and that keep each level's share."""

from collections import Counter
from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from pyspark.ml.feature import OneHotEncoder, VectorAssembler

from smote_enc_spark import (
    SMOTE,
    SMOTEENC,
    SMOTENC,
    InvalidInputError,
    InvalidParameterError,
    RandomUnderSampler,
    ResampleWarning,
)
from smote_enc_spark.method import observed
from tests.support.faults import raises_with
from tests.support.tables import bag, collected, frame, new_rows

TRACED = {"label_col": "y", "id_cols": ["id"], "lineage": True}
ROWS, RARE = 400, 40
RULES = ["end >= start", "abs(total - price * quantity) < 0.005"]


def table(**columns):
    """400 rows of which 40 are rare, with three columns of noise and the given ones."""
    noise = dict(zip("uvw", np.random.default_rng(0).normal(size=(3, ROWS)), strict=True))
    columns = {"id": np.arange(ROWS), **noise, **columns, "y": np.arange(ROWS) < RARE}
    return pa.table({name: np.asarray(values).tolist() for name, values in columns.items()})


def on_spark(spark, rows):
    return frame(spark, list(map(tuple, collected(rows))), rows.column_names)


@pytest.fixture(scope="module")
def awkward():
    rng = np.random.default_rng(1)
    kind, month, town, school = (rng.integers(size, size=ROWS) for size in (4, 12, 12, 9))
    unknown, owes = rng.random(ROWS) < 0.4, rng.random(ROWS) < 0.3
    score = rng.integers(300, 701, ROWS)
    return table(
        **{f"is{i}": kind == i for i in range(4)},
        **{f"month{i}": (month == i) * 1.0 for i in range(12)},
        town=[f"town {i}" for i in town],
        country=[f"country {i % 4}" for i in town],
        patient_id=rng.integers(8, size=ROWS) * 11,
        status=rng.choice([200, 301, 404, 500], ROWS),
        ZipCode=rng.integers(10_000, 99_999, ROWS),
        CustomerID=rng.integers(10**6, size=ROWS),
        store_id=np.where(unknown, None, rng.integers(10**4, size=ROWS) * 1.0),
        period=rng.integers(2005, 2025, ROWS) * 100 + month + 1,
        coded=np.where(unknown, rng.choice([-1, -5], ROWS), score),
        score=np.where(unknown, None, score),
        unknown=unknown * 1,
        debt=owes * rng.integers(500, 9000, ROWS) * 1.0,
        owes=owes,
        cents=rng.integers(10**6, size=ROWS) / 100,
        fee=[Decimal(int(cents)) / 100 for cents in rng.integers(10**6, size=ROWS)],
        count=rng.integers(10**4, size=ROWS) * 1.0,
        education=[f"school {i}" for i in school],
        years=school + 5,
    )


@pytest.fixture(
    scope="module",
    params=[SMOTEENC(**TRACED), SMOTENC(**TRACED, gap="feature"), SMOTEENC(**TRACED, variant="deterministic")],
    ids=["defaults", "smote-nc", "deterministic"],
)
def made(request, awkward):
    """The rare class's real rows, and the new ones."""
    rows = request.param.fit_resample(awkward).to_pandas().query("y")
    assert rows._synthetic.sum() == 320
    return rows[~rows._synthetic], rows[rows._synthetic]


def combinations(rows, *columns):
    return set(rows[list(columns)].itertuples(index=False))


def test_exactly_one_dummy_is_set(made):
    for dummies in made[1].filter(regex=r"^is\d"), made[1].filter(regex=r"^month\d"):
        assert set(dummies.sum(axis=1)) == set(dummies.max(axis=1)) == {1}


def test_levels_and_codes_are_the_bases(made):
    real, new = made
    columns = ["town", "country", "patient_id", "ZipCode", "CustomerID", "education", "years", "unknown", "owes"]
    assert new[columns].to_numpy().tolist() == real.set_index("id").loc[new._base, columns].to_numpy().tolist()


def test_an_id_that_became_a_double_is_the_bases(made):
    real, new = made
    np.testing.assert_array_equal(new.store_id, real.set_index("id").store_id[new._base])


def test_codes_that_pass_for_numbers_get_values_that_exist(made):
    real, new = made
    assert all(combinations(new, name) <= combinations(real, name) for name in ("status", "period"))


def test_sentinels_and_nulls_agree_with_their_flags(made):
    new = made[1]
    assert new.coded.isin([-1, -5]).equals(new.unknown == 1)
    assert new.coded[new.unknown == 0].between(300, 700).all()
    assert new.score.isna().equals(new.unknown == 1)
    assert (new.debt >= 500).equals(new.owes)
    assert (new.debt == 0).equals(~new.owes)


@pytest.mark.parametrize(("name", "decimals"), [("cents", 2), ("fee", 2), ("count", 0)])
def test_numbers_are_new_but_keep_their_decimals(made, name, decimals):
    real, new = made
    assert all(value == round(value, decimals) for value in new[name])
    assert new[name].isin(real[name]).mean() < 0.1


def test_each_level_keeps_its_share_and_the_summary_names_the_doubtful_code(awkward):
    sampler = SMOTEENC(**TRACED)
    rows = [row for row in collected(sampler.fit_resample(awkward)) if row.y]
    real, new = (Counter(row.town for row in rows if row._synthetic == is_new) for is_new in (False, True))
    assert new == {town: 8 * count for town, count in real.items()}
    assert 0.45 < max(row._gap or 0 for row in rows) < 0.5
    (note,) = sampler.summary_.notes
    assert "may be codes: 'status'. List a code in categorical_features" in note


def test_a_determined_number_follows_its_level_to_the_nearer_parent(awkward):
    sampler = SMOTEENC(**TRACED, nominal_rule="parent")
    new = new_rows(sampler, awkward.select(["id", "u", "v", "w", "education", "years", "y"]))
    assert all(row.education == f"school {row.years - 5}" for row in new)
    assert "nominal_rule='parent'" in str(sampler.summary_)


@pytest.mark.slow
def test_a_sample_of_the_class_gives_the_same_rows_under_both_plans_and_engines(spark, awkward, monkeypatch):
    monkeypatch.setattr(observed, "LEAST_SAMPLED_ROWS", 20)
    monkeypatch.setattr(observed, "MOST_SAMPLED_ROWS", 20)
    rows = awkward.select(["id", "coded", "status", "period", "cents", "education", "years", "y"])
    df = on_spark(spark, rows)
    samplers = SMOTEENC(**TRACED), SMOTEENC(**TRACED, search="partitioned")
    assert bag(new_rows(samplers[0], df)) == bag(new_rows(samplers[1], df.repartition(3)))
    assert bag(new_rows(samplers[0], df)) == bag(new_rows(samplers[0], rows))
    assert 10 < len(samplers[1].model_.observed[1]["f3"].values) < 30


@pytest.mark.ml
def test_the_elements_of_a_vector_follow_the_same_rules(spark, awkward):
    df = on_spark(spark, awkward).selectExpr("id", "y", "u", "cents", "status", "patient_id div 11 as kind")
    df = OneHotEncoder(inputCol="kind", outputCol="hot", dropLast=False).fit(df).transform(df)
    df = VectorAssembler(inputCols=["u", "cents", "status", "hot"], outputCol="features").transform(df)
    new = new_rows(SMOTEENC(**TRACED, feature_cols=["features"], constraints="u < 99"), df)
    for _, cents, status, *hot in (row.features.toArray().tolist() for row in new):
        assert (cents, status in (200, 301, 404, 500), sorted(hot)) == (round(cents, 2), True, [0] * 7 + [1])
    assert len(new) == 320


def test_a_table_of_levels_alone_gets_copies_and_is_told_so(awkward):
    sampler = SMOTEENC(**TRACED, feature_cols=["town", "education"])
    new = new_rows(sampler, awkward)
    assert {tuple(row)[1:-4] for row in new} == {tuple(row)[1:] for row in collected(awkward) if row.y}
    assert "nominal_rule='vote'" in sampler.summary_.notes[0]


def test_numbers_of_few_values_are_told_to_give_copies(awkward):
    sampler = SMOTEENC(**TRACED, feature_cols=["town", "month0", "years"])
    with pytest.warns(ResampleWarning, match="--report"):
        sampler.fit(awkward)


@pytest.mark.parametrize("sampler", [SMOTEENC, RandomUnderSampler])
def test_a_ratio_that_the_table_already_meets_gets_a_note(awkward, sampler):
    (note,) = sampler(**TRACED, sampling_strategy=0.1).fit(awkward).summary_.notes
    assert "sampling_strategy=0.1 changes no class" in note
    assert "0.111 of the largest's rows" in note


@pytest.fixture(scope="module")
def orders(spark):
    rng = np.random.default_rng(2)
    start, price, quantity = rng.integers(1000, size=ROWS), rng.integers(100, 9999, ROWS), rng.integers(1, 9, ROWS)
    rows = table(
        start=start,
        end=np.where(rng.random(ROWS) < 0.3, None, start + rng.integers(30, size=ROWS)),
        price=price / 100,
        quantity=quantity,
        total=price * quantity / 100,
        day=[date(2020, 1, 1) + timedelta(int(days)) for days in start],
    )
    return on_spark(spark, rows)


@pytest.mark.parametrize(
    "options",
    [
        {},
        pytest.param({"search": "partitioned", "nominal_rule": "vote", "rounding": "type"}, marks=pytest.mark.slow),
    ],
)
def test_just_the_rows_that_break_a_constraint_become_their_bases(orders, options):
    real = {row.id: row for row in orders.collect()}
    free = new_rows(SMOTEENC(**TRACED, **options), orders)
    result = SMOTEENC(**TRACED, **options, constraints=["end >= start", "price < 100 + year(day)"]).fit_resample(orders)
    broken = [row for row in free if row.end is not None and row.end < row.start]
    copies = [(None, *real[row._base][1:], True, 0.0, row._base, row._neighbor) for row in broken]
    assert broken
    assert bag(map(tuple, result.where("_synthetic").collect())) == bag(
        [*(tuple(row) for row in free if row not in broken), *copies]
    )
    assert result.schema.fields[:-4] == orders.schema.fields


@pytest.mark.parametrize("options", [{}, pytest.param({"cleaning": "tomek"}, marks=pytest.mark.slow)])
def test_no_row_breaks_any_of_several_constraints(orders, options):
    sampler = SMOTE(label_col="y", constraints=RULES, **options)
    result = sampler.fit_resample(orders.drop("id", "day"))
    sampler.verify_counts(result)
    assert result.where(" or ".join(f"not ({rule})" for rule in RULES)).count() == 0
    sampler.unpersist()


def test_a_constraint_that_fails_on_a_real_row_is_refused(orders):
    with raises_with(InvalidParameterError, "try_divide"):
        SMOTEENC(**TRACED, constraints="to_number(string(price), '9') > 0").fit(orders)


@pytest.mark.parametrize(
    ("constraint", "expected_class", "values"),
    [
        ("not y or quantity > 99", InvalidInputError, ["quantity > 99", 40]),
        ("ned >= start", InvalidParameterError, ["`ned`"]),
        ("ID > 0", InvalidParameterError, ["'id'", "passthrough_cols"]),
        *(
            (text, InvalidParameterError, [repr(text)])
            for text in ("c1 > 0", "end >=", "price", "max(price) > 0", "true) or (true", "rand () < 2")
        ),
    ],
)
def test_a_constraint_that_cannot_hold_is_refused(orders, constraint, expected_class, values):
    with raises_with(expected_class, *values):
        SMOTEENC(**TRACED, constraints=["y", constraint]).fit(orders)
