"""`evaluate`, its folds and its command."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyspark.sql import functions as F

from smote_enc_spark import InvalidInputError, InvalidParameterError, OutputError, ResampleWarning
from smote_enc_spark.engines.arrow.pieces import Pieces
from smote_enc_spark.evaluation import evaluate
from smote_enc_spark.evaluation.arrow_folds import ArrowDataset
from smote_enc_spark.evaluation.design import Design
from smote_enc_spark.evaluation.methods import DEFAULT_METHODS
from smote_enc_spark.evaluation.spark_folds import SparkDataset
from smote_enc_spark.method.draws import key_limit
from smote_enc_spark.method.roles import Column
from tests.support.commands import get_error_message, printed
from tests.support.faults import raises_with
from tests.support.plain_values import roles_of
from tests.support.tables import cloud_frame, clouds, collected


@pytest.fixture(scope="module")
def table(spark):
    """A class is rare where the level is null or the number is missing. `id` gives the label away."""
    rng = np.random.default_rng(0)
    rows = []
    for i in range(300):
        level = None if i < 30 else "abc"[i % 3]
        number = [None, float("nan"), float("inf")][i % 3] if 30 <= i < 60 else rng.normal()
        rows.append((i, i // 2, level, number, rng.normal(), "rare" if i < 60 else "usual"))
    schema = "id int, customer int, `<script>` string, `a.b` double, noise double, y string"
    return spark.createDataFrame([*rows, (300, 150, "a", 0.0, 0.0, None)], schema).coalesce(1)


@pytest.fixture(params=["arrow", pytest.param("spark", marks=pytest.mark.slow)])
def dealt(request):
    """Gives a Spark table's rows with the part that each falls in, and the splits if it is cut in time."""

    def deal(df, label, group=None, time=None):
        kept = [name for name in df.columns if name not in (group, time)]
        if request.param == "spark":
            dataset = SparkDataset(df, kept, group, time)
        else:
            dataset = ArrowDataset.of(Pieces.of(df.toArrow()), kept, group, time)
        design = Design(roles_of([Column(name, "integer", "") for name in kept]), [], label, None)
        periods = time and dataset.periods(design, 0, key_limit(1), folds=5, seed=0)
        with dataset.in_time(design, periods, 400, 0) if time else dataset.stratified(design, 4, 400, 0) as parts:
            found = [parts.rows([part]).collect() for part in range(len(periods.splits) + 2 if time else 4)]
        rows = [pd.DataFrame(collected(one) if isinstance(one, pa.Table) else one, columns=kept) for one in found]
        return pd.concat([one.assign(part=part) for part, one in enumerate(rows)]), time and periods.splits

    return deal


def test_folds_are_stratified_whatever_the_order_and_shuffle_identical_rows(spark, dealt):
    df = spark.range(400).select((F.col("id") % 10).alias("x"), (F.col("id") >= 40).cast("int").alias("y"))
    rows = dealt(df, [0, 1])[0]
    assert sorted(rows.value_counts(["y", "part"])) == [10] * 4 + [90] * 4
    assert rows.value_counts().to_dict() == dealt(df.repartition(3), [0, 1])[0].value_counts().to_dict()
    assert rows[rows.y == 1].value_counts().nunique() > 2


def test_a_group_stays_in_one_fold_and_rows_without_one_are_spread(spark, dealt):
    df = spark.range(400).selectExpr("id", "if(id < 300, id % 60, null) as customer", "int(id >= 20) as y")
    rows = dealt(df, [0, 1], group="customer")[0]
    assert len(rows[rows.id < 300].eval("id = id % 60").value_counts(["id", "part"])) == 60
    assert rows[rows.y == 0].value_counts("part").tolist() == [5] * 4
    assert set(rows.part[rows.id >= 300]) == set(range(4))


