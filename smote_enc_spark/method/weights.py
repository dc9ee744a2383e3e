"""Resampling changes how common each class is. Weights undo that while a model learns, or a correction afterwards."""

import numpy as np
from numpy.typing import ArrayLike

from smote_enc_spark.errors import (
    InvalidInputError,
    InvalidParameterError,
    NotFittedError,
)
from smote_enc_spark.method.engine import Engine, Rows
from smote_enc_spark.method.model import Model
from smote_enc_spark.neighbors.arrays import Array


def with_weights(engine: Engine, model: Model, result: Rows) -> Rows:
    """The result with `weight_col`, if one is named, scaled so that each class has its original total."""
    if (name := model.parameters["weight_col"]) is None:
        return result
    counts = model.classes.counts
    changed = [
        cls
        for cls in range(len(counts))
        if model.rows_after(cls) and (model.amounts.added.get(cls) or model.removed(cls))
    ]
    if not (changed and model.roles.positions("weight")):
        return engine.weighted(model, result, {cls: counts[cls] / model.rows_after(cls) for cls in changed})
    real, made = engine.total_weights(model, None, changed), engine.total_weights(model, result, changed)
    factors = {}
    for cls in changed:
        resampled = made[cls] + real[cls] if model.parameters["only_new"] else made[cls]
        if min(real[cls], resampled) <= 0:
            raise InvalidInputError(
                f"The weights in {name!r} add up to {float(real[cls]):g} in class {model.classes.labels[cls]!r}, and to"
                f" {float(resampled):g} once it is resampled. Give its rows positive weights, or name a new column."
            )
        factors[cls] = float(real[cls] / resampled)
    return engine.weighted(model, result, factors)


def correct_probabilities(model: Model, probabilities: ArrayLike) -> Array:
    if model.parameters.get("cleaning") and model.findings.cleaned is None:
        raise NotFittedError("The class counts after cleaning are not known yet. Call resample or fit_resample first.")
    left = [cls for cls in range(len(model.classes.counts)) if model.rows_after(cls)]
    chances = np.asarray(probabilities, dtype=np.float64)
    if chances.ndim != 2 or chances.shape[1] != len(left):
        raise InvalidParameterError(
            f"Expected a row of probabilities for each example, with a column for each of the {len(left)} classes,"
            f" but got the shape {chances.shape}. Pass all that predict_proba returns."
        )
    real = np.array([model.classes.counts[cls] for cls in left])
    return corrected(
        chances, real, real if model.parameters["weight_col"] else np.array(list(map(model.rows_after, left)))
    )


def corrected(chances: Array, real: Array, trained: Array) -> Array:
    """Bayes' rule, from the classes' total weights in the real rows and in those that the model was trained on."""
    odds = chances * correction_factors(real, trained)
    shares: Array = odds / odds.sum(axis=1, keepdims=True)
    return shares


def correction_factors(real: Array, trained: Array) -> Array:
    """A class that the model never saw keeps the little chance that it has."""
    factors: Array = np.divide(real, trained, out=np.ones(len(real)), where=trained > 0)
    return factors
