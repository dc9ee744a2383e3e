"""A KD-tree with leaves large enough for a matrix product, walked by a whole batch of queries at once."""

from collections.abc import Iterator

import numpy as np

from smote_enc_spark.neighbors.arrays import Array
from smote_enc_spark.neighbors.rotation import Rotation
from smote_enc_spark.neighbors.sieve import Sieve

LEAF_SIZE = 384
LARGEST_LEAF = 16_384
FEW_QUERIES = 12  # Below one query in its square, building is most of the cost.
SPLIT_SAMPLE = 256
LEVELS_AT_ONCE = 3
LARGEST_WHOLE = 3000  # the points of a node that may be sifted whole
FEW_PAIRS = 12  # for each query of a batch: so few cost less to compare than to prune
NEARLY_ALL = 0.95
MAX_DEPTH = 64  # on one-hot columns each split peels off one level, so below this depth nodes are simply halved


def choose_split(sample: Array) -> tuple[int, float]:
    """The axis and the cut that part the rows most clearly. Some rows are below the cut unless all are equal."""
    values = np.sort(sample, axis=0)
    size, tail = len(values), len(values) // 8
    below = np.arange(1, size)[:, None]
    balance = below * (size - below)
    offsets = values - values[size // 2]
    between_means = -np.cumsum(offsets - offsets.mean(axis=0), axis=0)[:-1] * (size / balance)
    # An empty gap counts too: it lies between two levels or clusters, and every query must cross it.
    gaps = np.diff(values, axis=0)
    # Holding the cut off the tails keeps the tree shallow.
    allowed = (gaps > 0) & (values[1:] >= values[tail]) & (values[:-1] <= values[-1 - tail])
    scores = (between_means + gaps) * np.sqrt(balance) * allowed
    last_below, axis = divmod(int(scores.argmax()), sample.shape[1])
    return axis, float(values[last_below + 1, axis])


class KDTree:
    """The layout of the exact search."""

    def __init__(self, points: Array, queries_per_row: float = 1.0) -> None:
        # Where few rows ask, small leaves cost more to build than they save.
        self._leaf_size = min(LARGEST_LEAF, LEAF_SIZE * max(queries_per_row**-0.5, 1 / queries_per_row / FEW_QUERIES))
        self.order = np.arange(len(points))
        self._splits: list[tuple[int, float]] = []
        self._children: list[tuple[int, ...]] = []
        self._leaf_of: dict[int, int] = {}
        self._runs: list[slice] = []
        self._boxes: list[Array] = []
        edges = [0]
        self._rotation = Rotation.fit(points) if len(points) > self._leaf_size else Rotation(points[0], None)
        self._grow(self._rotation.apply(points), len(points), edges, depth=0)
        self.edges = np.array(edges)
        self._corners = self._rotation.widen(np.stack(self._boxes))
        del self._boxes

    def _grow(self, points: Array, stop: int, edges: list[int], depth: int) -> int:
        """Add the subtree of the points from the last edge up to `stop`, and return its root."""
        start = edges[-1]
        rows = self.order[start:stop]
        children: tuple[int, ...] = ()
        axis, cut = 0, 0.0
        if len(rows) <= self._leaf_size:
            self._leaf_of[len(self._children)] = len(edges) - 1
            edges.append(stop)
            extent = points.take(rows, axis=0).T.copy()
        else:
            axis, cut = choose_split(points.take(rows[:: len(rows) // SPLIT_SAMPLE + 1], axis=0))
            below = points[rows, axis] < cut
            if depth > MAX_DEPTH or not below.any():
                below = np.arange(len(rows)) < len(rows) // 2
            middle = start + int(np.count_nonzero(below))
            rows[:] = np.concatenate([rows.compress(below), rows.compress(~below)])
            children = tuple(self._grow(points, end, edges, depth + 1) for end in (middle, stop))
            extent = np.concatenate([self._boxes[child] for child in children]).T
        self._splits.append((axis, cut))
        self._children.append(children)
        self._runs.append(slice(start, stop))
        self._boxes.append(np.stack([extent.min(axis=1), extent.max(axis=1)]))
        return len(self._children) - 1

    def home(self, points: Array) -> Array:
        """The leaf that each point falls in."""
        points = self._rotation.apply(points)
        leaves = np.empty(len(points), dtype=np.int64)
        pending = [(len(self._children) - 1, np.arange(len(points)))]
        while pending:
            node, rows = pending.pop()
            if node in self._leaf_of:
                leaves[rows] = self._leaf_of[node]
            elif len(rows):
                axis, cut = self._splits[node]
                below = points[rows, axis] < cut
                pending += zip(self._children[node], (rows[below], rows[~below]), strict=True)
        return leaves

    def visits(self, sieve: Sieve) -> Iterator[tuple[slice, Array]]:
        """Runs of points, with the queries whose ball meets their box. Near ones come first, so balls shrink early."""
        center = self._rotation.apply(sieve.center)
        coordinates = sieve.frame(self._rotation.apply(sieve.queries), center).T.copy()
        pending = [(len(self._children) - 1, np.arange(len(sieve)), np.zeros(len(sieve), dtype=np.float32))]
        while pending:
            node, queries, gaps = pending.pop()
            queries = queries.compress(gaps <= sieve.limits.take(queries))
            if not len(queries):
                continue
            run = self._runs[node]
            size = run.stop - run.start
            if node in self._leaf_of or (size <= LARGEST_WHOLE and len(queries) * size < FEW_PAIRS * len(sieve)):
                yield run, queries
                continue
            nodes = self._descendants(node)
            boxes = sieve.frame(self._corners[nodes], center)[..., None]
            to_nodes = _box_distances(coordinates.take(queries, axis=1), boxes)
            if size <= LARGEST_WHOLE and (to_nodes <= sieve.limits.take(queries)).mean() > NEARLY_ALL:
                yield run, queries  # its boxes prune nothing
            else:
                pending += [(nodes[i], queries, to_nodes[i]) for i in np.argsort(-to_nodes.sum(axis=1))]

    def _descendants(self, node: int) -> list[int]:
        nodes = [node]
        for _ in range(LEVELS_AT_ONCE):
            nodes = [child for parent in nodes for child in self._children[parent] or (parent,)]
        return nodes


def _box_distances(coordinates: Array, boxes: Array) -> Array:
    """From each box, given as its lowest and highest corner, to each column of `coordinates`."""
    # NumPy copies a broadcast operand into its buffer if the rows are shorter than that, at thrice the cost.
    usual = np.setbufsize(128)
    try:
        gaps = coordinates.clip(boxes[:, 0], boxes[:, 1])
        gaps -= coordinates
    finally:
        np.setbufsize(usual)
    distances: Array = np.ones(len(coordinates), dtype=np.float32) @ np.square(gaps, out=gaps)
    return distances
