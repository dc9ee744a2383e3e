"""`real_probability`, which a Pipeline's model gives beside the classifier's own."""

import numpy as np
import pytest
from pyspark import ml
from pyspark.ml.classification import LinearSVC, LogisticRegression
from pyspark.ml.evaluation import BinaryClassificationEvaluator
from pyspark.ml.feature import StringIndexer, VectorAssembler
from pyspark.ml.tuning import TrainValidationSplit

from smote_enc_spark import SMOTEENC, RandomOverSampler, RandomUnderSampler
from smote_enc_spark.ml import Pipeline, Resampler
from tests.support.tables import clouds, frame

pytestmark = [pytest.mark.ml, pytest.mark.slow]


def table(spark, counts):
    """The labels sort against their sizes. Each row of the largest class has a level of its own."""
    points, labels = clouds(counts, width=2, apart=0.8)
    rows = [
        (*point, str(i * (y == 0)), "zyx"[y])
        for i, (point, y) in enumerate(zip(points.tolist(), labels.tolist(), strict=True))
    ]
    return frame(spark, rows, "u double, v double, shop string, y string")


def stages(classifier):
    return [
        StringIndexer(inputCol="y", outputCol="label"),
        VectorAssembler(inputCols=["u", "v"], outputCol="features"),
        classifier,
    ]


def mean_by_label(model, df, column):
    means = np.mean([row[column].toArray() for row in model.transform(df).collect()], axis=0)
    return dict(zip(model.stages[0].labels, means, strict=True))


@pytest.mark.parametrize(
    ("counts", "options", "weight"),
    [
        ([1893, 107], {}, None),
        ([1700, 200, 100], {"sampling_strategy": "300%", "max_ratio": 1}, None),
        ([1700, 200, 100], {}, None),
        ([1893, 107], {"weight_col": "w"}, "w"),
        ([1893, 107], {"weight_col": "w"}, None),
    ],
)
def test_real_probability_averages_to_the_real_rates(spark, tmp_path, counts, options, weight):
    df, resampler = table(spark, counts), Resampler(SMOTEENC(label_col="y", **options))
    classifier = LogisticRegression(maxIter=15, **({"weightCol": weight} if weight else {}))
    Pipeline(stages=[resampler, *stages(classifier)]).fit(df).save(str(tmp_path / "model"))
    model = ml.PipelineModel.load(str(tmp_path / "model"))

    rates = {label: count / 2000 for label, count in zip("zyx", counts, strict=False)}
    assert mean_by_label(model, df, "real_probability") == pytest.approx(rates, rel=0.15)
    assert (mean_by_label(model, df, "probability") == pytest.approx(rates, rel=0.15)) == bool(weight)
    assert all(type(stage).__module__.startswith("pyspark.ml") for stage in model.stages)
    assert {item.label: item.before for item in resampler.summary_.classes} == dict(zip("zyx", counts, strict=False))


def test_the_correction_spans_all_resamplers_and_minds_no_level_or_class_that_they_removed(spark):
    over = Resampler(RandomOverSampler(label_col="y", sampling_strategy={"y": 30}))
    under = Resampler(RandomUnderSampler(label_col="y", sampling_strategy={"z": 40, "x": 0}))
    shops = StringIndexer(inputCol="shop", outputCol="index")
    model = Pipeline(stages=[over, under, shops, *stages(LogisticRegression(maxIter=1))]).fit(
        table(spark, [100, 10, 10])
    )
    assert list(model.stages[-2].getScalingVec()) == pytest.approx([100 / 40, 10 / 30])


@pytest.mark.classic
def test_the_column_is_named_after_the_classifiers_also_inside_a_validator(spark):
    validator = TrainValidationSplit(
        estimator=LogisticRegression(maxIter=1, probabilityCol="risk"),
        estimatorParamMaps=[{}],
        evaluator=BinaryClassificationEvaluator(),
        seed=0,
    )
    df = table(spark, [30, 10])
    model = Pipeline(stages=[Resampler(RandomOverSampler(label_col="y")), *stages(validator)]).fit(df)
    assert model.transform(df).columns[-1] == "real_risk"


def test_nothing_is_added_without_probabilities_or_without_a_resampler(spark):
    df, resampler = table(spark, [30, 10]), Resampler(RandomOverSampler(label_col="y"))
    assert len(Pipeline(stages=[resampler, *stages(LinearSVC(maxIter=1))]).fit(df).stages) == 3
    assert len(Pipeline(stages=stages(LogisticRegression(maxIter=1))).fit(df).stages) == 3
