"""What "distance" means. Every distance in the kernels is squared."""

from dataclasses import dataclass

import numpy as np

from smote_enc_spark.neighbors.arrays import Array

MAX_BUCKETS = 8
BUCKETS_IN_ALL = 256


@dataclass(frozen=True)
class Metric:
    """Euclidean distance, except that the last columns may hold level codes, any two of which are `mismatch` apart.

    `level_counts` has an entry for each such column. Codes are whole numbers, 0 for the commonest level.
    """

    level_counts: tuple[int, ...] = ()
    mismatch: float = 0.0

    def distance(self, a: Array, b: Array) -> Array:
        """The distance between paired rows. It is the one definition by which all neighbours are ranked."""
        steps = a - b
        if self.level_counts:
            codes = steps[:, -len(self.level_counts) :]
            codes[:] = (codes != 0) * self.mismatch
        distance: Array = np.square(steps, out=steps).sum(axis=1)
        return distance

    def embed(self, points: Array) -> Array:
        """Coordinates whose Euclidean distance never exceeds `distance`, for trees and matrix products to prune by.

        Levels are one-hot encoded into a few buckets: common levels have their own, and rare ones share.
        """
        if not self.level_counts:
            return points
        plain = points.shape[1] - len(self.level_counts)
        embedded = np.zeros((len(points), self.embedded_width(points.shape[1])))
        embedded[:, :plain] = points[:, :plain]
        first = plain
        for codes, buckets in zip(points[:, plain:].T.astype(np.int64), self._buckets(), strict=True):
            own = buckets // 2
            bucket = np.where(codes < own, codes, own + (codes - own) % (buckets - own))
            embedded[np.arange(len(points)), first + bucket] = self.mismatch / np.sqrt(2)
            first += buckets
        return embedded

    def embedded_width(self, width: int) -> int:
        return width - len(self.level_counts) + sum(self._buckets())

    def _buckets(self) -> list[int]:
        most = min(MAX_BUCKETS, max(2, BUCKETS_IN_ALL // max(1, len(self.level_counts))))
        return [min(count, most) for count in self.level_counts]
