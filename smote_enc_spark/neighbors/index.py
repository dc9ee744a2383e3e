"""Exact nearest neighbours: a KD-tree finds the leaves, a matrix product sifts each, and float64 decides.

Rows must be given in the order of their keys. Among equally distant rows the first after the base wins, wrapping
round, which is the smallest (candidate's key − base's key) mod 2⁶⁴.
"""

from collections.abc import Iterable
from typing import Protocol

import numpy as np

from smote_enc_spark.neighbors.all_pairs import RUN_POINTS, PairSieve, Run, Spread, compare_all_pairs
from smote_enc_spark.neighbors.arrays import Array, rows_by_value, run_starts, slices
from smote_enc_spark.neighbors.duplicates import Members, group_duplicates
from smote_enc_spark.neighbors.metric import Metric
from smote_enc_spark.neighbors.shortlist import Batch, Found, Shortlist, paired_distances
from smote_enc_spark.neighbors.sieve import Sieve
from smote_enc_spark.neighbors.tree import KDTree

BATCH_ROWS = 32_768
BATCH_CELLS = 1 << 20
SMALLEST_FRAME = 64
FEW_POINTS = 6
EUCLIDEAN = Metric()
# Comparing all pairs holds every row's shortlist at once. It pays where the tree would compare half of them.
MOST_PAIRED_NEIGHBORS = 4_000_000
WORTH_PAIRING = 0.5
PAIRING_PROBES = 32
MOST_BLURRED = 0.001


class Layout(Protocol):
    """An order of the points in which each leaf is a run: leaf i holds `order[edges[i]:edges[i + 1]]`."""

    order: Array
    edges: Array

    def home(self, points: Array) -> Array: ...


