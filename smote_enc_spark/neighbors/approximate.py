"""The search for `min_recall` below 1: k-means cells, of which a query visits only those near it.

A query first searches its own cell and those beside it, for a bound. It then visits the cells whose centre lies within
`reach` times that bound. A sample searched exactly shows which reach each true neighbour needs, and so which to use.
"""

import math
from collections.abc import Iterable, Iterator
from itertools import pairwise, starmap
from typing import Any

import numpy as np

from smote_enc_spark.neighbors.arrays import Array, rows_by_value, run_starts, slices
from smote_enc_spark.neighbors.index import Index, Layout
from smote_enc_spark.neighbors.metric import Metric
from smote_enc_spark.neighbors.shortlist import Found, Shortlist
from smote_enc_spark.neighbors.sieve import FAR, Sieve
from smote_enc_spark.neighbors.tree import KDTree

# More cells mean fewer points to compare, and more centres. The sum is least if they grow as this power of the rows.
CELLS_POWER = 2 / 3
ROWS_FOR_ONE_CELL = 5
TRAINING_ROWS_PER_CELL = 32
TRAINING_ROUNDS = 5
POINTS_AT_ONCE = 64
SPACING_SAMPLE = 64
LEAST_FLOAT32_SPACING = 1e-4  # squared, for each column, where the centres lie within ±1
ADJACENT_CELLS = 16
CALIBRATION_ROWS = 4000
SAFETY = 3.0  # standard errors of the sample's recall, by which it must exceed `min_recall`


def nearest_center(points: Array, centers: Array) -> Array:
    origin = np.median(centers, axis=0)
    unit = np.abs(centers - origin).max() or 1.0
    offsets = (centers - origin) / unit
    columns = np.vstack([offsets.T, np.einsum("ij,ij->i", offsets, offsets) / 2]).astype(_precision_for(offsets))
    rows = np.ones((POINTS_AT_ONCE, len(columns)), columns.dtype)
    nearest = np.empty(len(points), dtype=np.int64)
    for part in slices(len(points), len(rows)):
        some = rows[: part.stop - part.start]
        some[:, :-1] = ((origin - points[part]) / unit).clip(-FAR, FAR)
        nearest[part] = (some @ columns).argmin(axis=1)
    return nearest


