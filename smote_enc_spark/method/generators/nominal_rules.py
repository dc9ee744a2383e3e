"""From which real row a new row takes each nominal value."""

import numpy as np

from smote_enc_spark.method.generators.base import NominalRule, Parents
from smote_enc_spark.method.generators.crossover import crossover_donors
from smote_enc_spark.neighbors.arrays import Array


class FromBase(NominalRule):
    """Each row is a base equally often, so each level keeps its share."""

    gap_limit = 0.5  # so that the numbers stay nearer to the row whose levels they get
    keeps_shares = keeps_combinations = True

    def donors(self, hashes: Array, parents: Parents, feature: int) -> Array:
        return parents.bases


class Vote(NominalRule):
    """The paper's rule: the commonest level among the base's k neighbours."""

    def donors(self, hashes: Array, parents: Parents, feature: int) -> Array:
        winners = commonest(hashes[parents.neighbors])
        rows: Array = parents.neighbors[np.arange(len(winners)), winners][parents.new.owners]
        return rows


class FromNearerParent(NominalRule):
    keeps_combinations = True

    def donors(self, hashes: Array, parents: Parents, feature: int) -> Array:
        return np.where(parents.gaps < 0.5, parents.bases, parents.partners)


class FromAnyParent(NominalRule):
    """Crossover, which gives even a table of levels alone new combinations."""

    gap_limit = 0.5  # Most levels are the base's.
    draws = True

    def donors(self, hashes: Array, parents: Parents, feature: int) -> Array:
        return crossover_donors(parents, feature)


def commonest(levels: Array) -> Array:
    """For each row of neighbours' levels, nearest first, the position of the nearest holder of the commonest."""
    by_rank = levels.T.copy()
    winners: Array = np.stack([(by_rank == level).sum(axis=0, dtype=np.int16) for level in by_rank]).argmax(axis=0)
    return winners
