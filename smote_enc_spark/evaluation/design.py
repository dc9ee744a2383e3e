"""The numbers that a model sees, from a table's features. Any engine gives the statistics."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from smote_enc_spark.engines import open_engine
from smote_enc_spark.method.engine import Rows
from smote_enc_spark.method.levels import MAX_LEVELS
from smote_enc_spark.method.roles import Feature, Roles
from smote_enc_spark.neighbors.arrays import Array
from smote_enc_spark.samplers import Sampler

# The commonest levels of a column get an input each, and the rest share one.
LEVELS_APART = 50
TARGET, WEIGHT = "target", "weight"


@dataclass(frozen=True)
class ModelInput:
    """One number per row. By default it is the feature standardised, and 0 where that is missing."""

    feature: Feature
    mean: float = 0.0
    spread: float = 1.0
    tells_missing: bool = False
    hashes: tuple[int, ...] = ()
    """Of a nominal feature's levels. The input is a level's place among them, from 1, and is one-hot encoded."""

    @property
    def levels(self) -> int:
        return len(self.hashes) + 1 if self.feature.is_nominal else 0


@dataclass(frozen=True)
class Design:
    roles: Roles
    inputs: list[ModelInput]
    labels: list[object]
    """From the smallest class up. A row's target is its label's position."""
    weight_col: str | None

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self.roles.features]

    @property
    def owners(self) -> Array:
        """The feature behind each column of the one-hot encoded matrix."""
        positions = {feature: at for at, feature in enumerate(self.roles.features)}
        return np.repeat([positions[item.feature] for item in self.inputs], [item.levels or 1 for item in self.inputs])

    def shares_by_feature(self, importances: Array) -> Array:
        totals = np.bincount(self.owners, weights=np.maximum(importances, 0), minlength=len(self.names))
        return np.asarray(totals / (totals.sum() or 1))


def learn_design(rows: Rows, sampler: Sampler) -> Design:
    """It fits the sampler, which refuses a bad table once and in its own words."""
    classes, engine = sampler.fit(rows).model_.classes, open_engine(rows)
    labels = sorted(classes.labels, key=lambda label: (classes.by_label[label], str(label)))
    roles, inputs = classes.roles, []
    moments = engine.moments(classes, roles.continuous, None)[0] if roles.continuous else {}
    for feature in roles.continuous:
        inputs.append(ModelInput(feature, moments[feature.slot].mean, moments[feature.slot].std or 1.0))
        if moments[feature.slot].count < classes.labelled:
            inputs.append(ModelInput(feature, tells_missing=True))
    counts = engine.count_levels(classes, [], every_level=True, most=MAX_LEVELS) if roles.nominal else []
    counts.sort(key=lambda count: (count.feature, -count.everywhere, count.hash))
    for at, own in groupby(counts, lambda count: count.feature):
        inputs.append(ModelInput(roles.nominal[at], hashes=tuple(count.hash for count in own)[:LEVELS_APART]))
    return Design(roles, inputs, labels, sampler.weight_col)
