"""Cuts a space into balanced blocks, and tells which blocks can hold a row's neighbours."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from smote_enc_spark.neighbors.arrays import Array

SPLIT_SAMPLE = 2048
LEAST_SAMPLED = 32  # fewer rows say too little about where a cut belongs
LEAST_SHARE = 1 / 16
ROUNDING = 1 + 1e-9
ALL_KEYS = -(2**63), 2**63 - 1

NEIGHBOR = np.dtype([("distance", "f8"), ("key", "i8"), ("block", "i4"), ("cls", "i4"), ("reach", "f4")])
"""A neighbour as it travels between blocks. `reach` is set only while the approximate search is calibrated."""


@dataclass(frozen=True)
class Split:
    """Rows below `cut` on `axis` go left. With no axis the cut is on the key, which parts even identical rows."""

    axis: int | None
    cut: float
    left: "Split | int"
    right: "Split | int"


@dataclass(frozen=True)
class Blocks:
    root: Split | int = 0
    count: int = 1

    @classmethod
    def from_sample(cls, points: Array, most_sampled: float) -> "Blocks":
        """Cut the space until no block holds more than about `most_sampled` of the sampled `points`."""
        numbers = count()

        def by_place(rows: Array) -> Split | int:
            parts = math.ceil(len(rows) / most_sampled)
            can_cut = parts > 1 and len(rows) >= LEAST_SAMPLED
            axis, cut = _balanced_cut(points[rows[:: len(rows) // SPLIT_SAMPLE + 1]]) if can_cut else (None, 0.0)
            if axis is None:
                # Keys are uniform, so equal spans of them hold equal shares of any rows.
                return by_key([ALL_KEYS[0] + 2**64 * part // parts for part in range(parts)])
            left = points[rows, axis] < cut
            return Split(axis, cut, by_place(rows[left]), by_place(rows[~left]))

        def by_key(first_keys: list[int]) -> Split | int:
            if not (middle := len(first_keys) // 2):
                return next(numbers)
            return Split(None, first_keys[middle], by_key(first_keys[:middle]), by_key(first_keys[middle:]))

        return cls(by_place(np.arange(len(points))), next(numbers))

    def locate(self, points: Array, keys: Array) -> Iterator[tuple[int, Array]]:
        """Each block, with the rows that belong in it."""
        pending = [(self.root, np.arange(len(points)))]
        while pending:
            node, rows = pending.pop()
            if not len(rows):
                continue
            if isinstance(node, int):
                yield node, rows
            else:
                left = (keys[rows] if node.axis is None else points[rows, node.axis]) < node.cut
                pending += [(node.left, rows[left]), (node.right, rows[~left])]

    def within_reach(self, points: Array, keys: Array, last: Array) -> Iterator[tuple[int, Array]]:
        """Each block, with the rows for which it may hold a better neighbour than `last`, their k-th so far."""
        bounds = last["distance"] * ROUNDING
        last_turns = (last["key"] - keys).view(np.uint64)

        def walk(
            node: Split | int, rows: Array, gaps: Array, box: dict[int, tuple[float, float]], span: tuple[int, int]
        ) -> Iterator[tuple[int, Array]]:
            if not len(rows):
                return
            if isinstance(node, int):
                yield node, rows
            elif node.axis is None:
                for child, (low, high) in (
                    (node.left, (span[0], int(node.cut) - 1)),
                    (node.right, (int(node.cut), span[1])),
                ):
                    # A row with k duplicates can gain only duplicates whose keys come sooner after its own.
                    sooner = (np.int64(low) - keys[rows]).view(np.uint64) <= last_turns[rows]
                    keep = (bounds[rows] > 0) | sooner | ((keys[rows] >= low) & (keys[rows] <= high))
                    yield from walk(child, rows[keep], gaps[keep], box, (low, high))
            else:
                values = points[rows, node.axis]
                whole = box.get(node.axis, (-np.inf, np.inf))
                before = np.square(values - values.clip(*whole))
                for child, side in (node.left, (whole[0], node.cut)), (node.right, (node.cut, whole[1])):
                    wider = gaps + (np.square(values - values.clip(*side)) - before)
                    keep = wider <= bounds[rows]
                    yield from walk(child, rows[keep], wider[keep], box | {node.axis: side}, span)

        return walk(self.root, np.arange(len(points)), np.zeros(len(points)), {}, ALL_KEYS)


def _balanced_cut(sample: Array) -> tuple[int | None, float]:
    """Of the cuts beside each axis's median, the one that best separates its two sides."""
    values = np.sort(sample, axis=0)
    size, axes = len(values), np.arange(values.shape[1])
    medians = values[size // 2]
    below, through = (values < medians).sum(axis=0), (values <= medians).sum(axis=0)
    left = np.where(size - 2 * below <= 2 * through - size, below, through)
    share = left / size
    balanced = np.minimum(share, 1 - share) >= LEAST_SHARE
    if not balanced.any():
        return None, 0.0
    # Held off the tails, so that a few outliers do not pick the axis.
    tail = int(size * LEAST_SHARE / 2)
    trimmed = values.clip(values[tail], values[-1 - tail]) - medians
    pull = np.abs(np.cumsum(trimmed - trimmed.mean(axis=0), axis=0)[left - 1, axes])
    axis = int(np.where(balanced, pull, -1).argmax())
    return axis, float(values[left[axis], axis])


def merge(keys: Array, first: Array, second: Array) -> Array:
    """The best of two lists of `NEIGHBOR` for each base: by distance, then by (key − base's key) mod 2⁶⁴."""
    both = np.hstack([first, second])
    turns = (both["key"] - keys[:, None]).view(np.uint64)
    best = np.lexsort((turns, both["distance"]), axis=1)[:, : first.shape[1]]
    return np.take_along_axis(both, best, axis=1)
