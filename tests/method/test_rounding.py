"""Observed rounding on plain arrays."""

from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from smote_enc_spark.method.generators.rounding import rounded_step
from smote_enc_spark.method.observed import observe
from tests.support.plain_values import roles_of

CENTS = np.random.default_rng(0).choice(10**6, 40, replace=False)


def observed(values, kind=None):
    return observe(pa.table({"f0": pa.array(values, kind)}), roles_of("x:float y:text"))["f0"]


def made(values, kind=None, sampled=None, limit=0.5):
    """Bases, partners, gaps and new values, for random pairs. Only the first `sampled` values are observed."""
    rng = np.random.default_rng(1)
    column = pa.array([None, *values], kind).slice(1)
    bases, partners, gaps = *rng.integers(len(values), size=(2, 2000)), limit * rng.random(2000)
    new = rounded_step(column, observed(values[:sampled], kind), bases, partners, gaps)
    assert new.type == column.type
    return list(zip(*(a.to_pylist() for a in (column.take(bases), column.take(partners), pa.array(gaps), new))))  # noqa: B905


def new_values(values, kind=None):
    return {new for *_, new in made(values, kind)}


@pytest.mark.parametrize("limit", [0.5, 1.0])
@pytest.mark.parametrize("kind", [pa.int16(), pa.int64(), pa.float32(), pa.float64(), pa.decimal128(12, 3)])
def test_where_values_repeat_the_nearest_real_one_is_taken(kind, limit):
    sample = np.repeat(np.random.default_rng(0).choice(2000, 15, replace=False) - 1000, 2).tolist()
    values = [Decimal(v) if pa.types.is_decimal(kind) else v for v in [*sample, 1234, -1111, 7]]
    for base, partner, gap, new in made(values, kind, len(sample), limit):
        wanted = float(base) + gap * float(partner - base)
        assert new == min([*sample, base, partner], key=lambda value: abs(float(value) - wanted))


def test_among_rare_repeats_only_their_children_get_real_values():
    values = [*CENTS.tolist(), int(CENTS[0])]
    rows = made(values)
    assert all(new in values for base, partner, _, new in rows if CENTS[0] in (base, partner))
    assert all(abs(new - a - gap * (b - a)) <= 0.5 for a, b, gap, new in rows if CENTS[0] not in (a, b))


@pytest.mark.parametrize("codes", [[-1] * 8 + [-5] * 8, [0] * 56, [777_777] * 4, [-1], [-999, 9999], [-9, -8, -7] * 5])
def test_a_sentinel_is_neither_made_nor_lost(codes):
    for base, _, _, new in made([*codes, *range(300, 700, 17)]):
        assert new == base if base in codes else 300 <= new <= 700


def test_the_steps_of_a_rating_are_no_sentinels():
    assert any(new != base for base, _, _, new in made(list(range(1, 11)) * 10))


@pytest.mark.parametrize("form", [lambda y, m: y * 100 + m, lambda y, m: y * 10_000 + m * 100 + 28])
def test_dates_as_numbers_stay_real_although_none_repeats(form):
    dates = [form(year, 1 + year % 12) for year in range(1990, 2030)]
    assert new_values(dates) <= set(dates)
    strays = [0, 99_991_231, 99_991_231]
    assert all(new == base if base in strays else new in dates for base, _, _, new in made(dates + strays))


