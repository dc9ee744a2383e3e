"""SVM-SMOTE's bases (Nguyen et al. 2011): the class's rows on or inside the margin of an SVM.

Those are its support vectors. The SVM sees a bounded sample, and the margin then judges every row of the class.
"""

from collections.abc import Callable

import numpy as np

from smote_enc_spark.extras import require_extra
from smote_enc_spark.method.variants.base import SampleVariant
from smote_enc_spark.neighbors.arrays import Array, slices


class Svm(SampleVariant):
    sampled_per_side = 2500

    def refuse_if_unavailable(self) -> None:
        require_extra("svm", "variant='svm' needs scikit-learn, on the executors too.")

    def learn(self, points: Array, is_own: Array, keys: Array) -> Callable[[Array, Array], Array]:
        return Margin(points, is_own, keys).holds


class Margin:
    """An RBF SVM with scikit-learn's defaults, on centred points."""

    def __init__(self, points: Array, own: Array, keys: Array) -> None:
        from sklearn.svm import SVC

        self._center = points.mean(axis=0)
        points = points - self._center
        self._gamma = 1 / (points.shape[1] * points.var() or 1.0)
        self._svm = SVC(gamma=self._gamma).fit(points, own)
        self._sampled, self._support = keys, keys[self._svm.support_]

    def holds(self, keys: Array, points: Array) -> Array:
        from sklearn.metrics.pairwise import rbf_kernel

        inside = np.empty(len(points), dtype=bool)
        for part in slices(len(points), 256):  # far faster than the SVM's own decision_function
            kernel = rbf_kernel(points[part] - self._center, self._svm.support_vectors_, gamma=self._gamma)
            inside[part] = kernel @ self._svm.dual_coef_[0] + self._svm.intercept_[0] <= 1
        return np.where(np.isin(keys, self._sampled), np.isin(keys, self._support), inside)
