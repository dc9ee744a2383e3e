"""What the real rows of a class show about the values that each continuous column can hold."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from numpy.lib.stride_tricks import sliding_window_view

from smote_enc_spark.method.column_names import names_a_code
from smote_enc_spark.method.frozen import FrozenDict
from smote_enc_spark.method.roles import Roles
from smote_enc_spark.method.spaces import as_floats
from smote_enc_spark.neighbors.arrays import Array

MOST_SAMPLED_ROWS = 16_384
LEAST_SAMPLED_ROWS = 100
SAMPLED_CELLS = 2_000_000  # over all raised classes, since the sampled values go to every task
SPIKE_FACTOR = 4
SPIKE_WINDOW = 7
USUAL_SENTINELS = [*range(-9, 1), *(sign * (10**digits - 1) for digits in range(2, 11) for sign in (1, -1))]
LEAST_FOR_A_RANGE = 10
STRAY_SHARE = 0.1  # So many of a column's distinct values may be of another kind than the rest.
MOST_DECIMALS = 22  # 10²² is the last power of ten that a float64 holds exactly
FIRST_TRIED = 32  # Most guesses fail within so many rows, so those are tried before all.
MOST_CODES = 30
LEAST_CODE_STEP = 5
NO_NUMBERS = pa.array([], pa.float64())


@dataclass(frozen=True, eq=False)
class ObservedValues:
    """Of one column in one class. The defaults say nothing, so that any value of the column's type may occur."""

    values: pa.Array = field(default_factory=lambda: NO_NUMBERS)
    """The distinct ones, ascending and in the column's type. They are kept only if some repeat or all are dates."""
    is_discrete: bool = False
    """Whether only `values` occur."""
    repeated: pa.Array = field(default_factory=lambda: NO_NUMBERS)
    sentinels: pa.Array = field(default_factory=lambda: NO_NUMBERS)
    """Values that stand apart from the rest, such as 0 for no debt or −1 for unknown."""
    decimals: int | None = None
    is_whole: bool = False
    looks_like_codes: bool = False
    is_code: bool = False
    """Whole numbers in a float or decimal with the name of a code, as ids become where some are missing."""
    determined_by: str | None = None
    """The slot of a nominal feature each of whose levels has one value here."""

    @property
    def keeps_a_parents_value(self) -> bool:
        return self.is_code or self.determined_by is not None or (self.is_discrete and len(self.values) <= 2)


