"""Spark's models, for folds that are too large for the driver. Only a histogram of scores is collected."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pyspark.ml.classification import GBTClassifier, LogisticRegression, RandomForestClassifier
from pyspark.ml.feature import OneHotEncoder, VectorAssembler
from pyspark.ml.functions import vector_to_array
from pyspark.ml.stat import Summarizer
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from smote_enc_spark.engines.spark.runtime import cached
from smote_enc_spark.evaluation.design import TARGET, WEIGHT
from smote_enc_spark.evaluation.models import (
    BOOSTING_DEPTH,
    FOREST_DEPTH,
    TREES,
    ModelSettings,
    Outcome,
    balancing_factors,
)
from smote_enc_spark.evaluation.scores import Floats, Predictions
from smote_enc_spark.evaluation.spark_folds import model_inputs
from smote_enc_spark.method.weights import correction_factors

SCORE_DECIMALS = 5
PROBABILITY_DECIMALS = 2  # Of a bin, in which the mean is taken. With two classes the score alone fixes it.


@dataclass(frozen=True)
class SparkTrainer:
    settings: ModelSettings

    def __call__(self, train: DataFrame, test: DataFrame, real: Floats, *, balanced: bool = False) -> Outcome:
        with cached(self._vectors(train)) as rows:
            found = dict(map(tuple, rows.groupBy(TARGET).sum(WEIGHT).collect()))
            totals = np.array([found.get(target, 0.0) for target in range(len(real))])
            factors = balancing_factors(totals, balanced)
            weight = F.col(WEIGHT) * _array(factors)[F.col(TARGET).cast("int")]
            model = self._estimator().fit(rows.withColumn(WEIGHT, weight))
            importances = self._importances(model, rows)
        predictions = self._histogram(model.transform(self._vectors(test)), correction_factors(real, totals * factors))
        return Outcome(predictions, self.settings.design.shares_by_feature(importances))

    def _vectors(self, df: DataFrame) -> DataFrame:
        rows = model_inputs(self.settings.design, df)
        levels = {f"x{index}": item.levels for index, item in enumerate(self.settings.design.inputs)}
        one_hot = {name: f"{name}_one_hot" for name, count in levels.items() if count}
        if one_hot:
            # With the number of levels declared, the encoder reads no rows and every fold gets the same layout.
            declared = {name: {"ml_attr": {"type": "nominal", "num_vals": levels[name]}} for name in one_hot}
            rows = rows.select(*(F.col(name).alias(name, metadata=declared.get(name, {})) for name in rows.columns))
            encoder = OneHotEncoder(inputCols=list(one_hot), outputCols=list(one_hot.values()), dropLast=False)
            rows = encoder.fit(rows).transform(rows)
        assembler = VectorAssembler(inputCols=[one_hot.get(name, name) for name in levels], outputCol="features")
        return assembler.transform(rows).select(TARGET, WEIGHT, "features")

    def _estimator(self) -> Any:
        shared: dict[str, Any] = {"labelCol": TARGET, "weightCol": WEIGHT}
        if self.settings.model == "forest":
            return RandomForestClassifier(numTrees=TREES, maxDepth=FOREST_DEPTH, seed=self.settings.seed, **shared)
        if self.settings.model == "boosting":
            return GBTClassifier(maxIter=TREES, maxDepth=BOOSTING_DEPTH, seed=self.settings.seed, **shared)
        return LogisticRegression(**shared)

    def _importances(self, model: Any, rows: DataFrame) -> Floats:
        if self.settings.model != "logistic":
            return np.asarray(model.featureImportances.toArray())
        spread = rows.select(Summarizer.std(F.col("features"))).collect()[0][0].toArray()
        return np.asarray(np.abs(model.coefficientMatrix.toArray()).mean(axis=0) * spread)

    def _histogram(self, scored: DataFrame, corrections: Floats) -> Predictions:
        positive, chances = self.settings.positive, vector_to_array(F.col("probability"))
        wanted = chances[positive]
        rival = F.array_max(F.filter(chances, lambda _, index: index != positive))
        odds = F.transform(chances, lambda chance, index: chance * _array(corrections)[index])
        probability = odds[positive] / F.aggregate(odds, F.lit(0.0), lambda total, one: total + one)
        bins = scored.select(F.col(TARGET) == positive, wanted / (wanted + rival), probability, WEIGHT)
        bins = bins.toDF("truth", "s", "p", WEIGHT)
        counts = bins.groupBy("truth", F.round("s", SCORE_DECIMALS), F.round("p", PROBABILITY_DECIMALS))
        is_positive, score, _, mean, rows = np.array(counts.agg(F.avg("p"), F.sum(WEIGHT)).collect(), dtype=float).T
        return Predictions(is_positive == 1, score, mean, rows)


def _array(values: Floats) -> Column:
    return F.array(*map(F.lit, values.tolist()))
