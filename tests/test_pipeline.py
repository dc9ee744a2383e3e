"""SMOTE-ENC against its paper, and against the cases that break other SMOTE tools."""

import doctest
import statistics
from collections import Counter
from datetime import date

import numpy as np
import pyarrow as pa
import pytest
from chispa import assert_df_equality
from sklearn.datasets import load_iris

from smote_enc_spark import SMOTEENC, SMOTENC, samplers
from smote_enc_spark.engines.spark.table import prefix_sums
from smote_enc_spark.engines.spark.table.columns import by_position
from smote_enc_spark.engines.spark.table.labels import LabelledTable
from tests.support.brute_force import nearest
from tests.support.tables import (
    arrow_table,
    bag,
    cloud_frame,
    cloud_table,
    clouds,
    collected,
    new_rows,
    partners,
    uses,
)

TRACED = {"label_col": "y", "id_cols": ["id"], "lineage": True}
TABLE_1 = [
    (100, 20, 85, "a", "min"),
    (200, 65, 54, "b", "min"),
    (166, 24, 38, "a", "maj"),
    (344, 67, 89, "b", "maj"),
    (200, 30, 75, "b", "maj"),
]


def numbered(rows, schema):
    return arrow_table([(i, *row) for i, row in enumerate(rows)], f"id long, {schema}")


@pytest.mark.parametrize(("method", "distance"), [(SMOTEENC, 114.72), (SMOTENC, 118.315)])
def test_the_worked_example_of_the_paper(spark, method, distance):
    df = spark.createDataFrame(TABLE_1, "C1 int, C2 int, C3 int, N string, Target string")
    sampler = method.published(label_col="Target").fit(df)
    assert sampler.median_std_["min"] == pytest.approx(31.82, abs=0.005)
    if method is SMOTEENC:
        assert sampler.encodings_ == {"min": {"N": pytest.approx({"a": 7.95, "b": -5.30}, abs=0.005)}}
    model, space = sampler.model_, sampler.model_.spaces[1].own
    table = LabelledTable(by_position(df), df.schema.fields, model.roles, model.classes, seed=0)
    rows = table.for_search(table.keyed(table.rows([1]))).collect()
    points = space.encode(pa.Table.from_pylist([row.asDict() for row in rows]))
    assert space.metric.distance(points[:1], points[1:]) ** 0.5 == pytest.approx([distance], abs=0.005)


@pytest.mark.parametrize(
    ("options", "virginica"), [({"gap": "row"}, 50), ({"gap": "feature"}, 50), ({"sampling_strategy": "200%"}, 15)]
)
def test_the_iris_exercise(options, virginica):
    points, labels = load_iris(return_X_y=True)
    rows = collected(SMOTEENC.published(**TRACED, **options).fit_resample(cloud_table(points[:105], labels[:105])))
    assert Counter(row.y for row in rows) == {0: 50, 1: 50, 2: virginica}
    on_the_segment = []
    for row in (row for row in rows if row._synthetic):
        base, neighbor, new = points[row._base], points[row._neighbor], np.array(row[1:5])
        assert (np.minimum(base, neighbor) <= new).all()
        assert (new <= np.maximum(base, neighbor)).all()
        assert (row._gap is None) == (options.get("gap") == "feature")
        on_the_segment.append(np.linalg.matrix_rank([new - base, neighbor - base], tol=1e-9) == 1)
    assert set(on_the_segment) == {options.get("gap") != "feature"}


def test_the_docstring_example_runs(spark):
    assert doctest.testmod(samplers, extraglobs={"spark": spark}) == (0, 4)


