"""One model's predictions on held-out rows, and the measures taken from them."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn import metrics

MEASURES = ("precision", "recall", "f_beta", "roc_auc", "average_precision", "brier")
RELIABILITY_BINS = 10
CURVE_STEPS = np.linspace(0, 1, 201)

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Predictions:
    """Scores for the class of interest. An entry counts as `rows` rows: its weight, or its bin's in a huge fold."""

    is_positive: NDArray[np.bool_]
    score: Floats
    probability: Floats
    """Corrected to the real rows' class rates."""
    rows: Floats

    @classmethod
    def pooled(cls, folds: Sequence["Predictions"]) -> "Predictions":
        return cls(*map(np.concatenate, zip(*map(astuple, folds), strict=True)))

    def measures(self, threshold: float, beta: float) -> dict[str, float]:
        precision, recall, f_beta, _ = metrics.precision_recall_fscore_support(
            self.is_positive,
            self.score > threshold,
            beta=beta,
            average="binary",
            sample_weight=self.rows,
            zero_division=0,
        )
        roc_auc = metrics.roc_auc_score(self.is_positive, self.score, sample_weight=self.rows)
        average_precision = metrics.average_precision_score(self.is_positive, self.score, sample_weight=self.rows)
        brier = np.average((self.probability - self.is_positive) ** 2, weights=self.rows)
        found = precision, recall, f_beta, roc_auc, average_precision, brier
        return dict(zip(MEASURES, map(float, found), strict=True))

    def best_threshold(self, beta: float) -> float:
        """The threshold with the highest F-beta, midway between two scores."""
        precision, recall, scores = metrics.precision_recall_curve(
            self.is_positive, self.score, sample_weight=self.rows
        )
        f_beta = precision * recall / np.maximum(beta**2 * precision + recall, np.finfo(float).tiny)
        best = int(f_beta[:-1].argmax())
        return float(scores[best - 1] + scores[best]) / 2 if best else -np.inf

    def reliability_curve(self) -> Floats:
        """The mean probability and the real rate, in bins of about as many rows. Equal probabilities share a bin."""
        order = np.argsort(self.probability)
        shares = np.cumsum(self.rows[order]) / self.rows.sum()
        edges = self.probability[order][np.searchsorted(shares, np.arange(1, RELIABILITY_BINS) / RELIABILITY_BINS)]
        bins = np.searchsorted(edges, self.probability)
        rows, *sums = (np.bincount(bins, self.rows * values) for values in (1, self.probability, self.is_positive))
        return np.array([total[rows > 0] / rows[rows > 0] for total in sums])

    def roc_curve(self) -> Floats:
        """The true positive rate at each false positive rate of `CURVE_STEPS`."""
        false_rate, true_rate, _ = metrics.roc_curve(self.is_positive, self.score, sample_weight=self.rows)
        return np.asarray(np.interp(CURVE_STEPS, false_rate, true_rate))

    def precision_curve(self) -> Floats:
        """The precision where recall first reaches each of `CURVE_STEPS`. Interpolating would flatter it."""
        precision, recall, _ = metrics.precision_recall_curve(self.is_positive, self.score, sample_weight=self.rows)
        return np.asarray(precision[-2::-1][np.searchsorted(recall[-2::-1], CURVE_STEPS - 1e-12)])
