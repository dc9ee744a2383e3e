"""Each value is the base's, or else that of one of its neighbours. So every value is a real one."""

import numpy as np
import pyarrow as pa

from smote_enc_spark.method.draws import FIRST_FEATURE_DRAW, uniform
from smote_enc_spark.method.generators.base import Generator, Numbers, Parents
from smote_enc_spark.neighbors.arrays import Array

BASE_CHANCE = 0.75


class Crossover(Generator):
    has_one_gap = has_partner = False

    def values(self, columns: list[Numbers], parents: Parents) -> tuple[list[pa.Array], Array]:
        values = [column.values.take(crossover_donors(parents, i)) for i, column in enumerate(columns)]
        return values, np.zeros_like(parents.gaps)  # The base is the nearer parent.


def crossover_donors(parents: Parents, feature: int) -> Array:
    """Drawn afresh for each feature. What a draw exceeds `BASE_CHANCE` by picks the neighbour."""
    excess = (uniform(parents.new.keys, FIRST_FEATURE_DRAW + feature) - BASE_CHANCE) / (1 - BASE_CHANCE)
    ranks = (excess.clip(min=0) * parents.neighbors.shape[1]).astype(np.int64)
    return np.where(excess < 0, parents.bases, parents.neighbors[parents.new.owners, ranks])
