"""Borderline-SMOTE (Han et al. 2005): a base has at least half of its neighbours in other classes, but not all."""

from smote_enc_spark.method.variants.adasyn import Adasyn
from smote_enc_spark.neighbors.arrays import Array


class Borderline(Adasyn):
    k_parameter = "m_neighbors"

    def score(self, cls: int, neighbors: Array) -> Array:
        foreign = super().score(cls, neighbors)
        in_danger: Array = (2 * foreign >= neighbors.shape[1]) & (foreign < neighbors.shape[1])
        return in_danger
