"""The exact half of the search: candidates ranked by float64 distance, and ties broken for each row."""

from typing import NamedTuple

import numpy as np

from smote_enc_spark.neighbors.arrays import Array, ramps, rows_by_value, run_starts, slices
from smote_enc_spark.neighbors.duplicates import Members
from smote_enc_spark.neighbors.metric import Metric

MAX_TIED_PAIRS = 250_000
CONTENDERS_AT_ONCE = 1 << 17
CELLS_AT_ONCE = 1 << 15
NO_PAIRS: tuple[Array, Array, Array] = np.empty(0, dtype=np.int64), np.empty(0, dtype=np.int64), np.empty(0)


class Found(NamedTuple):
    """Each query row's neighbours, nearest first. Where there are too few, the distance is infinite."""

    rows: Array
    distances: Array

    @classmethod
    def nothing(cls, count: int, k: int) -> "Found":
        return cls(np.zeros((count, k), dtype=np.int64), np.full((count, k), np.inf))


class Batch(NamedTuple):
    """Distinct query points, and the rows that ask for each."""

    points: Array
    bounds: Array
    query_of: Array
    origins: Array
    """For each row, the indexed row that wins its ties; the rows after that one follow in turn."""


def paired_distances(metric: Metric, a: Array, a_rows: Array, b: Array, b_rows: Array) -> Array:
    distances = np.empty(len(a_rows))
    for part in slices(len(a_rows), CELLS_AT_ONCE // a.shape[1] + 1):
        distances[part] = metric.distance(a.take(a_rows[part], axis=0), b.take(b_rows[part], axis=0))
    return distances


class Shortlist:
    """Holds, for each query, the points no farther than its k-th nearest row so far.

    Where too many tie, the best rows are set aside and the rest dropped: sooner if it `is_one_of_many` held at once.
    """

    def __init__(
        self, batch: Batch, k: int, points: Array, members: Members, metric: Metric, is_one_of_many: bool = False
    ) -> None:
        self._most_pairs = min(MAX_TIED_PAIRS, 2 * k * len(batch.bounds)) if is_one_of_many else MAX_TIED_PAIRS
        self.bounds = batch.bounds.copy()
        self._waiting = 0
        self._batch, self._k, self._points, self._members, self._metric = batch, k, points, members, metric
        self._offers: list[tuple[Array, Array]] = []
        self._set_aside: Found | None = None
        self._pairs = NO_PAIRS

    def offer(self, queries: Array, points: Array) -> None:
        self._offers.append((queries, points))
        self._waiting += len(queries)

    @property
    def is_due(self) -> bool:
        """Whether enough was offered to make a `review` worth its sorting."""
        return self._waiting > 6 * len(self.bounds) + 1000

    def review(self) -> None:
        """Measure what was offered, lower the bounds, and drop what now lies beyond them."""
        if not self._offers:
            return
        queries, points = map(np.concatenate, zip(*self._offers, strict=True))
        self._offers, self._waiting = [], 0
        distances = paired_distances(self._metric, self._batch.points, queries, self._points, points)
        queries, points, distances = map(np.concatenate, zip(self._pairs, (queries, points, distances), strict=True))
        order = np.argsort(distances)
        order = order[np.argsort(queries.astype(np.min_scalar_type(len(self.bounds)))[order], kind="stable")]
        queries, points, distances = queries[order], points[order], distances[order]

        rows_so_far = np.cumsum(self._members.counts[points])
        firsts = np.flatnonzero(run_starts(queries))
        rows_before = rows_so_far[firsts] - self._members.counts[points[firsts]]
        kth = np.searchsorted(rows_so_far, rows_before + self._k)
        kth = kth[kth < np.append(firsts[1:], len(queries))]
        self.bounds[queries[kth]] = np.minimum(self.bounds[queries[kth]], distances[kth])

        within = np.flatnonzero(distances <= self.bounds[queries])
        self._pairs = queries[within], points[within], distances[within]
        if len(within) > self._most_pairs:
            self._set_aside = self.result()
            self._pairs = NO_PAIRS

    def result(self) -> Found:
        self.review()
        found = self._rank_rows()
        if self._set_aside is None:
            return found
        rows, distances = map(np.hstack, zip(self._set_aside, found, strict=True))
        turns = (rows - self._batch.origins[:, None]) % len(self._members.point_of)
        best = np.lexsort((turns, distances), axis=1)[:, : self._k]
        return Found(np.take_along_axis(rows, best, 1), np.take_along_axis(distances, best, 1))

    def _rank_rows(self) -> Found:
        """Each asking row's first k rows. Where many groups of duplicates tie, a few askers are ranked at a time."""
        queries, points, _ = self._pairs
        query_of = self._batch.query_of
        listed = np.bincount(queries, minlength=len(self.bounds))
        contenders = np.bincount(queries, self._members.counts[points].clip(max=self._k), minlength=len(listed))
        counts, firsts = listed[query_of], (np.cumsum(listed) - listed)[query_of]
        parts = [
            self._rank_pairs(firsts[some], counts[some], self._batch.origins[some])
            for _, some in rows_by_value(np.cumsum(contenders[query_of]) // CONTENDERS_AT_ONCE)
        ]
        return Found(*map(np.concatenate, zip(*parts, strict=True)))

    def _rank_pairs(self, firsts: Array, counts: Array, origins: Array) -> Found:
        """Turn each asker's run of pairs, which are of distinct points, back into rows, and keep the first k."""
        _, points, distances = self._pairs
        size = len(self._members.point_of)
        askers = np.repeat(np.arange(len(origins)), counts)
        pairs = firsts[askers] + ramps(counts)
        ties = np.cumsum(run_starts(askers, distances[pairs]))
        rows, source = self._members.following(points[pairs], origins[askers], self._k)
        askers = askers[source]
        # Sorting moves rows only within a tie, so askers and distances stay in step.
        turns = np.sort(ties[source] * size + (rows - origins[askers]) % size)

        available = np.bincount(askers, minlength=len(origins))
        filled = np.arange(self._k) < available[:, None]
        best = ((np.cumsum(available) - available)[:, None] + np.arange(self._k))[filled]
        found = Found.nothing(len(origins), self._k)
        found.rows[filled] = (turns[best] + origins[askers[best]]) % size
        found.distances[filled] = distances[pairs[source[best]]]
        return found
