"""A variant gives each row of a raised class a score, in proportion to which the row becomes a base."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from smote_enc_spark.errors import (
    InvalidParameterError,
)
from smote_enc_spark.method.draws import GAP_DRAW, PARTNER_DRAW, key_limit, uniform
from smote_enc_spark.method.engine import Engine, Rows
from smote_enc_spark.method.generators.base import BaseBatch, NewRowIds
from smote_enc_spark.method.model import Model
from smote_enc_spark.method.search import SearchSpec
from smote_enc_spark.neighbors.arrays import Array
from smote_enc_spark.progress import Phase, log_phase

WEIGHT_BITS = 24


@dataclass(frozen=True)
class Scores:
    rows: Rows
    """Each row's key, class and score."""
    highest: dict[int, float]
    positive: dict[int, int]
    """For each class, how many rows score above 0."""

    @classmethod
    def of_arrays(cls, scores: Mapping[int, Array]) -> "Scores":
        """Of classes that this process holds, each in the order of its keys. Those arrays are then the `rows`."""
        checked = {number: checked_scores(its) for number, its in scores.items()}
        highest = {number: float(its.max()) for number, its in checked.items()}
        return cls(checked, highest, {number: int(np.count_nonzero(its)) for number, its in checked.items()})


@dataclass(frozen=True)
class Weights:
    """A row's weight is its score times its class's factor, rounded half up. Under a factor of 0 it is 1."""

    scores: Rows
    factors: dict[int, float]

    def of(self, cls: int) -> Array:
        """For scores from `Scores.of_arrays`."""
        whole, fraction = np.divmod(self.scores[cls] * self.factors[cls], 1)
        weights: Array = (whole + (fraction >= 0.5) + (not self.factors[cls])).astype(np.int64)
        return weights


def checked_scores(scores: Array) -> Array:
    """As floats. A negative score would give other counts than those asked for."""
    if not (np.isfinite(scores) & (scores >= 0)).all():
        raise InvalidParameterError(
            "The variant gave a negative or missing score. Give a row that is no base the score 0."
        )
    return scores.astype(np.float64)


class Variant:
    """The regular one, Chawla's: every row is a base equally often."""

    compares_all_classes = False
    """Whether it measures distances to the rows of other classes."""
    draws_gaps = True
    """If not, the seed has no effect."""

    def refuse_if_unavailable(self) -> None:
        """For a variant that needs another package."""

    def scoring_searches(self, model: Model, own: list[SearchSpec]) -> list[SearchSpec]:
        """The searches that its scores need, given those of the raised classes among their `own` rows."""
        return []

    def weigh(self, engine: Engine, model: Model) -> tuple[Weights | None, dict[int, int]]:
        """The weights, or None for equal ones, and how many possible bases it found in each class."""
        return None, {}

    def choose_partners(self, batch: BaseBatch, new: NewRowIds) -> tuple[Array, Array]:
        """For each new row, the rank of its partner among its base's neighbours, and its gap."""
        ranks = (uniform(new.keys, PARTNER_DRAW) * batch.neighbors.shape[1]).astype(np.int64)
        return ranks, uniform(new.keys, GAP_DRAW)


class ScoringVariant(Variant, ABC):
    compares_all_classes = True

    @abstractmethod
    def scores(self, engine: Engine, model: Model) -> Scores: ...

    def weigh(self, engine: Engine, model: Model) -> tuple[Weights | None, dict[int, int]]:
        log_phase(Phase.BASE_WEIGHTS, "Finding the %s bases", model.parameters["variant"])
        scores = self.scores(engine, model)
        # Whole numbers add up the same in any order. A power of two keeps whole scores exactly in proportion.
        factors = {
            cls: 2.0 ** (WEIGHT_BITS - math.frexp(top)[1]) if top else 0.0 for cls, top in scores.highest.items()
        }
        return Weights(scores.rows, factors), scores.positive


class NeighborVariant(ScoringVariant):
    """Scores a row by its nearest rows: of all classes, or without `compares_all_classes` of its own."""

    k_parameter = "k_neighbors"
    """The parameter that says how many."""

    @abstractmethod
    def score(self, cls: int, neighbors: Array) -> Array:
        """A number of 0 or more for each row of class `cls`. It runs on the workers.

        `neighbors` has a row for each, nearest first, with the fields `cls` and `distance` (squared).
        """

    def scoring_searches(self, model: Model, own: list[SearchSpec]) -> list[SearchSpec]:
        k, rows = model.parameters[self.k_parameter], model.classes.labelled
        if self.compares_all_classes:
            return [replace(model.search_among_all(spec.cls, k, rows), askers=spec.rows) for spec in own]
        return [replace(spec, k=min(k, spec.rows - 1), min_recall=1.0, is_approximate=False) for spec in own]

    def scores(self, engine: Engine, model: Model) -> Scores:
        return engine.score_by_neighbors(model, self)


class SampleVariant(ScoringVariant):
    """Scores a row by what it learns from a sample of the row's class and of all the others."""

    sampled_per_side: int

    def key_limits(self, own: int, others: int) -> tuple[int, int]:
        """The sample is the rows with a key up to these: among the class's `own` rows, and among the `others`."""
        return key_limit(self.sampled_per_side / own), key_limit(self.sampled_per_side / others)

    @abstractmethod
    def learn(self, points: Array, is_own: Array, keys: Array) -> Callable[[Array, Array], Array]:
        """A function from rows' keys and points to their scores. Each worker learns it from the same sample."""

    def scores(self, engine: Engine, model: Model) -> Scores:
        return engine.score_by_sample(model, self)