def _precision_for(offsets: Array) -> type[np.floating[Any]]:
    """float32 is twice as fast, but cannot tell apart the centres within a distant cluster.

    The sample may miss a small cluster. Its cells are then poor, which costs time: the recall is calibrated on them.
    """
    sampled = offsets[:: len(offsets) // SPACING_SAMPLE + 1]
    spacings = np.square(sampled[:, None] - sampled).sum(axis=2)[np.triu_indices(len(sampled), 1)]
    return np.float32 if (spacings > LEAST_FLOAT32_SPACING * offsets.shape[1]).all() else np.float64


def cell_means(points: Array, cells: Array) -> Array:
    """Of the cells that have points."""
    order = np.argsort(cells, kind="stable")
    starts = np.flatnonzero(run_starts(cells[order]))
    means: Array = np.add.reduceat(points[order], starts) / np.diff(starts, append=len(points))[:, None]
    return means


class Cells:
    """The layout of the approximate search."""

    def __init__(self, points: Array) -> None:
        count = math.ceil((len(points) / ROWS_FOR_ONE_CELL) ** CELLS_POWER)
        training = points[:: len(points) // (count * TRAINING_ROWS_PER_CELL) + 1]
        centers = training[-count:]  # The first rows calibrate, and centres that start on them would flatter it.
        for _ in range(TRAINING_ROUNDS):
            centers = cell_means(training, nearest_center(training, centers))
        centers = centers[KDTree(centers).order]  # so that the queries of a batch visit the same cells
        members = dict(rows_by_value(nearest_center(points, centers)))
        self.centers = centers[list(members)]
        self.order = np.concatenate(list(members.values()))
        self.edges = np.cumsum([0, *map(len, members.values())])
        cells = np.arange(len(self.centers))
        self.adjacent = Index(self.centers).neighbors(cells, min(ADJACENT_CELLS, len(cells) - 1)).rows

    def home(self, points: Array) -> Array:
        return nearest_center(points, self.centers)

    def visits(self, visitors: Iterable[Array]) -> Iterator[tuple[slice, Array]]:
        """The run of each cell's points, unless it has no `visitors`."""
        runs = starmap(slice, pairwise(self.edges.tolist()))
        return ((run, queries) for run, queries in zip(runs, visitors, strict=True) if len(queries))


class ApproximateIndex(Index):
    """With an infinite `reach` it is exact, and `reach_needed` then tells what a finite one would have found."""

    def __init__(self, points: Array, metric: Metric, reach: float = np.inf) -> None:
        super().__init__(points, metric)
        self.reach = reach

    def prefers_pairs(self, queries: int, k: int) -> bool:
        return False

    def own_reach_needed(self, rows: Array, found: Found) -> Array:
        """`reach_needed` for the index's own rows, which search the cells beside their own at any reach."""
        reach, self.reach = self.reach, 0.0
        near = self.neighbors(rows, found.rows.shape[1])
        self.reach = reach
        needed = self.reach_needed(self.points[self.members.point_of[rows]], near.distances[:, -1], found)
        for candidates in near.rows.T:
            needed[found.rows == candidates[:, None]] = 0
        return needed

    def reach_needed(self, points: Array, bounds: Array, found: Found) -> Array:
        """For each neighbour found, the least reach at which a query that starts from `bounds` visits its cell."""
        cells = np.searchsorted(self.layout.edges, self.members.point_of[found.rows], side="right") - 1
        embedded = self.metric.embed(points)
        to_centers = np.column_stack([np.square(embedded - self._cells.centers[c]).sum(axis=1) for c in cells.T])
        needed: Array = np.divide(to_centers, bounds[:, None], out=np.zeros(cells.shape), where=bounds[:, None] > 0)
        return needed

    def _lay_out(self, embedded: Array, queries_per_row: float) -> Layout:
        self._cells = Cells(embedded)
        return self._cells

    def _sweep(self, sieve: Sieve, queries: Array, shortlist: Shortlist, sources: Array, at_home: bool) -> None:
        cells = self._cells
        # The cells that gave a query its first bound are always visited, or it might find too few rows within it.
        _, examples, source_of = np.unique(sources @ [len(self.points) + 1, 1], return_index=True, return_inverse=True)
        starts, stops = sources[examples].T
        is_near = (cells.edges[:-1, None] < stops) & (cells.edges[1:, None] > starts)
        if at_home:
            is_near[cells.adjacent[is_near.argmax(axis=0)].T, np.arange(len(examples))] = True
        if is_near.any():
            askers = [rows for _, rows in rows_by_value(source_of)]
            visitors = (np.concatenate([queries[:0], *(askers[i] for i in its.nonzero()[0])]) for its in is_near)
            self._sift(cells.visits(visitors), sieve, queries, shortlist)
            shortlist.review()
            sieve.tighten(shortlist.bounds[queries])
        bounds = shortlist.bounds[queries]
        limited = np.isfinite(bounds) & (bounds > 0) & np.isfinite(self.reach)
        radii = np.full(len(queries), np.inf)
        radii[limited] = bounds[limited] * self.reach
        reached = zip(is_near, sieve.near(cells.centers, radii), strict=True)
        self._sift(cells.visits(some[~done[source_of[some]]] for done, some in reached), sieve, queries, shortlist)


def choose_reach(needed: Array, min_recall: float) -> tuple[float, float]:
    """The reach to use and the recall that it gives, from the reach needed by each neighbour of each sampled row.

    Half the rows choose the reach and the other half measure it, so that the figure is not flattered by the choice.
    The reach is infinite if the sample cannot vouch for `min_recall`.
    """
    choosing, measuring = needed[::2], needed[1::2]
    at_target = (choosing <= np.quantile(choosing, min_recall, method="higher")).mean(axis=1)
    error = max(at_target.std(), 1 / np.sqrt(choosing.size)) / np.sqrt(len(choosing))
    target = min_recall + SAFETY * error
    if target >= 1:
        return np.inf, 1.0
    reach = float(
        max(np.quantile(choosing, target, method="higher"), np.quantile(measuring, min_recall, method="higher"))
    )
    return reach, float((measuring <= reach).mean())
