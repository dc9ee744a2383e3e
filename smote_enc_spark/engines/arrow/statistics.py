"""The counts and sums behind m and χ."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np
import pyarrow as pa

from smote_enc_spark.engines.arrow.column_types import as_doubles, decoded
from smote_enc_spark.engines.arrow.hashes import content_hashes, levels, value_hashes
from smote_enc_spark.engines.arrow.pieces import Columns, Pieces
from smote_enc_spark.engines.arrow.rows import LabelledTable, distinct_labels
from smote_enc_spark.method.classes import Label, LabelCounts
from smote_enc_spark.method.levels import LevelCount
from smote_enc_spark.method.moments import LIMB_BITS, LIMBS, Moments
from smote_enc_spark.neighbors.arrays import Array, rows_by_value, run_starts, slices

MANTISSA_BITS = 53
SUMMED_TOGETHER = 2**20  # So many products of limbs add up exactly in a float64.


def count_labels(table: Pieces, column: int, most: int, with_checksum: bool) -> LabelCounts:
    def count(_: int, columns: Columns) -> tuple[list[tuple[Label, int]], int]:
        labels, codes = distinct_labels(columns[column])
        checksum = int((content_hashes(columns[at] for at in table.positions) >> 32).sum()) if with_checksum else 0
        return list(zip(labels, np.bincount(codes).tolist(), strict=False)), checksum

    counts: Counter[Label] = Counter()
    total = 0
    for found, checksum in table.map(count, table.positions if with_checksum else [column]):
        total += checksum
        for label, rows in found:
            if rows:
                counts[label if label == label else None] += rows
        if len(counts) >= most:
            break
    return LabelCounts(list(counts.items())[:most], total if with_checksum else None)


def count_distinct(table: Pieces, positions: Sequence[int], first_rows: int | None) -> list[tuple[int, int]]:
    def hashes(_: int, columns: Columns) -> list[tuple[int, Array]]:
        found = [columns[at][:first_rows].dictionary_encode() for at in positions]
        used = [one.dictionary.take(one.indices.unique()).drop_null() for one in found]
        return [(len(one) - decoded(one).null_count, value_hashes(its)) for one, its in zip(found, used, strict=True)]

    if first_rows:
        enough = sum(rows < first_rows for rows in accumulate(piece.rows for piece in table.pieces)) + 1
        table = replace(table, pieces=table.pieces[:enough])
    return [
        (sum(known for known, _ in parts), int(run_starts(np.sort(np.concatenate([its for _, its in parts]))).sum()))
        for parts in zip(*table.map(hashes, positions), strict=True)
    ]


def moments_of(column: pa.Array) -> Moments:
    """Of the finite values."""
    values = as_doubles(column)
    values = values[np.isfinite(values)]
    return sum((_moments(values[part]) for part in slices(len(values), SUMMED_TOGETHER)), Moments())


def _moments(values: Array) -> Moments:
    fractions, exponents = np.frexp(values)
    whole = np.ldexp(fractions, MANTISSA_BITS).astype(np.int64)
    limbs = np.stack([whole >> LIMB_BITS * at for at in range(LIMBS)], axis=1)
    limbs[:, :-1] &= 2**LIMB_BITS - 1  # The top limb keeps the sign.
    limbs, finest = limbs.astype(np.float64), int(exponents.min())
    sums, squares = [0] * LIMBS, [0] * (2 * LIMBS - 1)
    for exponent, rows in rows_by_value(exponents.astype(np.int16)):
        own = limbs.take(rows, axis=0)
        for at, (total, products) in enumerate(zip(own.sum(axis=0).tolist(), (own.T @ own).tolist(), strict=True)):
            sums[at] += int(total) << exponent - finest
            for other, product in enumerate(products):
                squares[at + other] += int(product) << 2 * (exponent - finest)
    return Moments.of_limbs(len(values), MANTISSA_BITS - finest, sums, squares)


def count_levels(table: LabelledTable, wanted: Collection[int], every_level: bool, most: int) -> list[LevelCount]:
    features, is_wanted, is_labelled = table.classes.roles.nominal, table.among(wanted), table.among(None)

    def count(number: int, columns: Columns) -> list[pa.Table]:
        span = table.spans[number]
        members = np.flatnonzero(is_wanted[span])
        others = np.flatnonzero(is_labelled[span] & ~is_wanted[span])
        return [level_rows(columns[f.column], members, table.cls[span][members], others) for f in features]

    found: list[LevelCount] = []
    for feature, parts in enumerate(zip(*table.table.map(count, (f.column for f in features)), strict=True)):
        counts = (
            pa.concat_tables(parts).group_by(["hash", "cls", "text"], use_threads=False).aggregate([("rows", "sum")])
        )
        if not every_level:
            hashes = counts["hash"].to_numpy()
            counts = counts.filter(pa.array(np.isin(hashes, hashes[counts["cls"].to_numpy() >= 0])))
        everywhere: Counter[int] = Counter()
        texts, by_class = {}, defaultdict(list)
        for hash, cls, text, rows in zip(
            *counts.select(["hash", "cls", "text", "rows_sum"]).to_pydict().values(), strict=True
        ):
            everywhere[hash] += rows
            if cls >= 0:
                texts[hash] = text
                by_class[hash].append((cls, rows))
        found += [LevelCount(feature, hash, texts.get(hash), rows, by_class[hash]) for hash, rows in everywhere.items()]
        if len(found) >= most:
            break
    return found[:most]


def level_rows(column: pa.Array, members: Array, classes: Array, others: Array) -> pa.Table:
    """Rows by level and wanted class. All other classes count as −1, and carry no text."""
    texts, codes = levels(column)
    pairs, own_rows = np.unique(classes.astype(np.int64) * len(texts) + codes[members], return_counts=True)
    cls, own = np.divmod(pairs, len(texts))
    other_rows = np.bincount(codes[others])
    other = np.flatnonzero(other_rows)
    return pa.table(
        {
            "hash": value_hashes(texts)[np.concatenate([own, other])],
            "cls": np.concatenate([cls, np.full(len(other), -1)]),
            "text": pa.concat_arrays([texts.take(own), pa.nulls(len(other), pa.string())]),
            "rows": np.concatenate([own_rows, other_rows[other]]),
        }
    )
