"""An evaluation's table in this process."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from smote_enc_spark.engines.arrow.column_types import as_doubles, as_in_spark, decoded, describe
from smote_enc_spark.engines.arrow.hashes import content_hashes, level_hashes
from smote_enc_spark.engines.arrow.pieces import Columns, Pieces
from smote_enc_spark.engines.arrow.result_size import InMemoryTable
from smote_enc_spark.engines.arrow.rows import class_positions
from smote_enc_spark.evaluation.design import Design, ModelInput
from smote_enc_spark.evaluation.folds import Dataset, Parts, Periods, no_time, refuse_untimed
from smote_enc_spark.method.roles import NUMBERS
from smote_enc_spark.method.row_keys import row_keys
from smote_enc_spark.method.xxhash import hash_long
from smote_enc_spark.neighbors.arrays import Array, rows_by_value


@dataclass
class ArrowDataset(Dataset):
    rows: Pieces
    fold_by: pa.Array | None

    @classmethod
    def of(cls, rows: Pieces, kept: Sequence[str], group: str | None, time: str | None) -> "ArrowDataset":
        table, name = rows.collect(), time or group
        fold_by = None if name is None else decoded(table[name].combine_chunks())
        return cls(Pieces.of(table.select(kept)), pa.array(_as_times(fold_by, time)) if time else fold_by)

    def stratified(self, design: Design, folds: int, rows: int, seed: int) -> AbstractContextManager[Parts]:
        targets, units = self._targets(design), self._draws(seed)
        if self.fold_by is not None:
            of_group = hash_long(content_hashes([self.fold_by]), np.array([seed]).view(np.uint64)).view(np.int64)
            units = np.where(self.fold_by.is_null().to_numpy(zero_copy_only=False), units, of_group)
        distinct, unit_of = np.unique(units[targets >= 0], return_inverse=True)
        strata, turns = np.full(len(distinct), len(design.labels)), np.empty(len(distinct), np.int64)
        np.minimum.at(strata, unit_of, targets[targets >= 0])
        for _, own in rows_by_value(strata):
            turns[own] = np.arange(len(own))
        return self._parts(design, targets, turns[unit_of] % folds)

    def periods(self, design: Design, scored: int, key_limit: int, folds: int, seed: int) -> Periods:
        targets, times, draws = self._targets(design), as_doubles(self.fold_by), self._draws(seed)
        refuse_untimed(int(np.isnan(times[targets >= 0]).sum()))
        sample = (targets == scored) & (draws <= key_limit)
        return Periods.of(list(zip(times[sample].tolist(), draws[sample].tolist(), strict=True)), folds)

    def in_time(self, design: Design, periods: Periods, rows: int, seed: int) -> AbstractContextManager[Parts]:
        targets, times, (time, draw) = self._targets(design), as_doubles(self.fold_by), periods.middle
        is_late = (times > time) | ((times == time) & (self._draws(seed) >= draw))
        return self._parts(
            design, targets, (np.searchsorted(periods.starts, times, side="right") + is_late)[targets >= 0]
        )

    def _targets(self, design: Design) -> Array:
        label = design.roles.label
        return np.concatenate(list(self.rows.map(lambda _, one: class_positions(one[label], design.labels), [label])))

    def _draws(self, seed: int) -> Array:
        hashes = self.rows.map(lambda _, columns: content_hashes(columns.values()), self.rows.positions)
        ties = None if self.fold_by is None else content_hashes([self.fold_by])
        return row_keys(np.concatenate(list(hashes)), seed, ties)

    def _parts(self, design: Design, targets: Array, numbers: Array) -> AbstractContextManager[Parts]:
        return nullcontext(ArrowParts(self.rows.collect().filter(pa.array(targets >= 0)), numbers, design))


@dataclass(frozen=True)
class ArrowParts(Parts):
    table: pa.Table
    numbers: Array
    design: Design

    def rows(self, parts: Sequence[int]) -> Pieces:
        return InMemoryTable.of(self.table.filter(pa.array(np.isin(self.numbers, parts))))

    def sizes(self) -> list[tuple[int, int, int, float, int]]:
        targets, weights = self._columns(Pieces.of(self.table), [])
        is_usable, classes = (weights >= 0) & np.isfinite(weights), len(self.design.labels)
        return [
            (*divmod(group, classes), len(own), float(np.sort(weights[own]).sum()), int(is_usable[own].sum()))
            for group, own in rows_by_value(self.numbers * classes + targets)
        ]

    def inputs(self, rows: Pieces) -> list[Array]:
        return self._columns(rows, self.design.inputs)

    def _columns(self, rows: Pieces, inputs: Sequence[ModelInput]) -> list[Array]:
        design, names = self.design, rows.schema.names

        def read(_: int, columns: Columns) -> list[Array]:
            targets = class_positions(columns[design.roles.label], design.labels)
            # Only a sampler's result has a `weight_col` that the table lacks.
            has_weights = design.weight_col in names
            weights = as_doubles(columns[names.index(design.weight_col)]) if has_weights else np.ones(len(targets))
            return [targets, weights, *(_values(item, columns[item.feature.column]) for item in inputs)]

        return list(map(np.concatenate, zip(*rows.map(read, rows.positions), strict=True)))


def _values(item: ModelInput, column: pa.Array) -> Array:
    if item.feature.is_nominal:
        places = pc.index_in(level_hashes(column), pa.array(item.hashes, pa.int64()))
        return np.asarray(places.fill_null(-1).to_numpy() + 1)
    values = as_doubles(column)
    is_missing = ~np.isfinite(values)
    return is_missing if item.tells_missing else np.where(is_missing, 0.0, (values - item.mean) / item.spread)


def ids_repeat(rows: Pieces, id_cols: Sequence[str]) -> bool:
    def hashes(_: int, columns: Columns) -> Array:
        has_one = np.any([decoded(ids).is_valid().to_numpy(zero_copy_only=False) for ids in columns.values()], axis=0)
        return np.asarray(content_hashes(columns.values())[has_one])

    found = np.concatenate(list(rows.map(hashes, map(rows.schema.names.index, id_cols))))
    return len(np.unique(found)) < len(found)


def _as_times(column: pa.Array, name: str) -> Array:
    """Numbers that keep the order."""
    described = describe(pa.field(name, column.type))
    if described.kind == "date":
        return as_doubles(as_in_spark(column).cast(pa.int32()))
    if described.kind == "timestamp":
        return as_doubles(column.cast(pa.int64()))
    if described.kind not in NUMBERS:
        raise no_time(name, described.type_name)
    return as_doubles(column)
