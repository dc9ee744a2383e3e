"""What a neighbour search covers, and what it will cost."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa

from smote_enc_spark.method.draws import key_limit
from smote_enc_spark.method.spaces import Space
from smote_enc_spark.neighbors.approximate import CALIBRATION_ROWS, ApproximateIndex, choose_reach
from smote_enc_spark.neighbors.arrays import Array
from smote_enc_spark.neighbors.blocks import Blocks
from smote_enc_spark.neighbors.cost import PROBES, Work
from smote_enc_spark.neighbors.index import BATCH_ROWS, Index

SAMPLE_ROWS = 16_384  # A larger search is measured on a sample of this size.
LEAST_MEASURED_PAIRS = 16_000_000  # Fewer take no longer to compare than to measure.
WORTH_APPROXIMATING = 0.15  # of all pairs; where the KD-tree compares fewer, k-means cells are no faster
NEIGHBORS_PER_CHUNK = 1 << 20
LEAST_QUERIES_PER_CHUNK = 2000


@dataclass(frozen=True)
class SearchSpec:
    """One search: some rows ask for their `k` nearest among `rows` rows, in the `space` of class `cls`."""

    cls: int
    space: Space
    k: int
    rows: int
    row_bytes: int = 0
    """Of a parent's values, on average."""
    long_row_bytes: int = 0
    """The same among the longest rows, which may all fall in one block."""
    among_all_classes: bool = False
    askers: int | None = None
    """In a search among all classes, the rows of class `cls`, if they alone ask."""
    share_asking: float = 1.0
    min_recall: float = 1.0
    is_approximate: bool = False
    """Whether it uses its `min_recall`, as it does once a sample has shown that to pay."""
    reach: float | None = None
    """None for the exact search; infinite while the approximate one is calibrated."""
    blocks: Blocks = Blocks()  # noqa: RUF009
    work: Work = Work()  # noqa: RUF009

    @property
    def queries(self) -> int:
        return self.askers or self.rows

    @property
    def core_seconds(self) -> float:
        return self.work.core_seconds(self.queries, self.rows, self.space.width)

    def is_worth_measuring(self, growth: float = 1.0) -> bool:
        """Once its rows have multiplied by `growth`."""
        return self.rows * growth > SAMPLE_ROWS and self.queries * self.rows * growth**2 > LEAST_MEASURED_PAIRS

    def members(self, rows: pa.Table) -> pa.Table:
        return rows if self.among_all_classes else rows.filter(rows["cls"].to_numpy() == self.cls)

    def asking(self, keys: Array, classes: Array) -> Array:
        return np.flatnonzero(((self.askers is None) | (classes == self.cls)) & (keys <= key_limit(self.share_asking)))

    def index(self, points: Array) -> Index:
        metric = self.space.metric
        if self.reach is None:
            return Index(points, metric, self.queries / self.rows)
        return ApproximateIndex(points, metric, self.reach)

    def measured(self, sample: Array, probes: int = PROBES) -> "SearchSpec":
        """With its work, from the points of a sample whose first `probes` stand for the queries."""
        measure = partial(Work.measure, sample, self.space.metric, self.k, probes)
        exact = measure()
        prunes_little = exact.comparisons.among(self.rows) > WORTH_APPROXIMATING * self.rows
        if self.min_recall < 1 and self.rows > SAMPLE_ROWS and prunes_little:
            return replace(self, work=measure(self.min_recall), is_approximate=True)
        return replace(self, work=exact)

    def whole_index(self, points: Array) -> tuple[Index, float | None]:
        """Of all the search's points. If it `is_approximate`, also the recall that a sample of them shows."""
        if not self.is_approximate:
            return self.index(points), None
        index = ApproximateIndex(points, self.space.metric)
        sample = np.arange(min(CALIBRATION_ROWS, len(points)))
        needed = index.own_reach_needed(sample, index.neighbors(sample, self.k))
        index.reach, recall = choose_reach(needed, self.min_recall)
        return (index if np.isfinite(index.reach) else self.index(points)), recall

    def query_chunks(self, index: Index, is_asking: Array, workers: int) -> list[Array]:
        """The rows that ask, in equally many chunks for each worker. Near rows go together, which a search rewards."""
        rows = index.members.rows_by_point()
        rows = rows[is_asking[rows]]
        most = min(BATCH_ROWS, NEIGHBORS_PER_CHUNK // self.k)
        workers = min(workers, len(rows) // LEAST_QUERIES_PER_CHUNK + 1)
        return np.array_split(rows, workers * math.ceil(len(rows) / most / workers))


def up_to_key(rows: pa.Table, limit: int) -> pa.Table:
    """Of rows in the order of their keys."""
    return rows.slice(0, np.searchsorted(rows["key"].to_numpy(), limit, side="right"))


@dataclass(frozen=True)
class SearchCost:
    """An estimate for all the searches of a run, from a sample."""

    comparisons: int = 0
    pairs: int = 0
    core_seconds: float = 0.0

    @classmethod
    def of(cls, specs: Sequence[SearchSpec]) -> "SearchCost":
        return cls(
            sum(round(spec.queries * spec.work.comparisons.among(spec.rows)) for spec in specs),
            sum(spec.queries * spec.rows for spec in specs),
            sum(spec.core_seconds for spec in specs),
        )

    def __str__(self) -> str:
        if self.core_seconds < 1:
            return "under a core-second"
        unit, size = next(u for u in (("hours", 3600), ("minutes", 60), ("seconds", 1)) if self.core_seconds >= u[1])
        amount = float(f"{self.core_seconds / size:.2g}")
        share = f"{self.comparisons / self.pairs:.1%} of all pairs"
        return f"about {amount:,g} core-{unit} for {self.comparisons:.1e} comparisons, {share}"


@dataclass(frozen=True)
class Searches:
    """All the searches that one resampling needs, with their plan and cost."""

    plan: str | None = None
    cost: SearchCost | None = None
    own: tuple[SearchSpec, ...] = ()
    """Of each raised class among its own rows."""
    scoring: tuple[SearchSpec, ...] = ()
    """By which a variant scores its bases."""
