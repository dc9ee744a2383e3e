"""Rows by class, and those that are held in the order of their keys."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np
import pyarrow as pa

from smote_enc_spark.engines.arrow.column_types import as_in_spark, dictionary_codes, joined
from smote_enc_spark.engines.arrow.hashes import content_hashes, level_hashes
from smote_enc_spark.engines.arrow.pieces import Columns, Pieces
from smote_enc_spark.engines.arrow.threads import in_parallel
from smote_enc_spark.method.classes import UNLABELLED, Classes, Label
from smote_enc_spark.method.roles import Roles
from smote_enc_spark.method.row_keys import row_keys
from smote_enc_spark.neighbors.arrays import Array


def distinct_labels(column: pa.Array) -> tuple[list[Label], Array]:
    """Some labels, of which the last is None; and each row's position among them."""
    coded = column if pa.types.is_dictionary(column.type) else as_in_spark(column).dictionary_encode()
    labels = [*as_in_spark(coded.dictionary).to_pylist(), None]
    return [label + 0.0 if isinstance(label, float) else label for label in labels], dictionary_codes(coded)


def class_positions(column: pa.Array, labels: Sequence[Label]) -> Array:
    """The position of each row's label in `labels`, or `UNLABELLED`."""
    found, codes = distinct_labels(column)
    positions = {label: cls for cls, label in enumerate(labels)}
    return np.array([positions.get(label, UNLABELLED) for label in found], np.int16).take(codes)


def feature_columns(roles: Roles, columns: Columns) -> dict[str, pa.Array]:
    """What a space encodes: the continuous features, and the hashes of the levels."""
    numbers = {feature.slot: as_in_spark(columns[feature.column]) for feature in roles.continuous}
    return numbers | {feature.hash_slot: pa.array(level_hashes(columns[feature.column])) for feature in roles.nominal}


def taken(columns: Columns, rows: Array) -> Columns:
    indices = pa.array(rows)
    return {at: column.take(indices) for at, column in columns.items()}


@dataclass(frozen=True)
class Keyed:
    """Some classes' rows, ordered by class and then by key."""

    rows: Array
    """Their positions in the table."""
    keys: Array
    spans: dict[int, slice]


@dataclass(frozen=True)
class LabelledTable:
    table: Pieces
    classes: Classes

    @cached_property
    def cls(self) -> Array:
        label = self.classes.roles.label
        parts = self.table.map(lambda _, columns: class_positions(columns[label], self.classes.labels), [label])
        cls = np.concatenate(list(parts))
        self.classes.confirm(dict(enumerate(np.bincount(cls + 1, minlength=len(self.classes.labels) + 1)[1:].tolist())))
        return cls

    @cached_property
    def spans(self) -> list[slice]:
        """Each piece's rows in the table."""
        ends = accumulate(piece.rows for piece in self.table.pieces)
        return [slice(end - piece.rows, end) for end, piece in zip(ends, self.table.pieces, strict=True)]

    def among(self, wanted: Collection[int] | None) -> Array:
        """Whether each row is of a `wanted` class, or else is labelled."""
        is_wanted = np.array([wanted is None or cls in wanted for cls in range(len(self.classes.labels))] + [False])
        chosen: Array = is_wanted.take(self.cls)
        return chosen

    def filtered(self, chosen: Array, number: int, columns: Columns) -> Columns:
        """The `chosen` rows of the table that lie in this piece."""
        own = chosen[self.spans[number]]
        return columns if own.all() else taken(columns, np.flatnonzero(own))

    def gather(self, chosen: Array) -> Columns:
        parts = list(self.table.map(lambda *piece: self.filtered(chosen, *piece), self.table.positions))
        return {at: joined(pa.chunked_array([part.pop(at) for part in parts])) for at in self.table.positions}

    def keyed(self, chosen: Array, hashes: Iterable[tuple[Array, Array | None]], seed: int) -> Keyed:
        """From the `row_hashes` of the `chosen` rows, part by part."""
        rows = np.flatnonzero(chosen)
        keys, cls = keys_from(hashes, seed), self.cls[rows]
        order = np.argsort(keys)
        counts = np.bincount(cls).tolist()
        if max(counts) < len(cls):
            order = order[np.argsort(cls[order], kind="stable")]
        spans = {c: slice(end - counts[c], end) for c, end in enumerate(accumulate(counts)) if counts[c]}
        return Keyed(rows[order], keys[order], spans)

    def streamed_keys(self, wanted: Collection[int], seed: int) -> Keyed:
        """Without holding the rows."""
        chosen, roles = self.among(wanted), self.classes.roles

        def hashes(number: int, columns: Columns) -> tuple[Array, Array | None]:
            # They are most rows, so it is faster to pick among the hashes than among the values.
            (content, lineage), own = row_hashes(roles, columns), chosen[self.spans[number]]
            return content[own], None if lineage is None else lineage[own]

        return self.keyed(chosen, self.table.map(hashes, self.table.positions), seed)


def row_hashes(roles: Roles, columns: Columns) -> tuple[Array, Array | None]:
    """Of the content, and of any lineage, which alone tells a copy from its base."""
    lineage = roles.positions("lineage")
    content = content_hashes(columns[at] for at in range(len(roles.columns)) if at not in lineage)
    return content, content_hashes(columns[at] for at in lineage) if lineage else None


def keys_from(hashes: Iterable[tuple[Array, Array | None]], seed: int) -> Array:
    contents, lineages = zip(*hashes, strict=True)
    return row_keys(np.concatenate(contents), seed, None if lineages[0] is None else np.concatenate(lineages))


def held_hashes(roles: Roles, columns: Columns, parts: Sequence[slice]) -> Iterable[tuple[Array, Array | None]]:
    return in_parallel(lambda part: row_hashes(roles, {at: column[part] for at, column in columns.items()}), parts)
