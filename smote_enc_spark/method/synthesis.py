"""SMOTE's last step: new rows from bases and their neighbours. It runs on the workers."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from smote_enc_spark.method.draws import derive
from smote_enc_spark.method.generators.base import BaseBatch, Generator, NewRowIds, NominalRule, Numbers, Parents
from smote_enc_spark.method.observed import ObservedValues
from smote_enc_spark.neighbors.arrays import Array, ramps


@dataclass(frozen=True)
class Synthesis:
    """Features go by their slots. The table of parents holds their real values, besides `key` and `label`."""

    continuous: tuple[str, ...]
    nominal: dict[str, str]
    """Each nominal feature, with the column that holds its levels' hashes."""
    partner_rules: dict[int, Callable[[BaseBatch, NewRowIds], tuple[Array, Array]]]
    """For each class, its variant's `choose_partners`."""
    generator: Generator
    nominal_rule: NominalRule
    observed: Mapping[int, Mapping[str, ObservedValues]]
    """By class and slot, as far as new values are rounded to them."""
    batch_rows: int

    @property
    def parent_columns(self) -> list[str]:
        return ["key", "label", *self.continuous, *self.nominal, *self.nominal.values()]

    def new_rows(self, batch: BaseBatch, parents: pa.Table) -> Iterator[dict[str, pa.Array]]:
        """In parts: the features, `label`, `gap`, `key`, and the parents' keys as `base` and `neighbor`.

        `base_row` and `partner_row` are their positions among the `parents`.
        """
        columns = {name: _whole(parents[name]) for name in self.parent_columns}
        return (self._make(part, columns) for part in batch.split(self.batch_rows))

    def _make(self, batch: BaseBatch, columns: dict[str, pa.Array]) -> dict[str, pa.Array]:
        owners = np.repeat(np.arange(len(batch.bases)), batch.stop - batch.first)
        numbers = batch.first[owners] + ramps(batch.stop - batch.first)
        bases, keys = batch.bases[owners], columns["key"].to_numpy()
        new = NewRowIds(owners, numbers, derive(keys[bases], numbers))

        ranks, gaps = self.partner_rules[batch.cls](batch, new)
        limit, observed = self.nominal_rule.gap_limit, self.observed.get(batch.cls, {})
        parents = Parents(new, bases, batch.neighbors[owners, ranks], limit * gaps, batch.neighbors, limit)
        numeric = [Numbers(columns[slot], observed.get(slot, ObservedValues())) for slot in self.continuous]
        values, gaps = self.generator.values(numeric, parents)
        parents = replace(parents, gaps=gaps)
        rows = dict(zip(self.continuous, values, strict=True))
        for feature, (slot, hash_slot) in enumerate(self.nominal.items(), len(self.continuous)):
            hashes = columns[hash_slot].to_numpy()
            donors = self.nominal_rule.donors(hashes, parents, feature)
            rows[slot] = columns[slot].take(donors)
            # A number that this column determines stays the base's, unless the level has become the partner's.
            for number in (number for number, its in observed.items() if its.determined_by == slot):
                has_moved = (hashes[donors] != hashes[bases]) & (hashes[donors] == hashes[parents.partners])
                rows[number] = columns[number].take(np.where(has_moved, parents.partners, bases))
        return rows | {
            "label": columns["label"].take(bases),
            "gap": pa.array(gaps) if self.generator.has_one_gap else pa.nulls(len(gaps), pa.float64()),
            "key": pa.array(new.keys),
            "base": pa.array(keys[bases]),
            "neighbor": pa.array(keys[parents.partners]),
            "base_row": pa.array(bases),
            "partner_row": pa.array(parents.partners),
        }


def _whole(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