@pytest.mark.parametrize("method", [SMOTEENC, SMOTENC])
def test_partners_and_votes_equal_brute_force_whatever_the_units(method):
    rng = np.random.default_rng(0)
    points, labels = clouds([300, 40])
    kinds = np.where(rng.random(340) < 0.3 + 0.3 * labels, "a", rng.choice(list("bcd"), 340))
    in_cents = points * [100, 1, 1]
    rows = [(*p, k, y) for p, k, y in zip(in_cents.tolist(), kinds.tolist(), labels.tolist(), strict=True)]
    df = numbered(rows, "cents double, u double, v double, kind string, y int")
    new = new_rows(method(**TRACED, nominal_rule="vote", sampling_strategy={1: 40 + 40 * 60}), df)

    own = kinds[300:]
    level = {SMOTEENC: lambda k: (own == k).sum() / ((kinds == k).sum() * 40 / 340) - 1, SMOTENC: ord}[method]
    space = np.column_stack([points[300:] / points[300:].std(axis=0, ddof=1), list(map(level, own))])
    expected = nearest(space, range(40), 5, nominal=int(method is SMOTENC), m=1.0)[0] + 300
    assert partners(new) == {300 + i: set(row) for i, row in enumerate(expected.tolist())}
    assert {(r._base, r.kind) for r in new} == {
        (300 + i, Counter(kinds[row]).most_common(1)[0][0]) for i, row in enumerate(expected)
    }


@pytest.mark.parametrize("engine", ["spark", "arrow"])
def test_moments_are_exact_at_any_offset_and_scale(spark, engine):
    rng = np.random.default_rng(0)
    columns = [
        1.7e15 + rng.integers(-29, 29, 60),
        rng.normal(size=60) * 1e-30,
        rng.lognormal(0, 9, 60),
        np.full(60, 0.1),
    ]
    columns += [np.r_[-1.7e308, 1.7e308, 5e-324, 0, rng.normal(size=56)], 2.0 ** rng.integers(-5, 5, 60) * (1 - 2**-53)]
    rows = [(*values, 1) for values in np.column_stack(columns).tolist()] + [(0.0,) * 6 + (0,)] * 70
    df = spark.createDataFrame(rows, [*"abcdef", "y"]).repartition(5)
    sampler = SMOTEENC(label_col="y").fit(df if engine == "spark" else df.toPandas())
    columns[4] = columns[4] / 2**600  # so that the oracle's variance is finite
    deviations = np.array([statistics.stdev(column.tolist()) for column in columns]) * [1, 1, 1, 1, 2.0**600, 1]
    m = np.median(deviations)
    assert sampler.median_std_[1] == pytest.approx(m, rel=1e-15)
    assert list(sampler.scales_[1].values()) == pytest.approx([m / d if d else 0 for d in deviations], rel=1e-14, abs=0)


def test_each_class_and_column_has_its_own_m_and_encoding():
    rows = [(x, 5.0, 7, "p", "q", "narrow") for x in (-1.0, 0.0, 1.0)] + [
        (x, 5.0, 7, "q", "q", "wide") for x in (-100.0, 0.0, 100.0)
    ]
    rows += [(0.0, float(i), i, "p", "pq"[i % 2], "big") for i in range(6)] + [(9e9, 9e9, 9, "p", "p", None)]
    df = arrow_table(rows, "x double, flat double, level int, u string, v string, y string")
    sampler = SMOTEENC(label_col="y").fit(df)
    assert sampler.median_std_ == {"narrow": 1, "wide": 100}
    assert sampler.encodings_["narrow"] == {"u": pytest.approx({"p": 1 / 3}), "v": pytest.approx({"q": 1 / 3})}
    assert sampler.encodings_["wide"] == {"u": pytest.approx({"q": 300}), "v": pytest.approx({"q": 100 / 3})}


def test_levels_count_when_most_columns_are_constant():
    rows = [(float(i), 0.0, 0.0, "ab"[i % 2], 1) for i in range(8)] + [(0.0, 1.0, 2.0, "a", 0)] * 200
    new = new_rows(
        SMOTEENC(**TRACED, k_neighbors=3), numbered(rows, "x double, p double, q double, kind string, y int")
    )
    assert {(row._base - row._neighbor) % 2 for row in new} == {0}


def test_ten_rows_share_thirty_five_and_keep_their_only_level():
    rows = [(i % 2, "c", date(2020, 1, 1 + i), float("nan") if i == 0 else 1.0, 1) for i in range(10)]
    df = numbered(rows + [(0, "d", None, 0.0, 0)] * 45, "bit int, kind string, day date, x double, y int")
    new = new_rows(SMOTEENC(**TRACED, k_neighbors=9), df)
    assert sorted(uses(new).values()) == [3] * 5 + [4] * 5
    assert {(row.kind, row.day.day - row._base, row.x == 1 or row._base) for row in new} == {
        ("c", 1, True),
        ("c", 1, 0),
    }
    assert {row.bit for row in new} == {0, 1}


