"""SMOTE-D (Torres et al. 2016), which draws nothing."""

import numpy as np

from smote_enc_spark.method.generators.base import BaseBatch, NewRowIds
from smote_enc_spark.method.variants.base import NeighborVariant
from smote_enc_spark.neighbors.arrays import Array


class Deterministic(NeighborVariant):
    compares_all_classes = False
    draws_gaps = False

    def score(self, cls: int, neighbors: Array) -> Array:
        """The standard deviation of the distances to a row's neighbours."""
        distances = np.sqrt(neighbors["distance"])
        deviation: Array = (distances - distances[:, :1]).std(axis=1)
        return deviation

    def choose_partners(self, batch: BaseBatch, new: NewRowIds) -> tuple[Array, Array]:
        """A base's new rows go to its neighbours in proportion to distance, at equal steps."""
        lengths = np.sqrt(batch.distances)
        lengths[lengths.sum(axis=1) == 0] = 1
        shares = np.cumsum(lengths, axis=1)
        ends = np.rint(shares / shares[:, -1:] * batch.amounts[:, None]).astype(np.int64)
        ranks = np.zeros(len(new.numbers), dtype=np.int64)
        for end in ends.T:
            ranks += end[new.owners] <= new.numbers
        starts = np.where(ranks > 0, ends[new.owners, ranks - 1], 0)
        return ranks, (new.numbers - starts + 1) / (ends[new.owners, ranks] - starts + 1)
