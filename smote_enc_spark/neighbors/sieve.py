"""A float32 filter that lets through every point within a query's bound, and few others.

Why none is lost. Let u = 2⁻²⁴, d the width, q a query and p a point within r of it, both measured from the frame's
centre, so that |p| ≤ |q| + r. Rounding them to float32 moves them by at most u(2|q| + r), and clipping never moves
two points apart. A float32 sum of d + 2 products errs, in any order, by at most (d + 2)u times the sum of their
sizes, here (|q| + |p|)² + r². The norms add as much again. In all, that is below (2d + 16)u · 4(|q| + r)², the margin
that `tighten` adds. Points farther than r may be misjudged freely.
"""

import math
from collections.abc import Iterator

import numpy as np

from smote_enc_spark.neighbors.arrays import Array, rare_positions, slices

ROUNDOFF = 2.0**-24
UNDERFLOW = 1e-30
FAR = 1e15  # its square, summed over every column, is still a finite float32
EVERYWHERE = 1e36
TILE = 1_000_000  # multiplications in one product: up to here OpenBLAS has a faster routine
PAIRS_AT_ONCE = 1 << 19


class Sieve:
    """A batch of queries, in a frame centred on them and scaled to them."""

    def __init__(self, queries: Array, bounds: Array) -> None:
        count, width = queries.shape
        sample = queries[:: count // 64 + 1]
        self.queries = queries
        self.center = np.sort(sample, axis=0)[len(sample) // 2]
        spread = np.median(np.abs(sample - self.center).max(axis=1)) or np.sqrt(np.median(bounds))
        self._scale = 2.0 ** -float(np.clip(np.frexp(spread)[1], -500, 500))
        # A row for each query: −2q, 1, |q|² − limit. Times a point's column of p, |p|², 1, that is distance − limit.
        framed = self.frame(queries, self.center)
        self._rows = np.ones((count, width + 2), dtype=np.float32)
        self._rows[:, :width] = -2 * framed
        self._norms = np.einsum("ij,ij->i", framed, framed)
        self.tighten(bounds)

    def __len__(self) -> int:
        return len(self._rows)

    def frame(self, points: Array, center: Array) -> Array:
        with np.errstate(over="ignore"):
            framed = ((points - center) * self._scale).astype(np.float32)
        return np.asarray(framed.clip(-FAR, FAR, out=framed))

    def in_units(self, distances: Array) -> Array:
        """Real distances, in the units of `limits`."""
        with np.errstate(over="ignore"):
            scaled: Array = np.minimum(distances * self._scale * self._scale, EVERYWHERE)
        return scaled

    def tighten(self, bounds: Array) -> None:
        self._bounds = self.in_units(bounds)
        self._margins = self._margins_of(self._norms, self._bounds)
        self.limits = (self._bounds + self._margins).astype(np.float32)
        self._rows[:, -1] = self._norms - self.limits

    def blurred(self, room: Array) -> Array:
        """The queries that need a frame nearer to them to filter well.

        Their margin dwarfs both their bound and their `room`, a distance within which few points lie.
        """
        blurred: Array = (self._margins > np.maximum(self._bounds, self.in_units(room)) / 4) & (self._bounds > 0)
        return blurred

    def candidates(self, queries: Array, points: Array) -> Iterator[tuple[Array, Array]]:
        """Pairs of a query and a position in `points` that may be within the query's bound."""
        columns = self._columns(points)
        tile_rows = max(32, TILE // columns.size)
        for lot in slices(len(queries), max(tile_rows, PAIRS_AT_ONCE // len(points))):
            some = queries[lot]
            tiles = math.ceil(len(some) / tile_rows)
            filled = np.concatenate([some, some[: -len(some) % tiles]])
            products = self._rows.take(filled.reshape(tiles, -1), axis=0) @ columns
            query, point = rare_positions(products.reshape(-1, len(points))[: len(some)] <= 0)
            yield some[query], point

    def near(self, points: Array, radii: Array) -> Iterator[Array]:
        """For each point, the queries that have it within their radius. Rounding may decide either way."""
        rows = self._rows.T.copy()
        rows[-1] = self._norms - self.in_units(radii)
        columns = self._columns(points).T.copy()
        for part in slices(len(points), max(16, PAIRS_AT_ONCE // len(self))):
            yield from map(np.flatnonzero, columns[part] @ rows <= 0)

    def _margins_of(self, norms: Array, bounds: Array) -> Array:
        reach = np.sqrt(norms) + np.sqrt(bounds)
        margins: Array = (2 * self._rows.shape[1] + 12) * ROUNDOFF * 4 * reach**2 + UNDERFLOW
        margins[norms >= FAR**2 / 4] = EVERYWHERE  # a query that may be clipped is compared with all
        return margins

    def _columns(self, points: Array) -> Array:
        framed = self.frame(points, self.center)
        columns = np.ones((self._rows.shape[1], len(points)), dtype=np.float32)
        columns[:-2] = framed.T
        np.einsum("ij,ij->i", framed, framed, out=columns[-2])
        return columns
