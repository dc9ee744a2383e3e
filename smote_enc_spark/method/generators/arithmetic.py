"""base + gap × (partner − base) in each column's own type, never outside the two parents."""

import numpy as np
import pyarrow as pa

from smote_enc_spark.neighbors.arrays import Array

LIMB = 2.0**64


def interpolate(column: pa.Array, bases: Array, partners: Array, gaps: Array) -> pa.Array:
    """New values between rows `bases` and `partners` of `column`. If either is missing, the base's is kept."""
    null = None
    if column.null_count:
        is_null = column.is_null().to_numpy(zero_copy_only=False)
        null = is_null[bases]
        partners = np.where(null | is_null[partners], bases, partners)
    if pa.types.is_decimal(column.type):
        limbs = np.frombuffer(column.buffers()[1], dtype=np.uint64).reshape(-1, 2)[column.offset :]
        values = _between_decimals(limbs.take(bases, axis=0), limbs.take(partners, axis=0), gaps)
    else:
        stored = np.frombuffer(
            column.buffers()[1], dtype=column.type.to_pandas_dtype(), count=column.offset + len(column)
        )
        between = _between_floats if pa.types.is_floating(column.type) else _between_integers
        values = between(stored[column.offset :].take(bases), stored[column.offset :].take(partners), gaps)
    validity = None if null is None else pa.py_buffer(np.packbits(~null, bitorder="little"))
    return pa.Array.from_buffers(column.type, len(bases), [validity, pa.py_buffer(values)])


def _between_floats(base: Array, partner: Array, gaps: Array) -> Array:
    start, end = base.astype(np.float64, copy=False), partner.astype(np.float64, copy=False)
    with np.errstate(over="ignore", invalid="ignore"):
        values: Array = start + gaps * (end - start)
        if len(odd := np.flatnonzero(~np.isfinite(values))):
            start, end, gap = start[odd], end[odd], gaps[odd]
            # Two finite parents get here only if their difference overflows.
            values[odd] = np.where(np.isfinite(start) & np.isfinite(end), start * (1 - gap) + end * gap, start)
    return values.astype(base.dtype, copy=False)


def _between_integers(base: Array, partner: Array, gaps: Array) -> Array:
    """Steps in unsigned arithmetic, where the distance between any two 64-bit integers fits."""
    start, end = base.astype(np.int64).view(np.uint64), partner.astype(np.int64).view(np.uint64)
    rising = partner >= base
    steps = np.rint(gaps * np.where(rising, end - start, start - end)).astype(np.uint64)
    values: Array = np.where(rising, start + steps, start - steps)
    return values.view(np.int64).astype(base.dtype)


def _between_decimals(base: Array, partner: Array, gaps: Array) -> Array:
    """The same for 128-bit integers, each a row of its low and high 64 bits."""
    base_high, partner_high = base[:, 1].view(np.int64), partner[:, 1].view(np.int64)
    rising = np.where(base_high == partner_high, partner[:, 0] >= base[:, 0], partner_high > base_high)[:, None]
    span = np.where(rising, _subtract(partner, base), _subtract(base, partner))
    high, low = np.divmod(np.rint(gaps * (span[:, 1] * LIMB + span[:, 0])), LIMB)
    steps = np.column_stack([low, high]).astype(np.uint64)
    return _subtract(base, np.where(rising, _subtract(np.zeros_like(steps), steps), steps))


def _subtract(a: Array, b: Array) -> Array:
    difference: Array = a - b
    difference[:, 1] -= a[:, 0] < b[:, 0]
    return difference
