"""Stock `pyspark.ml` stages that correct a classifier's probabilities for the resampling of its training rows."""

from typing import Any

import numpy as np
from pyspark.ml import Transformer
from pyspark.ml.feature import ElementwiseProduct, Normalizer
from pyspark.ml.linalg import Vectors
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from smote_enc_spark.engines.spark.table.features import column
from smote_enc_spark.method.weights import correction_factors


def real_probability_stages(classifier: Any, model: Any, real: DataFrame, resampled: DataFrame) -> list[Transformer]:
    """There are none unless it gives probabilities. Both tables are as the classifier sees them."""
    if hasattr(model, "bestModel"):  # of a validator
        classifier, model = classifier.getEstimator(), model.bestModel
    if not ((probability := _column(classifier, "probabilityCol")) and _column(classifier, "labelCol")):
        return []
    before, after = _class_totals(classifier, real), _class_totals(classifier, resampled)
    classes = range(getattr(model, "numClasses", max(after) + 1))
    factors = correction_factors(*(np.array([totals.get(cls, 0.0) for cls in classes]) for totals in (before, after)))
    unnormalized = f"real_{probability}_unnormalized"
    return [
        ElementwiseProduct(scalingVec=Vectors.dense(factors), inputCol=probability, outputCol=unnormalized),
        Normalizer(p=1.0, inputCol=unnormalized, outputCol=f"real_{probability}"),
    ]


def _class_totals(classifier: Any, rows: DataFrame) -> dict[int, float]:
    name = _column(classifier, "weightCol")
    weight = column(name).cast("double") if name in rows.columns else F.lit(1.0)  # Real rows lack one that was added.
    totals = rows.groupBy(F.col(_column(classifier, "labelCol")).cast("int")).agg(F.sum(weight))
    return dict(map(tuple, totals.collect()))


def _column(estimator: Any, param: str) -> str:
    return str(estimator.getOrDefault(param)) if estimator.hasParam(param) and estimator.isDefined(param) else ""
