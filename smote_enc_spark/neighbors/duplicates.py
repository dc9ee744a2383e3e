"""Identical points, collapsed into one, so that a search costs the same however often a row repeats."""

from dataclasses import dataclass

import numpy as np

from smote_enc_spark.neighbors.arrays import Array, ramps, run_starts, scramble


def group_duplicates(points: Array) -> tuple[Array, Array]:
    """Each row's group, and one row of each group. The rows of a group are identical."""
    bits = (points + 0.0).view(np.uint64)  # adding zero turns −0.0 into 0.0
    bits ^= bits >> np.uint64(32)
    hashes = bits @ (scramble(np.arange(1, points.shape[1] + 1, dtype=np.uint64)) | np.uint64(1))
    order = np.argsort(hashes)
    starts = run_starts(hashes[order])
    repeats = np.flatnonzero(~starts)
    # A collision of hashes only splits a group, and its parts then tie.
    starts[repeats] = (points.take(order[repeats], axis=0) != points.take(order[repeats - 1], axis=0)).any(axis=1)
    groups = np.empty(len(points), dtype=np.int64)
    groups[order] = np.cumsum(starts) - 1
    return groups, order[starts]


@dataclass(frozen=True)
class Members:
    """The rows that stand behind each distinct point."""

    point_of: Array
    counts: Array
    starts: Array
    codes: Array
    """point × rows + row for every row, ascending."""

    @classmethod
    def of(cls, point_of: Array) -> "Members":
        counts = np.bincount(point_of)
        codes = np.sort(point_of * len(point_of) + np.arange(len(point_of)))
        return cls(point_of, counts, np.cumsum(counts) - counts, codes)

    def rows_by_point(self) -> Array:
        return self.codes % len(self.codes)

    def following(self, points: Array, origins: Array, most: int) -> tuple[Array, Array]:
        """Up to `most` rows of each point, counting on from its origin row and wrapping round; and whose they are."""
        counts, starts = self.counts[points], self.starts[points]
        first = np.zeros(len(points), dtype=np.int64)
        crowded = np.flatnonzero(counts > most)
        first[crowded] = np.searchsorted(self.codes, points[crowded] * len(self.codes) + origins[crowded])
        first[crowded] -= starts[crowded]
        taken = np.minimum(counts, most)
        source = np.repeat(np.arange(len(points)), taken)
        places = (first[source] + ramps(taken)) % counts[source] + starts[source]
        return self.codes[places] % len(self.codes), source