class Index:
    """The rows of one class or block, ready to be searched."""

    def __init__(self, points: Array, metric: Metric = EUCLIDEAN, queries_per_row: float = 1.0) -> None:
        groups, representatives = group_duplicates(points)
        representatives.sort()  # the layout then depends on the rows, and not on how hashes happen to sort
        self.metric = metric
        self.layout = self._lay_out(metric.embed(points.take(representatives, axis=0)), queries_per_row)
        representatives = representatives[self.layout.order]
        self.points = points.take(representatives, axis=0)
        self.embedded = metric.embed(self.points)
        point_of_group = np.empty_like(representatives)
        point_of_group[groups[representatives]] = np.arange(len(representatives))
        self.members = Members.of(point_of_group[groups])
        self.comparisons = 0
        self.candidates = 0
        """The comparisons that were repeated in float64."""
        self._compared_per_query: dict[int, float] = {}

    def neighbors(self, rows: Array, k: int, spread: Spread = map) -> Found:
        """The k nearest other rows of each of the index's own `rows`. `spread` shares out the work."""
        # A row finds itself first, so ask for one more.
        found = self._by_pairs(rows, k + 1, spread) if self.prefers_pairs(len(rows), k) else None
        found = found or self._by_batches(rows, k + 1, spread)
        return Found(found.rows[:, 1:], found.distances[:, 1:])

    def prefers_pairs(self, queries: int, k: int) -> bool:
        """Whether it is faster to compare all pairs of points than to walk the tree for so many rows."""
        rows, points = len(self.members.point_of), len(self.points)
        if points < 2 * RUN_POINTS or queries < WORTH_PAIRING * rows or rows * k > MOST_PAIRED_NEIGHBORS:
            return False
        if k not in self._compared_per_query:
            counts = self.comparisons, self.candidates
            self._by_batches(np.arange(PAIRING_PROBES) * (rows // PAIRING_PROBES), k + 1, map)
            self._compared_per_query[k] = (self.comparisons - counts[0]) / PAIRING_PROBES
            self.comparisons, self.candidates = counts
        return self._compared_per_query[k] * queries > WORTH_PAIRING * points * rows

    def query(self, points: Array, origins: Array, bounds: Array, k: int) -> Found:
        """The k nearest rows within `bounds` of outside points, whose keys would sort just before rows `origins`."""
        found = Found.nothing(len(points), k)
        homes = self.layout.home(self.metric.embed(points))
        order = np.argsort(homes, kind="stable")
        for part in slices(len(points), self._batch_rows(k)):
            rows = order[part]
            batch = Batch(points.take(rows, axis=0), bounds[rows], np.arange(len(rows)), origins[rows])
            found.rows[rows], found.distances[rows] = self._search(batch, homes[rows], k, None)
        return found

    def _lay_out(self, embedded: Array, queries_per_row: float) -> Layout:
        self._tree = KDTree(embedded, queries_per_row)
        return self._tree

    def _batch_rows(self, k: int) -> int:
        return max(256, min(BATCH_ROWS, BATCH_CELLS // max(self.embedded.shape[1], 5 * k)))

    def _by_batches(self, rows: Array, k: int, spread: Spread) -> Found:
        def search(part: Array) -> Found:
            batch, homes, own = self._own_batch(rows[part], k)
            return self._search(batch, homes, k, own)

        found = Found.nothing(len(rows), k)
        order = np.argsort(self.members.point_of[rows], kind="stable")
        parts = [order[part] for part in slices(len(rows), self._batch_rows(k))]
        for part, nearest in zip(parts, spread(search, parts), strict=True):
            found.rows[part], found.distances[part] = nearest
        return found

    def _by_pairs(self, rows: Array, k: int, spread: Spread) -> Found | None:
        """None if one frame cannot serve all the points, as where clusters lie far apart."""
        askers = self.members.rows_by_point()
        ends = np.append(self.members.starts, len(askers))

        def start(points: slice) -> tuple[Run, Array]:
            batch, homes, own = self._own_batch(askers[ends[points.start] : ends[points.stop]], k)
            _, room = self._bound_from_home(batch, self.embedded[points], homes, k)
            shortlist = Shortlist(batch, k, self.points, self.members, self.metric, is_one_of_many=True)
            return Run(points, shortlist, self._settle_by_duplicates(shortlist, own, k)), room

        runs, rooms = zip(*spread(start, slices(len(self.points), RUN_POINTS)), strict=True)
        sieve = PairSieve(self.embedded, np.concatenate([run.shortlist.bounds for run in runs]))
        if sieve.blurred(np.concatenate(rooms)).mean() > MOST_BLURRED:
            return None
        self.candidates += compare_all_pairs(sieve, runs, spread)
        self.comparisons += len(self.points) ** 2 // 2
        results = spread(Shortlist.result, (run.shortlist for run in runs))
        places = np.argsort(askers)[rows]
        return Found(*(np.concatenate(parts)[places] for parts in zip(*results, strict=True)))

    def _own_batch(self, rows: Array, k: int) -> tuple[Batch, Array, Array]:
        """For rows in the order of their points: their batch, and each of its queries' leaf and point."""
        points = self.members.point_of[rows]
        starts = run_starts(points)
        own = points[starts]
        bounds = np.where(self.members.counts[own] >= k, 0.0, np.inf)
        batch = Batch(self.points.take(own, axis=0), bounds, np.cumsum(starts) - 1, rows)
        return batch, np.searchsorted(self.layout.edges, own, side="right") - 1, own

    def _search(self, batch: Batch, homes: Array, k: int, own: Array | None) -> Found:
        embedded = self.metric.embed(batch.points)
        sources, room = self._bound_from_home(batch, embedded, homes, k)
        shortlist = Shortlist(batch, k, self.points, self.members, self.metric)
        frames = [
            np.arange(len(homes)) if own is None else np.flatnonzero(self._settle_by_duplicates(shortlist, own, k))
        ]
        while frames:
            if not len(queries := frames.pop()):
                continue
            sieve = Sieve(embedded.take(queries, axis=0), shortlist.bounds[queries])
            blurred = sieve.blurred(room[queries])
            if len(queries) <= SMALLEST_FRAME or not blurred.any():
                self._sweep(sieve, queries, shortlist, sources[queries], own is not None)
            elif blurred.mean() < 0.5:
                frames += queries[blurred], queries[~blurred]
            else:
                frames += np.array_split(queries, 2)
        return shortlist.result()

    def _settle_by_duplicates(self, shortlist: Shortlist, own: Array, k: int) -> Array:
        """A point that stands for k rows is offered itself. Returns which of the `own` points must still search."""
        is_searching: Array = self.members.counts[own] < k
        shortlist.offer(np.flatnonzero(~is_searching), own[~is_searching])
        return is_searching

    def _bound_from_home(self, batch: Batch, embedded: Array, homes: Array, k: int) -> tuple[Array, Array]:
        """Give each unbounded query a first bound: its distance to k likely points in or beside its own leaf.

        Returns the start and stop of the run that each query's points came from, and a distance that holds few points.
        """
        sources, room = np.zeros((len(homes), 2), dtype=np.int64), np.zeros(len(homes))
        taken = max(k, FEW_POINTS)
        if len(self.points) < taken:
            return sources, room
        unbounded = np.flatnonzero(np.isinf(batch.bounds))
        likely = np.empty((len(unbounded), taken), dtype=np.int64)
        for leaf, at_home in rows_by_value(homes[unbounded]):
            start = min(self.layout.edges[leaf], len(self.points) - taken)
            stop = max(self.layout.edges[leaf + 1], start + taken)
            sources[unbounded[at_home]] = start, stop
            for part in slices(len(at_home), BATCH_CELLS // (stop - start) + 1):
                queries = embedded.take(unbounded[at_home[part]], axis=0)
                points = self.embedded[start:stop] - queries[0]
                scores = (queries[0] - queries) @ points.T + np.einsum("ij,ij->i", points, points) / 2
                likely[at_home[part]] = start + _smallest(scores, taken)
        askers = np.repeat(unbounded, taken)
        distances = paired_distances(self.metric, batch.points, askers, self.points, likely.ravel()).reshape(-1, taken)
        batch.bounds[unbounded], room[unbounded] = distances[:, :k].max(axis=1), distances[:, -1]
        return sources, room

    def _sweep(self, sieve: Sieve, queries: Array, shortlist: Shortlist, sources: Array, at_home: bool) -> None:
        self._sift(self._tree.visits(sieve), sieve, queries, shortlist)

    def _sift(self, visits: Iterable[tuple[slice, Array]], sieve: Sieve, queries: Array, shortlist: Shortlist) -> None:
        for run, visitors in visits:
            self.comparisons += len(visitors) * int(run.stop - run.start)
            for query, point in sieve.candidates(visitors, self.embedded[run]):
                self.candidates += len(query)
                shortlist.offer(queries[query], run.start + point)
                if shortlist.is_due:
                    shortlist.review()
                    sieve.tighten(shortlist.bounds[queries])


def _smallest(scores: Array, k: int) -> Array:
    """The columns of each row's k smallest scores, which are overwritten."""
    if k > 16:
        return np.argpartition(scores, k - 1, axis=1)[:, :k]
    columns = np.empty((len(scores), k), dtype=np.int64)
    for column in columns.T:  # a few passes of argmin are faster than one of argpartition
        column[:] = scores.argmin(axis=1)
        scores[np.arange(len(scores)), column] = np.inf
    return columns
