"""Turns correlated columns to their principal axes, along which a KD-tree's boxes fit the data more closely."""

from dataclasses import dataclass

import numpy as np

from smote_enc_spark.neighbors.arrays import Array

SAMPLE_ROWS = 2048
MAX_COLUMNS = 256
LEAST_VALUES = 32  # a column of few values parts cleanly as it is, and turning would smear it


def matrix_bytes(rows: int, width: int) -> int:
    """The most that the rotation of so many points takes. A few points gain nothing, and it would outweigh them."""
    return 8 * width**2 if width <= MAX_COLUMNS < rows else 0


@dataclass(frozen=True)
class Rotation:
    center: Array
    matrix: Array | None

    @classmethod
    def fit(cls, points: Array) -> "Rotation":
        sample = points[:: len(points) // SAMPLE_ROWS + 1]
        ordered = np.sort(sample, axis=0)
        center, tail = ordered[len(sample) // 2], len(sample) // 100
        turned = np.flatnonzero((np.diff(ordered, axis=0) > 0).sum(axis=0) >= LEAST_VALUES)
        if len(turned) < 2 or not matrix_bytes(*points.shape):
            return cls(center, None)
        offsets = (sample.clip(ordered[tail], ordered[-1 - tail]) - center)[:, turned]
        matrix = np.eye(points.shape[1])
        matrix[np.ix_(turned, turned)] = np.linalg.eigh(np.cov(offsets.T / (np.abs(offsets).max() or 1)))[1]
        return cls(center, matrix)

    def apply(self, points: Array) -> Array:
        return points if self.matrix is None else (points - self.center) @ self.matrix

    def widen(self, boxes: Array) -> Array:
        """Boxes of turned points, grown by more than float64 can have moved a point in them and a query near it."""
        if self.matrix is None:
            return boxes
        width = boxes.shape[2]
        slack = np.abs(boxes).max(axis=(1, 2)) * (width + 2) ** 2 * 2.0**-50
        widened: Array = boxes + slack[:, None, None] * [[-1], [1]]
        return widened
