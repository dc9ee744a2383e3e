"""ADASYN (He et al. 2008): the more of a row's neighbours are of other classes, the more often it is a base."""

from smote_enc_spark.method.variants.base import NeighborVariant
from smote_enc_spark.neighbors.arrays import Array


class Adasyn(NeighborVariant):
    def score(self, cls: int, neighbors: Array) -> Array:
        foreign: Array = (neighbors["cls"] != cls).sum(axis=1)
        return foreign
