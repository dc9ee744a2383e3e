"""The rows of the raised classes, which are held in memory, and the new rows that come from them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pyarrow as pa

from smote_enc_spark.engines.arrow.assembly import KEY, Assembly
from smote_enc_spark.engines.arrow.pieces import PIECE_ROWS, Columns, Piece
from smote_enc_spark.engines.arrow.rows import feature_columns
from smote_enc_spark.engines.arrow.search import Searched
from smote_enc_spark.method.generators.base import BaseBatch
from smote_enc_spark.method.roles import Roles
from smote_enc_spark.method.synthesis import Synthesis
from smote_enc_spark.neighbors.arrays import Array, slices


@dataclass(frozen=True)
class RaisedClass:
    """Its rows, in the order of their keys."""

    cls: int
    roles: Roles
    keys: Array
    columns: Columns

    @cached_property
    def table(self) -> pa.Table:
        """As `Synthesis` takes its parents. Levels and labels are only copied, so they keep their own types."""
        copied = {feature.slot: self.columns[feature.column] for feature in self.roles.nominal}
        own = {"key": self.keys, "label": self.columns[self.roles.label]}
        return pa.table(own | copied | feature_columns(self.roles, self.columns))

    @property
    def searched(self) -> Searched:
        return Searched(self.keys, np.full(len(self.keys), self.cls), self.table)

    def interpolated(self, batch: BaseBatch, synthesis: Synthesis, assembly: Assembly) -> Iterator[Piece]:
        for part in batch.split(synthesis.batch_rows):
            yield Piece(int((part.stop - part.first).sum()), partial(self._interpolate, part, synthesis, assembly))

    def _interpolate(self, batch: BaseBatch, synthesis: Synthesis, assembly: Assembly, _: Sequence[int]) -> Columns:
        (new,) = synthesis.new_rows(batch, self.table)
        made = {feature.column: new[feature.slot] for feature in self.roles.features}
        partners = new["partner_row"].to_numpy() if synthesis.generator.has_partner else None
        columns = assembly.new(self.columns, made, new["base_row"].to_numpy(), partners, new["gap"])
        return columns | {KEY: new["key"]}

    def copied(self, amounts: Array, assembly: Assembly) -> Iterator[Piece]:
        ends = np.cumsum(amounts)
        for part in slices(int(ends[-1]), PIECE_ROWS):
            yield Piece(part.stop - part.start, partial(self._copy, ends, part, assembly))

    def _copy(self, ends: Array, part: slice, assembly: Assembly, _: Sequence[int]) -> Columns:
        first, last = np.searchsorted(ends, [part.start, part.stop - 1], side="right")
        counts = np.diff(ends[first : last + 1].clip(max=part.stop), prepend=part.start)
        return assembly.new(self.columns, {}, np.repeat(np.arange(first, last + 1), counts), None, None)