def sampled_rows(roles: Roles, classes: int) -> int:
    """How many rows of each of so many classes are observed."""
    return max(LEAST_SAMPLED_ROWS, min(MOST_SAMPLED_ROWS, SAMPLED_CELLS // (classes * len(roles.features))))


def observe(sample: pa.Table, roles: Roles) -> FrozenDict[str, ObservedValues]:
    """By the continuous features' slots. `sample` holds those, and the hashes of the levels."""
    numbers = {feature.slot: finite_floats(sample[feature.slot]) for feature in roles.continuous}
    determined = _determined(numbers, {feature.slot: sample[feature.hash_slot].to_numpy() for feature in roles.nominal})
    codes = {f.slot for f in roles.continuous if names_a_code(f.name) and f.name not in roles.declared}
    return FrozenDict(
        {
            slot: _observed(sample[slot].combine_chunks(), x, slot in codes, determined.get(slot))
            for slot, x in numbers.items()
        }
    )


def finite_floats(column: pa.Array) -> Array:
    """With NaN for every missing value, and 0.0 for −0.0."""
    values = as_floats(column)
    return np.where(np.isfinite(values), values + 0.0, np.nan)


def _observed(column: pa.Array, numbers: Array, is_named_a_code: bool, determined_by: str | None) -> ObservedValues:
    known = np.flatnonzero(~np.isnan(numbers))
    if not len(known):
        return ObservedValues()
    points, first, counts = np.unique(numbers[known], return_index=True, return_counts=True)
    is_whole, is_date = bool((points % 1 == 0).all()), _are_dates(points)
    holds_dates = bool(is_date.mean() >= 1 - STRAY_SHARE)
    is_sentinel = _stand_out(counts) | _lie_apart(points) | (holds_dates & ~is_date)
    is_discrete = holds_dates or bool(2 * counts[counts > 1].sum() > len(known))
    is_repeated = is_sentinel | (counts > 1)
    return ObservedValues(
        values=column.take(known[first]) if is_discrete or is_repeated.any() else NO_NUMBERS,
        is_discrete=is_discrete,
        repeated=NO_NUMBERS if is_discrete else pa.array(points[is_repeated]),
        sentinels=pa.array(points[is_sentinel]),
        decimals=_decimals(points[~is_sentinel], column.type),
        is_whole=is_whole,
        looks_like_codes=is_whole and _look_like_codes(points, counts),
        is_code=is_whole and is_named_a_code,
        determined_by=determined_by,
    )


def _look_like_codes(points: Array, counts: Array) -> bool:
    """A few whole numbers that repeat, far apart and in no common unit."""
    if not (2 < len(points) <= MOST_CODES and np.median(counts) > 1):
        return False
    steps = np.diff(points.clip(-(2**53), 2**53)).astype(np.int64)
    return bool(np.median(steps) >= LEAST_CODE_STEP and np.gcd.reduce(steps) == 1)


def _stand_out(counts: Array) -> Array:
    """Which values are far commoner than those around them."""
    if counts.max() < SPIKE_FACTOR:
        return np.zeros(len(counts), dtype=bool)
    width = min(SPIKE_WINDOW, len(counts))
    usual = np.median(sliding_window_view(counts, width), axis=1)
    is_spike: Array = counts >= SPIKE_FACTOR * usual[(np.arange(len(counts)) - width // 2).clip(0, len(usual) - 1)]
    return is_spike


def _lie_apart(points: Array) -> Array:
    """Which are the usual sentinels, far from all other values. A small class may hold one only once."""
    is_usual = np.isin(points, USUAL_SENTINELS)
    if len(others := points[~is_usual]) < LEAST_FOR_A_RANGE:
        return np.zeros(len(points), dtype=bool)
    margin = others[-1] / 4 - others[0] / 4
    with np.errstate(over="ignore"):
        is_apart: Array = is_usual & ((points < others[0] - margin) | (points > others[-1] + margin))
    return is_apart


def _are_dates(points: Array) -> Array:
    """Which read as yyyymm or as yyyymmdd. In a small class those seldom repeat."""
    year, month = np.divmod(np.where(points >= 10**7, points // 100, points), 100)
    is_date: Array = (points % 1 == 0) & (year >= 1900) & (year <= 2100) & (month >= 1) & (month <= 12)
    return is_date


def _decimals(points: Array, kind: pa.DataType) -> int | None:
    """The fewest that spell the values, if the type itself allows more.

    A few may need far more, as a mean does that fills the gaps. They do not count.
    """

    def spelled(values: Array, decimals: int) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            rounded = values.round(decimals)
            # Arithmetic leaves noise in the last digits, as in 3 × 0.1, and so does a float32.
            is_close = abs(rounded - values) <= np.minimum(1e-7 * abs(values), 1e-3 / 10**decimals)
            fits: Array = is_close | ((rounded.astype(np.float32) == values) & (abs(values) * 10**decimals < 2**24))
        return fits

    def suffice(values: Array, decimals: int) -> bool:
        others = values[~spelled(values, decimals)]
        return len(others) <= STRAY_SHARE * len(values) and spelled(others, decimals + 2).sum() <= len(others) // 4

    if pa.types.is_floating(kind):
        typical = np.quantile(abs(points), 0.5, method="lower").astype(kind.to_pandas_dtype())
        allowed = max(1, math.ceil(-math.log10(np.spacing(typical))))
    else:
        allowed = kind.scale if pa.types.is_decimal(kind) else 0
    some = points[:: -(-len(points) // FIRST_TRIED)]
    likely = (d for d in range(min(allowed, MOST_DECIMALS + 1)) if spelled(some, d).mean() > 0.5)
    return next((d for d in likely if suffice(points, d)), None)


def _determined(numbers: Mapping[str, Array], levels: Mapping[str, Array]) -> dict[str, str]:
    """For each continuous feature that a nominal one determines, the first that does."""
    slots = list(numbers)
    values = np.column_stack([np.nan_to_num(x, nan=np.inf) for x in numbers.values()])
    found: dict[str, str] = {}
    for nominal, hashes in levels.items():
        _, first, level = np.unique(hashes, return_index=True, return_inverse=True)
        later = np.flatnonzero(first[level] != np.arange(len(hashes)))
        if len(later) < max(3, len(hashes) / 4):  # Levels that hardly repeat would determine anything.
            continue
        candidates = np.array([i for i, slot in enumerate(slots) if slot not in found], dtype=np.int64)
        start, stop = 0, FIRST_TRIED
        while len(candidates) and len(rows := later[start:stop]):
            agree = values[np.ix_(rows, candidates)] == values[np.ix_(first[level[rows]], candidates)]
            candidates, start, stop = candidates[agree.all(axis=0)], stop, 4 * stop
        found |= {slots[i]: nominal for i in candidates}
    return found