def test_the_command_prints_and_saves_and_its_model_sees_levels_and_gaps(table, tmp_path):
    argv = ["--methods", "threshold,smote-enc", "--model", "logistic", "--folds", 3, "--group-col", "customer"]
    argv += ["--scores", tmp_path / "scores.csv", "--report", tmp_path / "new" / "report.html"]
    table.write.parquet(str(tmp_path / "in"))
    text = printed(["evaluate", "--input", tmp_path / "in", "--label-col", "y", "--id-cols", "id", *argv])

    scores = pd.read_csv(tmp_path / "scores.csv")
    assert list(scores) == [
        "method",
        "fold",
        "precision",
        "recall",
        "f_beta",
        "roc_auc",
        "average_precision",
        "brier",
        "threshold",
    ]
    assert list(scores["method"]) == ["none"] * 3 + ["threshold"] * 3 + ["smote-enc"] * 3
    assert scores["roc_auc"].min() == 1
    assert "Class 'rare' of 'y': 60 of 300 rows" in text
    assert "Verdict: Do not resample." in text
    html = (tmp_path / "new" / "report.html").read_text(encoding="utf-8")
    assert "<td>&lt;script&gt;</td>" in html
    assert "<script" not in html
    assert f"<dd>{tmp_path / 'in'}</dd>" in html
    assert html.index("Do not resample") < html.index("--group-col customer") < html.index("<h2>")
    assert f"in place of 0.5: {scores['threshold'][3]:.3f}, " in text
    assert "<td>id</td>" not in html
    assert "<td>customer</td>" not in html


def test_the_positive_class_of_a_double_label_can_be_named_as_text(table):
    df = table.where("y is not null").withColumn("y", (F.col("y") == "usual").cast("double"))
    result = evaluate(df, label_col="y", id_cols=["id"], positive_class="1", methods=[], model="logistic", folds=3)
    assert "Class 1.0 of 'y': 240 of 300 rows" in str(result)


def test_spark_pandas_and_features_with_labels_get_the_same_scores(table):
    options = {"methods": ["smote-enc"], "model": "logistic", "folds": 3, "id_cols": ["id"], "group_col": "customer"}
    df = table.where("not isnan(`a.b`)")  # pandas cannot tell NaN from null.
    rows = df.toPandas()
    expected = evaluate(df, label_col="y", **options).scores
    assert evaluate(rows[::-1], label_col="y", **options).scores.equals(expected)
    assert evaluate(rows.drop(columns="y"), y=rows["y"], **options).scores.equals(expected)
    with raises_with(InvalidParameterError, "engine='spark'"):
        evaluate(rows, label_col="y", engine="spark")


@pytest.mark.slow
def test_a_fold_that_is_too_large_for_this_process_is_trained_on_spark(table, monkeypatch):
    monkeypatch.setattr("smote_enc_spark.evaluation.spark_datasets.MAX_LOCAL_ROWS", 400)
    assert "(spark)" in evaluate(table, label_col="y", id_cols=["id"], methods=[], model="logistic", folds=3).setup


@pytest.mark.slow
def test_constraints_may_read_columns_that_are_no_features(table):
    options = {"methods": ["smote-enc"], "model": "logistic", "folds": 3, "group_col": "customer"}
    result = evaluate(table, label_col="y", feature_cols=["noise"], constraints="noise < 9 + id - customer", **options)
    assert list(result.importances.index) == ["noise"]