@pytest.mark.parametrize(
    ("values", "kind", "decimals"),
    [
        (CENTS / 100, pa.float64(), 2),
        (CENTS * 0.01 * 3, pa.float64(), 2),
        (CENTS / 100 + 1e11, pa.float64(), 2),
        (CENTS / 100, pa.float32(), 2),
        ((CENTS % 3000 + 10**7) / 100 - 1e5, pa.float64(), 2),
        ((CENTS + 10**7) / 100, pa.float32(), 2),
        ((CENTS / 100).astype(np.float32).tolist(), pa.float64(), 2),
        (np.r_[CENTS / 100, [1234.567891] * 2], pa.float64(), 2),
        (np.r_[CENTS[:38] / 10, 0.25, 7.75], pa.float64(), 2),
        (CENTS * 1.0, pa.float64(), 0),
        (CENTS / 1e14, pa.float64(), 14),
        (np.r_[CENTS / 100, [1234.56789] * 9], pa.float64(), 2),
        ([Decimal(int(c)) / 100 for c in CENTS], pa.decimal128(38, 18), 2),
    ],
)
def test_other_values_get_the_decimals_of_their_column(values, kind, decimals):
    values = list(values)
    fresh = [row for row in made(values, kind) if row[3] not in pa.array(values, kind).to_pylist()]
    slack = 1e-7 * float(max(values)) if kind == pa.float32() else 0.05 * 10**-decimals
    assert len(fresh) > 1000
    for base, partner, gap, new in fresh:
        assert new == pa.scalar(round(new, decimals), kind).as_py()
        assert abs(float(new - base) - gap * float(partner - base)) <= 0.5 * 10**-decimals + slack


@pytest.mark.parametrize("scale", [1e-300, 1e-30, 1e-3, 1, 1e6])
def test_values_of_full_precision_are_not_rounded(scale):
    assert observed(np.random.default_rng(0).normal(size=40) * scale).decimals is None


@pytest.mark.parametrize(
    ("sample", "unsampled", "kind"),
    [
        ([1.0, 2.0, 7.0], [1.2, 1.4, -1.7e308, 1.7e308], pa.float64()),
        ([1.0, 1.0, 7.0, 7.0], [5e-324, -1.7e308, 1.7e308], pa.float64()),
        ([Decimal(1), Decimal(2)], [Decimal("9.99"), Decimal("9.98"), Decimal("-9.99")], pa.decimal128(3, 2)),
        ([Decimal(1), Decimal(2)], [Decimal("9" * 37 + ".9"), Decimal("9" * 37 + ".7")], pa.decimal128(38, 1)),
        ([2**62 + 1, 2**62 + 9, 2**62 + 5], [2**62 + 2, -(2**63), 2**63 - 1], pa.int64()),
    ],
)
def test_no_value_lies_outside_its_parents(sample, unsampled, kind):
    rows = made(sample + unsampled, kind, len(sample), limit=1.0)
    assert all(min(base, partner) <= new <= max(base, partner) for base, partner, _, new in rows)


@pytest.mark.parametrize("known", [[1.5, 1.5, 4.5, 4.5, 9.5], [1.5, 2.5, 9.5], [1.5, 1.5, 2.5, 3.5, 9.5], []])
def test_a_missing_parent_keeps_the_value_of_the_base(known):
    for base, partner, _, new in made([*known, None, np.nan, np.inf, -np.inf], pa.float64(), limit=1.0):
        assert 1.5 <= new <= 9.5 if base in known and partner in known else repr(new) == repr(base)


def test_a_missing_decimal_keeps_the_value_of_the_base():
    rows = made([Decimal(1), Decimal(5), Decimal(9), None], pa.decimal128(5, 2))
    assert all(new == base for base, partner, _, new in rows if None in (base, partner))


@pytest.mark.parametrize("seed", range(5))
def test_a_number_is_determined_if_each_repeating_level_has_one_value(seed):
    rng = np.random.default_rng(seed)
    level, other = rng.integers(20, size=(2, 500))
    nearly = np.r_[level[:-1], -1.0]
    sample = pa.table(
        {"f0": np.where(level == 3, np.nan, level**2), "f1": nearly, "f2": rng.random(500)}
        | {"f3_hash": np.arange(500), "f4_hash": other, "f5_hash": level}
    )
    found = observe(sample, roles_of("a:float b:float c:float unique:text other:text level:text y:text"))
    assert [found[slot].determined_by for slot in ("f0", "f1", "f2")] == ["f5", None, None]


@pytest.mark.parametrize(
    ("values", "expected"),
    [([200, 301, 404, 500], True), ([-7, 0, 12], True), ([0, 1, 2, 5], False), ([12, 36, 60], False), ([1, 99], False)],
)
def test_few_numbers_far_apart_look_like_codes(values, expected):
    assert observed(values * 5).looks_like_codes == expected
