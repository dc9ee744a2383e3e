"""Puts real and new rows into the input's own columns, with lineage and weights."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pyarrow as pa

from smote_enc_spark.engines.arrow.column_types import as_doubles, as_type, decoded, nulls, value_type
from smote_enc_spark.engines.arrow.pieces import Columns, Piece, Pieces
from smote_enc_spark.engines.arrow.rows import LabelledTable, class_positions, taken
from smote_enc_spark.method.classes import Classes
from smote_enc_spark.method.roles import LINEAGE_COLUMNS, Roles
from smote_enc_spark.neighbors.arrays import Array

KEY = -1
"""The position under which new rows carry their keys, for a cleaning."""


@dataclass(frozen=True)
class Assembly:
    input: pa.Schema
    roles: Roles

    @cached_property
    def _ids(self) -> list[int]:
        return self.roles.positions("id")

    @cached_property
    def _lineage(self) -> dict[int, str]:
        existing = {at: self.input.names[at] for at in self.roles.positions("lineage")}
        return existing | dict(enumerate(self.roles.lineage_to_add(), len(self.input)))

    @cached_property
    def schema(self) -> pa.Schema:
        fields = list(self.input)
        for feature in self.roles.continuous:  # Categories that are interpolated are categories no longer.
            fields[feature.column] = fields[feature.column].with_type(value_type(fields[feature.column].type))
        for at in (*self._ids, *self.roles.positions("lineage")):
            fields[at] = fields[at].with_nullable(True)
        ids = [pa.field(fields[at].name, value_type(fields[at].type)) for at in self._ids]
        id_type = ids[0].type if len(ids) == 1 else pa.struct(ids)
        types = dict(zip(LINEAGE_COLUMNS, (pa.bool_(), pa.float64(), id_type, id_type), strict=True))
        return pa.schema([*fields, *((name, types[name]) for name in self.roles.lineage_to_add())], self.input.metadata)

    def result(self, table: LabelledTable, kept: Array | None, new: Sequence[Piece]) -> Pieces:
        """The real rows that are `kept`, or all, and then the new ones."""
        real = []
        for piece, span in zip(table.table.pieces, table.spans, strict=True):
            rows = None if kept is None or kept[span].all() else np.flatnonzero(kept[span])
            if rows is None or len(rows):
                count = piece.rows if rows is None else len(rows)
                real.append(Piece(count, partial(self._real, piece, rows, count)))
        return Pieces(self.schema, [*real, *(piece for piece in new if piece.rows)])

    def _real(self, piece: Piece, rows: Array | None, count: int, positions: Sequence[int]) -> Columns:
        columns = piece.read([at for at in positions if at < len(self.input)])
        columns = columns if rows is None else taken(columns, rows)
        for at in range(len(self.input), len(self.schema)):
            is_flag = self._lineage[at] == "_synthetic"
            columns[at] = pa.repeat(False, count) if is_flag else nulls(count, self.schema[at].type)
        return {at: as_type(column, self.schema[at].type) for at, column in columns.items()}

    def new(
        self, parents: Columns, made: Columns, bases: Array, partners: Array | None, gaps: pa.Array | None
    ) -> Columns:
        """Whatever was not `made` is null if an id, and else the base's."""
        copied = {at: column for at, column in parents.items() if at not in (*made, *self._ids, *self._lineage)}
        columns = made | taken(copied, bases) | dict.fromkeys(self._ids)
        if self._lineage:
            parent_ids = (None if rows is None else self._id(parents, rows) for rows in (bases, partners))
            lineage = dict(zip(LINEAGE_COLUMNS, (pa.repeat(True, len(bases)), gaps, *parent_ids), strict=True))
            columns |= {at: lineage[name] for at, name in self._lineage.items()}
        types = self.schema.types
        return {
            at: nulls(len(bases), types[at]) if one is None else as_type(one, types[at]) for at, one in columns.items()
        }

    def _id(self, parents: Columns, rows: Array) -> pa.Array | None:
        if not (self._ids and "_base" in self._lineage.values()):
            return None
        ids = [decoded(parents[at].take(rows)) for at in self._ids]
        return ids[0] if len(ids) == 1 else pa.StructArray.from_arrays(ids, [self.input.names[at] for at in self._ids])


def weighted_schema(schema: pa.Schema, roles: Roles) -> pa.Schema:
    for at in roles.positions("weight"):
        schema = schema.set(at, schema[at].with_type(pa.float64()))
    return schema.append(pa.field(roles.weight_to_add, pa.float64())) if roles.weight_to_add else schema


def weighted(result: Pieces, classes: Classes, factors: Mapping[int, float]) -> Pieces:
    roles = classes.roles
    by_class = np.array([factors.get(cls, 1.0) for cls in range(len(classes.labels))] + [1.0])

    def read(piece: Piece, positions: Sequence[int]) -> Columns:
        columns = piece.read(sorted({roles.label, *positions} & set(result.positions)))
        factor = by_class[class_positions(columns[roles.label], classes.labels)]
        for at in columns.keys() & roles.positions("weight"):
            is_null = decoded(columns[at]).is_null().to_numpy(zero_copy_only=False)
            columns[at] = pa.array(as_doubles(columns[at]) * factor, mask=is_null)
        return columns | {len(result.schema): pa.array(factor)} if roles.weight_to_add else columns

    pieces = [Piece(piece.rows, partial(read, piece)) for piece in result.pieces]
    return replace(result, schema=weighted_schema(result.schema, roles), pieces=pieces)
