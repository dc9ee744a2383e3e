"""scikit-learn's models, for folds that fit this process."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from smote_enc_spark.evaluation.folds import Parts
from smote_enc_spark.evaluation.models import (
    BOOSTING_DEPTH,
    FOREST_DEPTH,
    TREES,
    ModelSettings,
    Outcome,
    balancing_factors,
)
from smote_enc_spark.evaluation.scores import Floats, Predictions
from smote_enc_spark.method.engine import Rows
from smote_enc_spark.method.weights import corrected

PERMUTED_ROWS = 1_000


class LocalTrainer:
    def __init__(self, settings: ModelSettings, parts: Parts) -> None:
        self.settings, self._parts = settings, parts
        # A fold's test rows serve every method.
        self._test_matrix = lru_cache(maxsize=2)(self._matrix)

    def __call__(self, train: Rows, test: Rows, real: Floats, *, balanced: bool = False) -> Outcome:
        inputs, target, weights = self._matrix(train)
        test_inputs, test_target, test_weights = self._test_matrix(test)
        totals = np.bincount(target, weights, len(real)).astype(float)
        factors = balancing_factors(totals, balanced)
        weights = weights * factors[target]
        with threadpool_limits(self.settings.n_jobs if self.settings.n_jobs > 0 else None):
            model = self._estimator().fit(inputs, target, sample_weight=weights if (weights != 1).any() else None)
            chances = model.predict_proba(test_inputs)
            importances = self._importances(model, inputs, target)
        is_wanted = model.classes_ == self.settings.positive
        wanted, rival = chances[:, is_wanted].sum(axis=1), chances[:, ~is_wanted].max(axis=1)
        # Threads add up a forest's votes in any order, and the last digits would then break ties at random.
        score = (wanted / (wanted + rival)).round(12)
        seen = model.classes_
        probability = corrected(chances, real[seen], (totals * factors)[seen])[:, is_wanted].sum(axis=1).round(12)
        predictions = Predictions(test_target == self.settings.positive, score, probability, test_weights)
        return Outcome(predictions, self.settings.design.shares_by_feature(importances))

    def _matrix(self, df: Rows) -> tuple[NDArray[np.float32], NDArray[np.int64], Floats]:
        design = self.settings.design
        columns = [column.astype(np.float32) for column in self._parts.inputs(df)]
        order = np.lexsort(columns)  # a forest's draws depend on the order of rows, which Spark does not keep
        target, weights, *values = (column[order, None] for column in columns)
        blocks = [
            value == np.arange(item.levels) if item.levels else value
            for item, value in zip(design.inputs, values, strict=True)
        ]
        return (
            np.hstack(blocks).astype(np.float32, copy=False),
            target[:, 0].astype(np.int64),
            weights[:, 0].astype(float),
        )

    def _estimator(self) -> Any:
        seed = self.settings.seed % 2**32
        if self.settings.model == "forest":
            return RandomForestClassifier(TREES, max_depth=FOREST_DEPTH, random_state=seed, n_jobs=self.settings.n_jobs)
        if self.settings.model == "boosting":
            # Early stopping would validate on synthetic rows.
            return HistGradientBoostingClassifier(
                max_iter=TREES, max_depth=BOOSTING_DEPTH, early_stopping=False, random_state=seed
            )
        return LogisticRegression(max_iter=1_000)

    def _importances(self, model: Any, inputs: NDArray[np.float32], target: NDArray[np.int64]) -> Floats:
        if self.settings.model == "forest":
            return np.asarray(model.feature_importances_)
        if self.settings.model == "logistic":
            return np.asarray(np.abs(model.coef_).mean(axis=0) * inputs.std(axis=0))
        sample = np.random.default_rng(0).permutation(len(target))[:PERMUTED_ROWS]

        def chance_of_truth(model: Any, rows: NDArray[np.float32], truth: NDArray[np.int64]) -> float:
            return float(model.predict_proba(rows)[truth[:, None] == model.classes_].mean())

        drops = permutation_importance(
            model, inputs[sample], target[sample], scoring=chance_of_truth, n_repeats=1, random_state=0
        )
        return np.asarray(drops.importances_mean)
