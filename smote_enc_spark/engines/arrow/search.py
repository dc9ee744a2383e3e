"""Searches among rows that are all in this process, each with one index that all threads share."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pyarrow as pa

from smote_enc_spark.engines.arrow.pieces import Columns
from smote_enc_spark.engines.arrow.rows import LabelledTable, feature_columns, keys_from, row_hashes
from smote_enc_spark.engines.arrow.threads import cores, in_parallel, serial_blas
from smote_enc_spark.method.search import SAMPLE_ROWS, SearchSpec
from smote_enc_spark.method.spaces import Space
from smote_enc_spark.neighbors.all_pairs import Spread
from smote_enc_spark.neighbors.arrays import Array, slices
from smote_enc_spark.neighbors.blocks import NEIGHBOR
from smote_enc_spark.neighbors.cost import PROBES
from smote_enc_spark.neighbors.index import Index
from smote_enc_spark.neighbors.shortlist import Found

R = TypeVar("R")
ENCODED_TOGETHER = 2**15


@dataclass(frozen=True)
class Searched:
    """Rows in the order of their keys."""

    keys: Array
    cls: Array
    features: pa.Table
    order: Array | None = None
    """Each one's position in `features`, unless those are in that order too."""

    @classmethod
    def of(cls, keys: Array, classes: Array, features: pa.Table) -> "Searched":
        order = np.argsort(keys)
        return cls(keys[order], classes[order], features, order)

    def points(self, space: Space, rows: Array | None = None) -> Array:
        if rows is not None:
            return space.encode(self.features.take(rows if self.order is None else self.order[rows]))
        points = np.empty((len(self.keys), max(1, len(space.axes))))
        places = np.arange(len(points))
        if self.order is not None:
            places[self.order] = places.copy()

        def encode(part: slice) -> None:
            points[places[part]] = space.encode(self.features[part])

        list(in_parallel(encode, list(slices(len(points), ENCODED_TOGETHER))))
        return points

    def measured(self, spec: SearchSpec) -> SearchSpec:
        """The first rows by key are a random sample. Where one class asks, some of its rows lead it."""
        probes = np.flatnonzero(self.cls == spec.cls)[:PROBES] if spec.askers else np.arange(PROBES)
        sample = np.concatenate([probes, np.setdiff1d(np.arange(SAMPLE_ROWS), probes)])
        with serial_blas():
            return spec.measured(self.points(spec.space, sample[sample < len(self.keys)][:SAMPLE_ROWS]), len(probes))

    def judge(self, spec: SearchSpec, asking: Array, judge: Callable[[Array, Array], Array]) -> tuple[Array, Array]:
        """What `judge` makes of the classes and the neighbours of the rows that are `asking`, and their nearest."""
        verdicts, nearest = np.zeros(len(self.keys)), np.zeros(len(self.keys), np.int64)

        def use(rows: Array, found: Found) -> None:
            neighbors = np.zeros(found.rows.shape, NEIGHBOR)
            neighbors["distance"], neighbors["key"] = found.distances, self.keys[found.rows]
            neighbors["cls"] = self.cls[found.rows]
            verdicts[rows], nearest[rows] = judge(self.cls[rows], neighbors), found.rows[:, 0]

        with serial_blas():
            index = spec.index(self.points(spec.space))
        list(searches([(spec, index, asking)], lambda _, *found: use(*found)))
        return verdicts, nearest


def labelled_rows(table: LabelledTable, chosen: Array, seed: int) -> tuple[Array, Array, pa.Table]:
    """The keys, classes and features of the `chosen` rows, in the table's order."""
    roles = table.classes.roles

    def read(number: int, columns: Columns) -> tuple[tuple[Array, Array | None], pa.Table]:
        columns = table.filtered(chosen, number, columns)
        return row_hashes(roles, columns), pa.table(feature_columns(roles, columns))

    hashes, features = zip(*table.table.map(read, table.table.positions), strict=True)
    return keys_from(hashes, seed), table.cls[chosen], pa.concat_tables(features)


def searches(
    wanted: Sequence[tuple[SearchSpec, Index, Array]], use: Callable[[SearchSpec, Array, Found], R]
) -> Iterator[R]:
    """For each search, its index and which rows ask. `use` gets some of those rows with their neighbours."""

    def search(chunk: tuple[SearchSpec, Index, Array, Spread]) -> R:
        spec, index, rows, spread = chunk
        return use(spec, rows, index.neighbors(rows, spec.k, spread))

    with serial_blas():
        chunks: list[tuple[SearchSpec, Index, Array, Spread]] = []
        for spec, index, asking in wanted:
            parts = spec.query_chunks(index, asking, cores())
            if index.prefers_pairs(int(asking.sum()), spec.k):  # That takes all the rows at once.
                chunks.append((spec, index, np.concatenate(parts), in_parallel))
            else:
                chunks += [(spec, index, rows, map) for rows in parts]
        yield from in_parallel(search, chunks)
