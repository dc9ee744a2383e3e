"""Moves an interpolated value to one that its column could hold, and that still lies between its parents."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from smote_enc_spark.method.generators.arithmetic import interpolate
from smote_enc_spark.method.observed import ObservedValues, finite_floats
from smote_enc_spark.method.spaces import as_floats
from smote_enc_spark.neighbors.arrays import Array


def rounded_step(column: pa.Array, observed: ObservedValues, bases: Array, partners: Array, gaps: Array) -> pa.Array:
    """New values between rows `bases` and `partners` of `column`. If either is missing, the base's is kept."""
    if observed.is_code:
        is_known = ~np.isnan(finite_floats(column.take(bases)) + finite_floats(column.take(partners)))
        return column.take(np.where(is_known & (gaps >= 0.5), partners, bases))
    if observed.decimals is None and not len(observed.values):
        return interpolate(column, bases, partners, gaps)
    base, partner = column.take(bases), column.take(partners)
    if observed.is_discrete:
        return _nearest_real(observed, base, partner, gaps)
    values = interpolate(column, bases, partners, gaps)
    if observed.decimals is not None:
        rounded = _round_floats if pa.types.is_floating(column.type) else _round_decimals
        values = rounded(values, observed.decimals, base, partner)
    if len(observed.repeated):
        repeats = _has_either(observed.repeated, finite_floats(base), finite_floats(partner))
        real = _nearest_real(observed, pc.filter(base, repeats), pc.filter(partner, repeats), gaps[repeats])
        values = pc.replace_with_mask(values, repeats, real)
    return values


def _nearest_real(observed: ObservedValues, base: pa.Array, partner: pa.Array, gaps: Array) -> pa.Array:
    """Among the observed values and the parents'. A sentinel is treated like a level: no step leads to or from it."""
    points, start, end = as_floats(observed.values), finite_floats(base), finite_floats(partner)
    wanted = start * (1 - gaps) + end * gaps  # NaN if either is missing, which fails every comparison
    from_partner = (gaps >= 0.5) & ~np.isnan(wanted)
    nearest = np.searchsorted(points[:-1] / 2 + points[1:] / 2, wanted)
    found = points[nearest]
    with np.errstate(over="ignore"):
        is_nearer = abs(found - wanted) < abs(np.where(from_partner, end, start) - wanted)
    is_nearer &= (np.minimum(start, end) < found) & (found < np.maximum(start, end))
    if len(observed.sentinels):
        is_nearer &= ~_has_either(observed.sentinels, start, end)
    parents = pc.if_else(from_partner, partner, base) if from_partner.any() else base
    return pc.if_else(is_nearer, observed.values.take(nearest), parents)


def _has_either(values: pa.Array, start: Array, end: Array) -> Array:
    found: Array = pc.or_(pc.is_in(start, values), pc.is_in(end, values)).to_numpy(zero_copy_only=False)
    return found


def _round_floats(values: pa.Array, decimals: int, base: pa.Array, partner: pa.Array) -> pa.Array:
    start, end = finite_floats(base), finite_floats(partner)
    with np.errstate(over="ignore"):
        rounded = (as_floats(values).round(decimals) + 0.0).clip(np.minimum(start, end), np.maximum(start, end))
    return pc.if_else(np.isnan(rounded), values, rounded.astype(values.type.to_pandas_dtype()))


def _round_decimals(values: pa.Array, decimals: int, base: pa.Array, partner: pa.Array) -> pa.Array:
    wide = pa.decimal256(values.type.precision + 1, values.type.scale)  # 9.99 may become 10.0 before it is clipped
    low, high = pc.min_element_wise(base, partner).cast(wide), pc.max_element_wise(base, partner).cast(wide)
    at_least_low = pc.max_element_wise(pc.round(values.cast(wide), decimals), low, skip_nulls=False)
    return pc.min_element_wise(at_least_low, high, skip_nulls=False).cast(values.type)