@pytest.mark.parametrize(
    ("time", "folds"),
    [
        ("id * 7 % 400", 5),
        ("1994 + id % 3", 2),
        ("date_add(date'1969-12-01', int(id % 7 * 9))", 5),
        ("timestamp_seconds(greatest(id % 9, 4))", 4),
        ("timestamp_ntz'2024-03-31 01:00:00' + make_dt_interval(0, 0, id * 7 % 400, 0.5)", 5),
    ],
)
def test_no_fold_in_time_trains_on_a_row_later_than_one_that_it_scores(spark, dealt, time, folds):
    df = spark.range(400).selectExpr("id", f"{time} as t", "id < 60 as y")

    rows, splits = dealt(df, [True, False], time="t")
    parts = rows.set_index("id")["part"].to_dict()
    rows = rows.merge(df.toPandas()[["id", "t"]])
    assert len(splits) == folds
    assert rows.groupby("part")["y"].sum().min() >= 3
    for split in splits:
        assert rows.t[rows.part.isin(split.train)].max() < rows.t[rows.part == split.test].min()
        assert rows.t[rows.part.isin(split.inner.train)].max() <= rows.t[rows.part == split.inner.test].min()
    assert dealt(df.repartition(3), [True, False], time="t")[0].set_index("id")["part"].to_dict() == parts


@pytest.mark.parametrize("engine", ["sklearn", pytest.param("spark", marks=pytest.mark.slow)])
def test_in_time_and_with_weights_every_models_probabilities_are_corrected(spark, engine):
    points, labels = clouds([1800, 200], width=1)
    df = cloud_frame(spark, points, labels).selectExpr("x0", "y", "id % 3 as year", "if(y = 0, 3, 1) as w")
    options = {"methods": ["class-weights", "smote-enc-crossover"], "model": "logistic", "engine": engine}
    result = evaluate(df, label_col="y", time_col="year", weight_col="w", **options)
    said, real = result.reliability_curves["class-weights"]
    assert (said.mean(), real.mean(), result.prevalence) == pytest.approx([200 / 5600] * 3, rel=0.15)
    assert "2 folds by 'year' (it has too few distinct values for more)" in result.setup
    assert "--passthrough-cols year" in result.flags["smote-enc-crossover"]
    assert "year" not in result.importances.index
    assert result.verdict.method is not None
    assert result.means["brier"].tolist() == pytest.approx([result.means.at["none", "brier"]] * 3, rel=0.05)
    assert result.means.at["class-weights", "recall"] > 0.5 > result.means.at["none", "recall"]


def test_a_winning_sampler_comes_with_its_flags(table):
    options = {"methods": ["smote-enc-crossover"], "model": "logistic", "folds": 3, "id_cols": ["id"]}
    result = evaluate(table, label_col="y", feature_cols=["a.b"], **options)
    wins = result.scores["method"] != "none"
    result = replace(result, scores=result.scores.assign(roc_auc=0.9, average_precision=0.25 + 0.5 * wins))
    flags = (
        "--label-col y --sampling-strategy 300% --feature-cols a.b --id-cols id --k-neighbors 15 --generator crossover"
    )
    assert result.verdict.flags == f"--method smote-enc {flags}"
    assert flags in str(result)
    assert flags in result.to_html()


def test_synthetic_rows_are_never_scored(table):
    with raises_with(InvalidInputError, "'_synthetic'"):
        evaluate(table.withColumn("_synthetic", F.col("id") == 7), label_col="y")


def test_evaluate_emits_each_distinct_warning_once():
    points, labels = clouds([60, 6])
    methods = ["smote", "smote-nc", "smote-enc"]
    with pytest.warns(ResampleWarning) as caught:  # Each training fold has 4 minority rows, so k is reduced.
        evaluate(points, y=labels, methods=methods, model="logistic", folds=3)
    resample_warnings = [item for item in caught if item.category is ResampleWarning]
    assert [item.filename for item in resample_warnings] == [__file__]


def test_repeated_ids_are_pointed_out(table):
    result = evaluate(table, label_col="y", id_cols=["customer"], methods=["none"], model="logistic", folds=3)
    assert "ids repeat in 'customer'" in result.setup
    assert "--group-col" in str(result)
    for name, do_repeat in ("customer", True), ("id", False):
        result = evaluate(table.toArrow(), label_col="y", id_cols=[name], methods=[], model="logistic", folds=3)
        assert ("ids repeat" in result.setup) == do_repeat


