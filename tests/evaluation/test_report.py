"""The report on a resampling, against figures taken from the lineage that it does not use."""

import base64
import re
from collections import Counter
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from pyspark.ml.feature import VectorAssembler

from examples.iris import restore_virginica
from smote_enc_spark import SMOTEENC, SMOTENC, NotFittedError, RandomOverSampler, RandomUnderSampler
from smote_enc_spark.evaluation.report import describe
from smote_enc_spark.reports import embedding, profile
from tests.support.tables import collected

SCRIPT = "<script>alert(1)</script>"
WIDE = r"$\wide$ <b>"


@pytest.fixture(autouse=True)
def few_points(monkeypatch):
    monkeypatch.setattr(embedding, "POINTS", 30)


@pytest.fixture(scope="module", params=["arrow", pytest.param("spark", marks=pytest.mark.slow)])
def for_engine(request):
    return lambda df: df if request.param == "spark" else df.toArrow()


@pytest.fixture(scope="module")
def table(on_spark, for_engine):
    return for_engine(on_spark)


@pytest.fixture(scope="module")
def on_spark(spark):
    """`WIDE` picks the neighbours unless it is scaled, and then the rare level loses every vote."""
    rng = np.random.default_rng(0)
    rows = [
        (
            float(1000 * i),
            rng.normal() if i % 7 else None,
            SCRIPT if i % 10 == 0 else "usual",
            [True, False, None][i // 12 % 3],
        )
        for i in range(400)
    ]
    schema = f"`{WIDE}` double, `a.b` double, kind string, flag boolean, y int"
    return spark.createDataFrame([(*row, int(i < 100)) for i, row in enumerate(rows)], schema).coalesce(1)


@pytest.fixture(scope="module")
def unscaled(spark, on_spark, for_engine):
    sampler = SMOTEENC.published(label_col="y", lineage=True)
    rows = collected(sampler.fit_resample(on_spark.toArrow()))
    return sampler, for_engine(spark.createDataFrame([row[:-2] for row in rows], on_spark.schema)), rows


def test_shares_and_chi_are_exact_and_a_lost_level_makes_the_headline(table, unscaled):
    sampler, balanced, rows = unscaled
    report = describe(sampler, table, balanced)
    (change,) = report.changes
    new = [row for row in rows if row._synthetic]

    flags = change.levels[change.levels["column"] == "flag"].set_index("level")
    for level, count in Counter(row.flag for row in new).items():
        shown = flags.loc["(missing)" if level is None else str(level)]
        assert shown["new"] == pytest.approx(count / 200)
        assert shown["chi"] == pytest.approx(sampler.encodings_[1]["flag"][level] / sampler.median_std_[1])
    values, counts = change.values(0)["new"]
    assert sorted(values.repeat(counts.astype(int))) == sorted(row[WIDE] for row in new)
    assert change.copy_share == 0
    assert change.distance_shares[WIDE] > 0.99

    html = report.to_html()
    assert "kind = &lt;script&gt;alert(1)&lt;/script&gt; is 10.0% of the real rows, but 0.0% of the new rows" in html
    assert not re.search("<script|<b>|https?:", html + report._repr_html_())
    drawings = [ElementTree.fromstring(base64.b64decode(svg)) for svg in re.findall('base64,([^"]+)', html)]
    assert any(WIDE in drawing.itertext() for drawing in drawings)


@pytest.mark.parametrize("options", [{"only_new": True}, {"max_ratio": 1, "sampling_strategy": "100%"}])
def test_what_no_real_row_has_and_the_rates_within_levels_are_counted(spark, for_engine, options):
    df = spark.range(400).selectExpr(
        "id", "id % 50 * 1.5 as x", "id * 3 as n", "string(id % 9) as a", "string(id % 9 % 4) as b", "id < 70 as y"
    )
    sampler = SMOTEENC(label_col="y", id_cols=["id"], nominal_rule="crossover", **options)
    result = sampler.fit_resample(for_engine(df))
    report = describe(sampler, for_engine(df), result)
    change, real, made = report.changes[0], df.toPandas(), pd.DataFrame(collected(result), columns=df.columns)
    new, rare = made[made.id.isna()], real[real.y]
    after = pd.concat([real, made]) if sampler.only_new else made
    assert change.new_combinations == (~(new.a + new.b).isin(rare.a + rare.b)).sum() > 0
    assert change.unseen_values == {"x": 0, "n": (~new.n.isin(rare.n)).sum()}
    rates = change.levels[change.levels["column"] == "a"].set_index("level")
    assert rates["rate_before"].to_dict() == pytest.approx(real.groupby("a").y.mean().to_dict())
    assert rates["rate_after"].to_dict() == pytest.approx(after.groupby("a").y.mean().to_dict())
    html = report.to_html()
    assert html.index("combine levels as no real row") < html.index("--nominal-rule crossover") < html.index("<h2>")


def test_a_sample_is_bounded_and_still_tells_new_rows_from_real_ones(table, unscaled, monkeypatch):
    monkeypatch.setattr(profile, "MAX_SAMPLE_ROWS", 60)
    sampler, balanced, rows = unscaled
    (change,) = describe(sampler, table, balanced).changes
    sides = change.values(0)
    assert 20 < len(sides["new"][0]) < 70
    assert set(sides["new"][0]) < {row[WIDE] for row in rows if row._synthetic}
    assert set(sides["real"][0]) < {row[WIDE] for row in rows if not row._synthetic}


@pytest.mark.slow
def test_scaled_numbers_share_the_distance_evenly_also_inside_a_vector(on_spark):
    plain = on_spark.toDF("wide", "small", "kind", "flag", "y").dropna(subset="small")
    vectors = VectorAssembler(inputCols=["wide", "small"], outputCol="v").transform(plain).select("v", "kind", "y")
    sampler = SMOTENC(label_col="y")
    shares = describe(sampler, vectors, sampler.fit_resample(vectors)).changes[0].distance_shares
    rare = 8 / 85
    assert shares["v[0]"] == pytest.approx(shares["v[1]"])
    assert shares["kind"] / shares["v[0]"] == pytest.approx(rare * (1 - rare) * 85 / 84)


def test_random_oversampling_makes_only_copies_also_where_some_real_rows_have_no_id(on_spark, for_engine):
    keyed = for_engine(on_spark.withColumn("id", on_spark["`a.b`"]))
    sampler = RandomOverSampler(label_col="y", id_cols=["id"])
    report = describe(sampler, keyed, sampler.fit_resample(keyed))
    (change,) = report.changes
    assert change.levels["new"].tolist() == pytest.approx(change.levels["real"].tolist())
    assert [rows.sum() for _, rows in change.values(0).values()] == [100, 200]
    assert "<strong>100.0%</strong> of the new rows equal a real row" in report.to_html()


def test_undersampling_compares_the_rows_that_remain(table):
    sampler = RandomUnderSampler(label_col="y")
    report = describe(sampler, table, sampler.fit_resample(table))
    (change,) = report.changes
    assert change.levels.groupby("column")["new"].sum().tolist() == pytest.approx([1, 1])
    assert change.values(0)["resulting"][1].sum() == 100
    assert "of resulting" in report.to_html()


def test_a_balanced_table_gets_a_short_report(table):
    sampler = SMOTEENC(label_col="y", sampling_strategy={1: 100})
    assert "No rows were added" in describe(sampler, table, sampler.fit_resample(table)).to_html()


def test_a_sampler_that_has_not_run_is_refused(table):
    with pytest.raises(NotFittedError):
        describe(SMOTEENC(label_col="y"), table, table)


@pytest.mark.slow
def test_the_iris_example_restores_virginica(spark, tmp_path):
    sampler = restore_virginica(spark, str(tmp_path / "iris.png"))
    assert {item.label: item.added for item in sampler.summary_.classes if item.after == 50} == {
        "setosa": 0,
        "versicolor": 0,
        "virginica": 45,
    }
    assert (tmp_path / "iris.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_on_adult_without_scaling_the_loss_of_women_comes_first(shared):
    adult = pd.read_csv(shared / "data" / "adult.csv.gz", header=None, skipinitialspace=True).add_prefix("c")
    sampler = SMOTEENC.published(label_col="c14")
    (change,) = describe(sampler, adult, sampler.fit_resample(adult)).changes
    women = change.losses.head(3).set_index("level").loc["Female"]
    assert women["real"] == pytest.approx(0.15, abs=0.001)
    assert women["new"] < 0.05
    assert next(iter(change.distance_shares)) == "c2"