def test_levels_of_equal_chi_keep_their_own_votes():
    rows = [(f"level {i % 40}", i < 2000) for i in range(6000)]
    sampler = SMOTEENC.published(label_col="y", lineage=True)
    result = collected(sampler.fit_resample(arrow_table(rows, "kind string, y boolean")))
    assert set(sampler.encodings_[True]["kind"].values()) == {0}
    assert sampler.median_std_ == {True: 1}
    assert len({row.kind for row in result if row._synthetic}) == 40
    assert Counter(row[:2] for row in result if not row._synthetic) == Counter(rows)
    assert len({row._gap for row in result if row._synthetic}) == 2000


def test_identical_rows_are_neighbours_but_never_their_own():
    df = numbered([(1.0, 1)] * 7 + [(0.0, 0)] * 700, "x double, y int")
    found = partners(new_rows(SMOTEENC(**TRACED), df))
    assert all(len(others) == 5 and base not in others for base, others in found.items())
    assert set().union(*found.values()) == set(range(7))


@pytest.mark.parametrize(
    ("kind", "rare", "common"),
    [("int", 0, 1), ("boolean", False, True), ("string", "it's", "a\\b"), ("float", 0.1, float("inf"))],
)
@pytest.mark.parametrize("engine", ["spark", "arrow"])
def test_four_rows_against_forty_with_the_label_first(spark, engine, kind, rare, common):
    make = spark.createDataFrame if engine == "spark" else arrow_table
    df = make([(rare, float(x)) for x in range(4)] + [(common, 9.0)] * 40, f"y {kind}, x double")
    sampler = SMOTEENC(label_col="y")
    rows = collected(sampler.fit_resample(df))
    assert Counter((row.y == common, row.x == 9) for row in rows) == {(True, True): 40, (False, False): 40}
    assert [item.k for item in sampler.summary_.classes if item.notes] == [3]


def test_the_parent_rule_makes_only_real_combinations():
    rows = [(f"u{i}", f"v{i}", i % 2 == 0, 1) for i in range(12)] + [("u0", "v1", True, 0)] * 200
    new = new_rows(SMOTEENC(**TRACED, nominal_rule="parent"), numbered(rows, "u string, v string, w boolean, y int"))
    assert all(row[1:5] == rows[row._base if row._gap < 0.5 else row._neighbor] for row in new)
    assert len({row.u for row in new}) == 12


@pytest.mark.slow
def test_duplicates_without_an_id_repeat_under_any_layout_and_vary_with_the_seed(spark, monkeypatch):
    rows = [(float(i % 5), ["a", None][i % 2], [None, "a"][i % 2], int(i < 50)) for i in range(230)]
    schema = "x double, u string, v string, y int"
    options = {"label_col": "y", "lineage": True, "k_neighbors": 8}
    first = bag(SMOTEENC(**options).fit_resample(spark.createDataFrame(rows, schema).coalesce(1)).collect())
    monkeypatch.setattr(prefix_sums, "ROWS_PER_BUCKET", 8)
    shuffled = spark.createDataFrame(rows[::-1], schema).repartition(4)
    assert bag(SMOTEENC(**options, search="partitioned").fit_resample(shuffled).collect()) == first
    assert bag(SMOTEENC(**options, random_state=1).fit_resample(shuffled).collect()) != first


def test_a_balanced_table_comes_back_as_it_is(spark):
    df = cloud_frame(spark, *clouds([5, 5]))
    assert_df_equality(SMOTEENC(label_col="y").fit_resample(df), df)
    traced = SMOTEENC(**TRACED).fit_resample(df)
    assert traced.columns == [*df.columns, "_synthetic", "_gap", "_base", "_neighbor"]
    again = SMOTEENC(**TRACED, sampling_strategy={1: 9}).fit_resample(traced)
    assert again.dtypes == traced.dtypes
    assert again.where("_synthetic and _base is not null").count() == 4
