"""What cross-validation asks of a model, whichever library trains it."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from smote_enc_spark.evaluation.design import Design
from smote_enc_spark.evaluation.scores import Floats, Predictions
from smote_enc_spark.method.engine import Rows

TREES = 100
FOREST_DEPTH = 10
BOOSTING_DEPTH = 5


@dataclass(frozen=True)
class Outcome:
    predictions: Predictions
    importances: Floats  # each feature's share


@dataclass(frozen=True)
class ModelSettings:
    model: str
    design: Design
    positive: int  # the target value of the class of interest
    seed: int
    n_jobs: int


class Trainer(Protocol):
    """Trains on one table and scores another.

    With p the chance of the class of interest and q that of its strongest rival, the score is p / (p + q).
    That is p itself for two classes, and for any number it passes 0.5 just where the class is the prediction.

    `real` is each class's weight among the real training rows, to which probabilities are corrected. `balanced`
    weights the classes equally.
    """

    def __call__(self, train: Rows, test: Rows, real: Floats, *, balanced: bool = False) -> Outcome: ...


def balancing_factors(totals: Floats, balanced: bool) -> Floats:
    """For each class, the factor on its rows' weights."""
    equal_total = totals.sum() / np.count_nonzero(totals)
    factors: Floats = np.divide(equal_total, totals, out=np.ones(len(totals)), where=balanced & (totals > 0))
    return factors
