"""An estimate of a search's work, from how the work grows over a sample."""

from dataclasses import dataclass

import numpy as np

from smote_enc_spark.neighbors.approximate import ApproximateIndex
from smote_enc_spark.neighbors.arrays import Array
from smote_enc_spark.neighbors.index import Index
from smote_enc_spark.neighbors.metric import Metric

PROBES = 256
# Rates of the machine in docs/performance.md.
SECONDS_PER_MULTIPLICATION = 0.022e-9
SECONDS_PER_CANDIDATE = 0.1e-6
SECONDS_PER_QUERY = 2e-6
SECONDS_PER_INDEXED_VALUE = 0.04e-6
SECONDS_PER_SEARCH = 0.003


@dataclass(frozen=True)
class Growth:
    """Among `rows` rows a query meets `met` of them, and that grows with the rows to the `power`."""

    rows: int = 1
    met: float = 1.0
    power: float = 1.0

    @classmethod
    def between(cls, rows: int, in_quarter: float, in_all: float) -> "Growth":
        return cls(rows, in_all, float(np.clip(np.log(in_all / in_quarter) / np.log(4), 0, 1)))

    def among(self, rows: int) -> float:
        return float(min(rows, self.met * (rows / self.rows) ** self.power))


@dataclass(frozen=True)
class Work:
    """What one query costs. Until measured, it is compared with every row."""

    comparisons: Growth = Growth()
    candidates: Growth = Growth(power=0)
    """They are few but dear, and many where distances tie."""

    @classmethod
    def measure(cls, sample: Array, metric: Metric, k: int, probes: int = PROBES, min_recall: float = 1.0) -> "Work":
        """The first `probes` rows of the sample stand for the queries."""
        quarter = sample[: len(sample) // 4]
        if len(quarter) <= max(k, probes):
            return cls()
        counts = zip(*(_probe(points, metric, k, probes, min_recall) for points in (quarter, sample)), strict=True)
        return cls(*(Growth.between(len(sample), *both) for both in counts))

    def core_seconds(self, queries: int, rows: int, width: int) -> float:
        products = self.comparisons.among(rows) * (width + 2) * SECONDS_PER_MULTIPLICATION
        per_query = SECONDS_PER_QUERY + products + self.candidates.among(rows) * SECONDS_PER_CANDIDATE
        return SECONDS_PER_SEARCH + rows * width * SECONDS_PER_INDEXED_VALUE + queries * per_query


def _probe(points: Array, metric: Metric, k: int, probes: int, min_recall: float) -> tuple[float, float]:
    rows = np.arange(probes)
    index = Index(points, metric) if min_recall == 1 else ApproximateIndex(points, metric)
    if isinstance(index, ApproximateIndex):
        index.reach = float(np.quantile(index.own_reach_needed(rows, index.neighbors(rows, k)), min_recall))
        index.comparisons = index.candidates = 0
    index.neighbors(rows, k)
    return max(1.0, index.comparisons / probes), max(1.0, index.candidates / probes)