@pytest.mark.slow
@pytest.mark.parametrize(("engine", "model"), [("spark", "logistic"), ("spark", "forest"), ("sklearn", "boosting")])
def test_other_models_find_the_signal_among_three_classes(table, engine, model, monkeypatch):
    monkeypatch.setattr("smote_enc_spark.evaluation.spark_models.TREES", 10)
    three = table.drop("customer").withColumn("y", F.when(F.col("id") >= 200, "other").otherwise(F.col("y")))
    options = {"methods": ["class-weights"], "engine": engine, "model": model, "folds": 3, "n_jobs": 1}
    result = evaluate(three, label_col="y", id_cols=["id"], **options)
    assert result.means["roc_auc"].min() > 0.95
    assert result.means.at["class-weights", "recall"] > 0.9
    assert result.importances["none"].idxmin() == "noise"


@pytest.mark.slow
def test_on_pure_noise_no_method_gains(spark):
    rng = np.random.default_rng(0)
    rows = [(*rng.normal(size=3).tolist(), str(rng.integers(5)), i % 8 == 0) for i in range(2400)]
    df = spark.createDataFrame(rows, "a double, b double, c double, d string, y boolean")
    result = evaluate(df, label_col="y", folds=3, n_jobs=1)
    assert result.means["roc_auc"].to_dict() == pytest.approx(dict.fromkeys(DEFAULT_METHODS, 0.5), abs=0.06)
    assert (result.verdict.resample, result.verdict.method) == (False, None)


@pytest.mark.parametrize(
    ("options", "error_class", "values"),
    [
        ({"folds": 2}, InvalidParameterError, ["folds", 3]),
        ({"model": "forrest"}, InvalidParameterError, ["'forrest'", "'forest'"]),
        ({"beta": 0}, InvalidParameterError, ["beta", 0]),
        ({"group_col": "custmer"}, InvalidParameterError, ["group_col", "'customer'"]),
        ({"group_col": "y"}, InvalidParameterError, ["group_col", "label"]),
        ({"weight_col": "noise"}, InvalidInputError, ["'noise'"]),
        ({"time_col": "<script>"}, InvalidParameterError, ["time_col", "'<script>'", "string"]),
        ({"time_col": "a.b"}, InvalidInputError, ["time_col", 20]),
        ({"time_col": "id", "group_col": "customer"}, InvalidParameterError, ["group_col", "time_col"]),
        ({"time_col": "id", "id_cols": ["id"]}, InvalidParameterError, ["'rare'", "positive_class"]),
        ({"k_neighbours": 3}, InvalidParameterError, ["k_neighbors"]),
        (
            {"passthrough_cols": ["customer", "<script>", "a.b", "noise"], "id_cols": ["id"]},
            InvalidParameterError,
            ["'noise'", "passthrough"],
        ),
        ({"positive_class": "rar"}, InvalidParameterError, ["positive_class", "'rare'"]),
        ({"folds": 61}, InvalidParameterError, [61, "'rare'"]),
    ],
)
def test_bad_options_are_refused(table, options, error_class, values):
    for rows in (table.toArrow(), table):
        with raises_with(error_class, *values):
            evaluate(rows, label_col="y", **options)


@pytest.mark.parametrize(
    ("source", "target"),
    [("in.csv", "in.csv"), ("in.csv", "link.csv"), (".", "new.csv"), ("*.csv", "new.csv"), ("in.csv", "in.csv/x")],
)
@pytest.mark.usefixtures("spark")
def test_scores_never_land_on_the_input(tmp_path, source, target):
    (tmp_path / "in.csv").write_text("x,y\n1,a\n")
    (tmp_path / "link.csv").symlink_to(tmp_path / "in.csv")
    argv = ["evaluate", "--input", tmp_path / source, "--label-col", "y", "--scores", tmp_path / target]
    assert "--scores" in get_error_message(argv, OutputError)
    assert (tmp_path / "in.csv").read_text() == "x,y\n1,a\n"
