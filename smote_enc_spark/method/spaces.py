"""From a class's statistics to the space in which its neighbours are found."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from smote_enc_spark.errors import (
    InvalidInputError,
)
from smote_enc_spark.method.classes import Classes
from smote_enc_spark.method.encoding import Encoding
from smote_enc_spark.method.frozen import FrozenDict
from smote_enc_spark.method.levels import Levels
from smote_enc_spark.method.moments import Moments
from smote_enc_spark.neighbors.arrays import Array
from smote_enc_spark.neighbors.metric import MAX_BUCKETS, Metric

FARTHEST = 1e150  # its square, summed over every column, is still a finite float64
FIRST_UNSEEN_CODE = 2**32
MAX_SPREAD = 1e100
BYTES_PER_ROW = 16  # its key, class and label offset
BYTES_PER_LEVEL = 12  # its hash and its offset, besides its text
LONGEST_ROWS = 4096


def as_floats(column: Any) -> Array:
    """A numeric Arrow column as float64, with NaN for null."""
    return np.asarray(column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


@dataclass(frozen=True)
class ContinuousAxis:
    column: str
    mean: float
    scale: float | None
    """None leaves the values as they are."""

    def encode(self, rows: pa.Table) -> Array:
        values = as_floats(rows[self.column])
        values = np.where(np.isfinite(values), values, self.mean)
        if self.scale is not None:
            with np.errstate(over="ignore"):  # halves, because the difference of two finite floats may be infinite
                values = (values / 2 - self.mean / 2) * (2 * self.scale)
        return values.clip(-FARTHEST, FARTHEST)


@dataclass(frozen=True)
class NominalAxis:
    """Looks up a level by its 64-bit hash."""

    column: str
    hashes: Array
    """Ascending."""
    values: Array
    unseen: float | None
    """The value of any other level. None gives each a code of its own."""

    def __post_init__(self) -> None:
        self.hashes.flags.writeable = self.values.flags.writeable = False

    def encode(self, rows: pa.Table) -> Array:
        hashes = rows[self.column].to_numpy()
        positions = np.searchsorted(self.hashes, hashes).clip(max=len(self.hashes) - 1)
        unseen = FIRST_UNSEEN_CODE + (hashes.view(np.uint64) >> np.uint64(12)) if self.unseen is None else self.unseen
        return np.where(self.hashes[positions] == hashes, self.values[positions], unseen)


@dataclass(frozen=True)
class Space:
    """The encoder that is broadcast to the executors: it turns rows into the points whose distances count."""

    axes: tuple[ContinuousAxis | NominalAxis, ...]
    metric: Metric

    @property
    def width(self) -> int:
        """The widest that a point gets during a search."""
        return self.metric.embedded_width(max(1, len(self.axes)))

    @property
    def point_bytes(self) -> int:
        """What an index holds for each point. Level codes are held both as they are and embedded."""
        return 8 * (self.width + len(self.axes) * bool(self.metric.level_counts))

    def encode(self, rows: pa.Table) -> Array:
        points = np.zeros((max(1, len(self.axes)), len(rows)))
        for coordinates, axis in zip(points, self.axes, strict=False):
            coordinates[:] = axis.encode(rows)
        return points.T.copy()


@dataclass(frozen=True)
class Statistics:
    """Features go by their slots."""

    moments: Mapping[int, Mapping[str, Moments]]
    """Within each class that gets a space."""
    overall: Mapping[str, Moments]
    """Over all labelled rows, where that is needed."""
    levels: Mapping[str, Levels]


@dataclass(frozen=True)
class ClassSpace:
    """All that the statistics say about one class. Features go by their names."""

    median_std: float
    encodings: FrozenDict[str, FrozenDict[Any, float]]
    """χ·m, for the levels that occur in the class."""
    scales: FrozenDict[str, float]
    own: Space
    shared: Space
    """For a search over all classes, in which columns without spread in the class count too."""
    row_bytes: int
    long_row_bytes: int


def class_space(
    classes: Classes,
    cls: int,
    statistics: Statistics,
    m: float,
    values: Mapping[str, Array],
    encoding: Encoding,
    scaling: str,
) -> ClassSpace:
    """`values` holds the number of each level, for each nominal feature."""
    roles, moments = classes.roles, statistics.moments[cls]
    shared = _continuous_axes(classes, cls, statistics, m, scaling)
    own = {axis.column: axis for axis in shared if moments[axis.column].std}
    scales = {f.name: (own[f.slot].scale or 1.0) if f.slot in own else 0.0 for f in roles.continuous}

    own_levels, shared_levels, encodings = [], [], {}
    numbers = sum(16 if feature.kind == "decimal" else 8 for feature in roles.continuous)
    row_bytes = long_row_bytes = float(BYTES_PER_ROW + len(str(classes.labels[cls]).encode()) + numbers)
    for feature in roles.nominal:
        levels, its_values = statistics.levels[feature.slot], values[feature.slot]
        observed = levels.observed(cls)
        seen = np.flatnonzero(observed)
        unseen = -m if encoding.gives_numbers else None
        own_levels.append(NominalAxis(feature.hash_slot, levels.hashes[seen], its_values[seen], unseen))
        every_level = NominalAxis(feature.hash_slot, levels.hashes, its_values, unseen)
        shared_levels.append(every_level if encoding.needs_every_level else own_levels[-1])
        if encoding.gives_numbers:
            encodings[feature.name] = FrozenDict({levels.values[i]: float(its_values[i]) for i in seen})
        row_bytes += BYTES_PER_LEVEL + np.average(levels.sizes, weights=observed)
        long_row_bytes += BYTES_PER_LEVEL + _mean_of_longest(levels.sizes, observed)

    counts = () if encoding.gives_numbers else tuple(len(axis.hashes) for axis in own_levels)
    return ClassSpace(
        median_std=m,
        encodings=FrozenDict(encodings),
        scales=FrozenDict(scales),
        own=Space((*own.values(), *own_levels), Metric(counts, m)),
        shared=Space((*shared, *shared_levels), Metric(tuple(min(n + 1, MAX_BUCKETS) for n in counts), m)),
        row_bytes=int(row_bytes),
        long_row_bytes=int(long_row_bytes),
    )


def _continuous_axes(
    classes: Classes, cls: int, statistics: Statistics, m: float, scaling: str
) -> list[ContinuousAxis]:
    """Of the features that have spread in the class, or else over all rows."""
    axes, extreme_columns = [], []
    for feature in classes.roles.continuous:
        here = statistics.moments[cls][feature.slot]
        everywhere = statistics.overall.get(feature.slot, here)
        if not (deviation := here.std or everywhere.std):
            continue
        if (
            (scaling == "none" and deviation > MAX_SPREAD)
            or (deviation >= m > MAX_SPREAD)
            or deviation <= m < 1 / MAX_SPREAD
        ):
            extreme_columns.append(f"{feature.name!r} ({deviation:.3g})")
        scale = m / deviation if scaling == "standard" else None
        axes.append(ContinuousAxis(feature.slot, (here if here.count else everywhere).mean, scale))
    if extreme_columns:
        raise InvalidInputError(
            f"In class {classes.labels[cls]!r}, these standard deviations cannot be squared in float64:"
            f" {', '.join(extreme_columns)}. Rescale the columns, or replace sentinels for missing values with null."
        )
    return axes


def _mean_of_longest(sizes: Array, rows: Array) -> float:
    order = np.argsort(-sizes)
    taken = np.diff(np.cumsum(rows[order]).clip(max=LONGEST_ROWS), prepend=0)
    return float(np.average(sizes[order], weights=taken))
