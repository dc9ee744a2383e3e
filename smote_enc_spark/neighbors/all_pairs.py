"""Where a tree prunes little, every pair of points is compared once, and its product serves both of them."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from smote_enc_spark.neighbors.arrays import Array, rare_positions, slices
from smote_enc_spark.neighbors.shortlist import Shortlist
from smote_enc_spark.neighbors.sieve import Sieve

RUN_POINTS = 2048
TILE_ROWS, TILE_COLUMNS = 256, 512

Spread = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
"""`map`, or its like on several threads."""


@dataclass(frozen=True)
class Run:
    """Consecutive points, each of which is a query."""

    points: slice
    shortlist: Shortlist
    is_searching: Array
    """False for a point whose own duplicates are its neighbours."""
    lock: threading.Lock = field(default_factory=threading.Lock)


class PairSieve(Sieve):
    """All points in one frame. The proof in `sieve.py` holds with either point of a pair as the query."""

    def __init__(self, points: Array, bounds: Array) -> None:
        super().__init__(points, bounds)
        self._rows[:, -1] = self._norms
        self._own_columns = self._columns(points)

    def pairs(self, first: Run, second: Run) -> Iterator[tuple[Run, Array, Array]]:
        """Either run, some of its queries, and for each a point of the other run that may lie within its bound."""
        rows, columns = self._rows[first.points], self._own_columns[:, second.points]
        row_limits, column_limits = self._limits(first)[:, None], self._limits(second)
        for strip in slices(len(column_limits), TILE_COLUMNS):
            tile_columns = columns[:, strip].copy()
            within = np.empty((2, len(rows), tile_columns.shape[1]), dtype=bool)
            for part in slices(len(rows), TILE_ROWS):
                distances = rows[part] @ tile_columns
                np.less_equal(distances, row_limits[part], out=within[0, part])
                np.less_equal(distances, column_limits[strip], out=within[1, part])
            row, column = rare_positions(within[0])
            yield first, row, second.points.start + strip.start + column
            if second is not first:
                row, column = rare_positions(within[1])
                yield second, strip.start + column, first.points.start + row

    def _limits(self, run: Run) -> Array:
        bounds = self.in_units(run.shortlist.bounds)
        limits: Array = (bounds + self._margins_of(self._norms[run.points], bounds)).astype(np.float32)
        return limits


def compare_all_pairs(sieve: PairSieve, runs: Sequence[Run], spread: Spread) -> int:
    """Offers each run's shortlist its candidates, and returns their number."""
    # By their exclusive or, near runs meet first, and pairs that follow each other seldom wait for one lock.
    numbers = sorted(((i, j) for j in range(len(runs)) for i in range(j + 1)), key=lambda pair: pair[0] ^ pair[1])
    return sum(spread(partial(_compare, sieve), [(runs[i], runs[j]) for i, j in numbers]))


def _compare(sieve: PairSieve, pair: tuple[Run, Run]) -> int:
    offered = 0
    for run, queries, points in sieve.pairs(*pair):
        wanted = run.is_searching[queries]
        offered += len(queries)
        with run.lock:
            run.shortlist.offer(queries[wanted], points[wanted])
            if run.shortlist.is_due:
                run.shortlist.review()
    return offered
