"""The Resampler stage and its Pipeline."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pyspark import ml
from pyspark.ml.classification import LogisticRegression
from pyspark.ml.evaluation import BinaryClassificationEvaluator, Evaluator
from pyspark.ml.feature import RFormula, SQLTransformer, StringIndexer, VectorAssembler
from pyspark.ml.param.shared import HasInputCols, HasWeightCol
from pyspark.ml.tuning import CrossValidator, CrossValidatorModel, ParamGridBuilder, TrainValidationSplit

from smote_enc_spark import (
    SMOTEENC,
    InvalidInputError,
    InvalidParameterError,
    RandomOverSampler,
    RandomUnderSampler,
)
from smote_enc_spark.ml import Pipeline, Resampler
from tests.support.faults import raises_with

pytestmark = [pytest.mark.ml, pytest.mark.slow]

ROWS = [
    (x, y, "abc"[i % 3], i // 5 % 2, int(i % 5 == 0))
    for i, (x, y) in enumerate(np.random.default_rng(0).normal(size=(100, 2)).tolist())
]


@pytest.fixture(scope="module")
def table(spark):
    return spark.createDataFrame(ROWS, "x double, y double, kind string, fold int, label int").coalesce(1)


class Unchanged(ml.Model):
    def _transform(self, dataset):
        return dataset


class Blind(ml.Estimator):
    """Keeps the rows that it is fitted on, and declares no inputs."""

    def __init__(self):
        super().__init__()
        self.fits = []

    def _fit(self, dataset):
        self.fits.append(dataset.collect())
        return Unchanged()


class Spy(Blind, HasInputCols, HasWeightCol):
    def __init__(self, *columns, **params):
        super().__init__()
        self._set(inputCols=list(columns), **params)


class Examiner(Evaluator):
    """Keeps the rows that it is asked to score."""

    def __init__(self):
        super().__init__()
        self.rows = []

    def _evaluate(self, dataset):
        self.rows += dataset.collect()
        return 0.0


def smote(**parameters):
    return Resampler(SMOTEENC(label_col="label", **parameters))


def minority(rows):
    return sum(row.label for row in rows)


@pytest.mark.classic
def test_cross_validator_tunes_the_sampler_and_validates_on_real_rows_only(table):
    resampler, spy, examiner = smote(), Spy("x", "y"), Examiner()
    grid = [
        {resampler.k_neighbors: 1, resampler.sampling_strategy: "auto"},
        {resampler.k_neighbors: 5, resampler.sampling_strategy: "auto"},
        {resampler.k_neighbors: 5, resampler.sampling_strategy: 0.5},
    ]
    pipeline = Pipeline(stages=[resampler, spy])
    CrossValidator(estimator=pipeline, estimatorParamMaps=grid, evaluator=examiner, numFolds=2, foldCol="fold").fit(
        table
    )

    assert [minority(rows) for rows in spy.fits] == [40, 40, 20, 40, 40, 20, 80]
    assert set(spy.fits[0]) != set(spy.fits[1])
    assert sorted(map(tuple, examiner.rows)) == sorted(ROWS * 3)
    # The last fit is on the whole table, and the fold column has left no trace in it.
    alone = SMOTEENC(label_col="label", k_neighbors=1).fit_resample(table.select("x", "y", "label"))
    assert sorted(spy.fits[-1]) == sorted(alone.collect())


@pytest.mark.classic
@pytest.mark.parametrize(
    "validator", [lambda: CrossValidator(numFolds=2), TrainValidationSplit], ids=["folds", "split"]
)
def test_a_validators_random_column_is_no_feature_even_where_inputs_are_undeclared(table, validator):
    blind = Blind()
    pipeline = Pipeline(stages=[Resampler(RandomOverSampler(label_col="label")), blind])
    validator().setEstimator(pipeline).setEstimatorParamMaps([{}]).setEvaluator(Examiner()).setSeed(1).fit(table)
    assert {tuple(rows[0].asDict()) for rows in blind.fits} == {tuple(table.columns)}


@pytest.mark.parametrize(
    ("between", "seen"),
    [
        (lambda: SQLTransformer(statement="SELECT *, 2 * Y AS z FROM __THIS__"), {"x", "y", "z", "label"}),
        (lambda: RFormula(formula="label ~ . - fold"), {"x", "y", "kind", "fold", "features", "label"}),
        (lambda: RFormula(formula="label ~ x + kind"), {"x", "kind", "features", "label"}),
    ],
    ids=["sql", "open formula", "closed formula"],
)
def test_columns_that_a_statement_or_formula_reads_are_kept(table, between, seen):
    spy = Spy("x")
    Pipeline(stages=[Resampler(RandomOverSampler(label_col="label")), between(), spy]).fit(table)
    assert set(spy.fits[0][0].asDict()) == seen


@pytest.mark.parametrize(
    ("stage", "seen"),
    [
        (lambda: Spy("store id"), {"store id"}),
        (lambda: Spy("`store id`", "shop.id"), {"store id", "shop"}),
        (
            lambda: SQLTransformer(statement="SELECT *, abs(`store id`) + length('id') AS z FROM __THIS__ -- id"),
            {"store id", "z"},
        ),
        (lambda: SQLTransformer(statement="SELECT t.* FROM __THIS__ t WHERE t.ID >= 0"), {"id"}),
    ],
    ids=["spaces", "quoted and nested", "sql", "qualified"],
)
def test_a_column_is_not_read_because_its_name_is_part_of_another(table, stage, seen):
    df = table.selectExpr("x as `store id`", "fold as id", "y as abs", "struct(x as id) as shop", "label")
    spy = Spy("label")
    Pipeline(stages=[Resampler(RandomOverSampler(label_col="label")), stage(), spy]).fit(df)
    assert set(spy.fits[0][0].asDict()) == {*seen, "label"}


def test_a_column_that_only_a_constraint_reads_is_kept_but_is_no_feature(table):
    spy = Spy("x")
    Pipeline(stages=[smote(constraints=["x <= bound"]), spy]).fit(table.selectExpr("*", "x as bound"))
    (rows,) = spy.fits
    assert set(rows[0].asDict()) == {"x", "bound", "label"}
    assert {row.bound for row in rows} == {row[0] for row in ROWS}
    assert {(row.x <= row.bound, row.x < row.bound) for row in rows} == {(True, True), (True, False)}


def test_a_save_can_overwrite(spark, tmp_path):
    for k in (2, 3):
        Pipeline(stages=[smote(k_neighbors=k), LogisticRegression()]).write().overwrite().save(str(tmp_path / "whole"))
        smote(k_neighbors=k).write().overwrite().save(str(tmp_path / "stage"))
    for stage in (Pipeline.load(str(tmp_path / "whole")).getStages()[0], Resampler.load(str(tmp_path / "stage"))):
        assert stage.getSampler().k_neighbors == 3


def test_after_an_assembler_only_the_vector_is_resampled_and_weights_are_copied(table):
    spy = Spy("features", weightCol="y")
    indexer = StringIndexer(inputCol="kind", outputCol="index")
    assembler = VectorAssembler(inputCols=["x", "index"], outputCol="features")
    Pipeline(stages=[indexer, assembler, smote(), spy]).fit(table)

    (rows,) = spy.fits
    assert set(rows[0].asDict()) == {"features", "y", "label"}
    assert minority(rows) == 80
    assert {row.features[1] for row in rows} == {0, 1, 2}
    assert {row.y for row in rows} == {row[1] for row in ROWS}


@pytest.mark.classic
def test_resamplers_can_follow_one_another_and_leave_nothing_cached(spark, table):
    table = table.localCheckpoint()  # The Pipeline would checkpoint an RDD until it is garbage collected.
    cached_before = spark.sparkContext._jsc.getPersistentRDDs().size()
    spy = Spy("x")
    Pipeline(stages=[smote(sampling_strategy=0.5), Resampler(RandomUnderSampler(label_col="label")), spy]).fit(table)
    assert (minority(spy.fits[0]), len(spy.fits[0])) == (40, 80)
    assert spark.sparkContext._jsc.getPersistentRDDs().size() <= cached_before


def test_a_stock_pipeline_rejects_the_resampler(table):
    with pytest.raises(TypeError, match="Cannot recognize a pipeline stage"):
        ml.Pipeline(stages=[smote(), Spy("x")]).fit(table)


def test_mistakes_are_refused(table):
    with raises_with(InvalidParameterError, "fit_resample"):
        Pipeline(stages=[Spy("x"), smote()]).fit(table)
    with raises_with(InvalidParameterError, "SMOTEENC"):
        Resampler(SMOTEENC)
    with raises_with(InvalidParameterError, "Resampler(SMOTEENC"):
        Pipeline(stages=[SMOTEENC(label_col="label"), Spy("x")]).fit(table)
    with raises_with(InvalidParameterError, "'x'"):
        Pipeline(stages=[VectorAssembler(inputCols=["x"], outputCol="v"), smote(constraints="x < 9"), Spy("v")]).fit(
            table
        )
    with raises_with(InvalidParameterError, "only_new"):
        Pipeline(stages=[smote(only_new=True), Spy("x")]).fit(table)
    resampler = smote()
    with raises_with(InvalidParameterError, "k_neighbors"):
        Pipeline(stages=[resampler, Spy("x")]).fit(table, {resampler.k_neighbors: 0})


def test_a_saved_pipeline_loads_with_its_parameters_and_fits_alike(table, tmp_path):
    resampler = smote(k_neighbors=3, sampling_strategy={1: 50}, passthrough_cols=["kind"], constraints="x < 9")
    assembler = VectorAssembler(inputCols=["x", "y"], outputCol="features")
    pipeline = Pipeline(stages=[resampler, assembler, LogisticRegression(maxIter=2)])
    pipeline.save(str(tmp_path / "pipeline"))
    loaded = Pipeline.load(str(tmp_path / "pipeline"))

    assert (type(loaded), loaded.uid, loaded.getStages()[0].uid) == (Pipeline, pipeline.uid, resampler.uid)
    model, again = pipeline.fit(table), loaded.fit(table)
    assert type(model) is ml.PipelineModel
    assert [type(stage).__name__ for stage in model.stages] == [
        "VectorAssembler",
        "LogisticRegressionModel",
        "ElementwiseProduct",
        "Normalizer",
    ]
    assert again.stages[1].coefficients.toArray() == pytest.approx(model.stages[1].coefficients.toArray())


def test_saved_resampler_has_format_version_and_rejects_later_one(spark, tmp_path, monkeypatch):
    smote().save(str(tmp_path / "stage"))
    assert json.loads(next(tmp_path.glob("stage/metadata/part-*")).read_text())["formatVersion"] == 3
    monkeypatch.setattr("smote_enc_spark.ml.FORMAT_VERSION", 2)
    with raises_with(InvalidInputError, tmp_path / "stage", 3, 2):
        Resampler.load(str(tmp_path / "stage"))


def test_a_saved_cross_validator_keeps_its_grid(spark, tmp_path):
    resampler = smote()
    grid = ParamGridBuilder().addGrid(resampler.k_neighbors, [2, 9]).build()
    pipeline = Pipeline(stages=[resampler, LogisticRegression()])
    validator = CrossValidator(estimator=pipeline, estimatorParamMaps=grid, evaluator=BinaryClassificationEvaluator())
    validator.save(str(tmp_path / "validator"))

    loaded = CrossValidator.load(str(tmp_path / "validator"))
    tuned = [loaded.getEstimator().copy(params).getStages()[0] for params in loaded.getEstimatorParamMaps()]
    assert [stage.getSampler().k_neighbors for stage in tuned] == [2, 9]


SCORE_WITHOUT_THE_PACKAGE = """
import sys
sys.modules["smote_enc_spark"] = None  # any import of it now fails
from pyspark.ml import PipelineModel
from pyspark.sql import SparkSession
spark = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false").getOrCreate()
rows = spark.createDataFrame([[0.5] * 8], [f"x{i}" for i in range(8)])
print(PipelineModel.load(sys.argv[1]).transform(rows).first().real_probability[1])
"""


@pytest.mark.slow
@pytest.mark.classic
def test_the_docs_show_the_leak_and_their_model_scores_without_this_package(spark, tmp_path):
    page = (Path(__file__).parent.parent / "docs" / "pipelines.md").read_text(encoding="utf-8")
    names = {"spark": spark}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)

    assert names["leaky"].avgMetrics[0] > 0.8
    assert names["honest"].avgMetrics == pytest.approx([0.5] * 4, abs=0.1)

    assert list(names["scored"].groupBy().avg().first()) == pytest.approx([0.5, 0.1], abs=0.02)

    names["honest"].save(str(tmp_path / "validated"))
    best = CrossValidatorModel.load(str(tmp_path / "validated")).bestModel
    best.save(str(tmp_path / "model"))
    expected = best.transform(spark.createDataFrame([[0.5] * 8], names["names"])).first().real_probability[1]
    command = [sys.executable, "-c", SCORE_WITHOUT_THE_PACKAGE, str(tmp_path / "model")]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert float(output.split()[-1]) == pytest.approx(expected)
