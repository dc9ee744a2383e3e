from collections import Counter
from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from smote_enc_spark.method.draws import allot, derive, uniform
from smote_enc_spark.method.generators import GENERATORS, NOMINAL_RULES
from smote_enc_spark.method.generators.arithmetic import interpolate
from smote_enc_spark.method.generators.base import BaseBatch, NewRowIds
from smote_enc_spark.method.generators.nominal_rules import commonest
from smote_enc_spark.method.synthesis import Synthesis
from smote_enc_spark.method.variants import VARIANTS

LAST_GAP = 1 - 2.0**-48


def between(values, kind, gaps):
    column = pa.array([None, *values], kind).slice(1)
    return interpolate(column, np.zeros(len(gaps), int), np.ones(len(gaps), int), np.asarray(gaps)).to_pylist()


def test_integers_are_rounded_and_not_truncated():
    assert np.mean(between([0, 1], pa.int32(), uniform(np.arange(4000), 0))) == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize(
    ("kind", "low", "high"),
    [
        (pa.int8(), -100, 100),
        (pa.int16(), -(2**15), 2**15 - 1),
        (pa.int32(), -(2**31), 2**31 - 1),
        (pa.int64(), -(2**63), 2**63 - 1),
        (pa.int64(), 2**62 + 1, 2**62 + 4),
        (pa.decimal128(9, 2), Decimal("-0.07"), Decimal("12.34")),
        (pa.decimal128(38, 0), Decimal(-(10**38) + 1), Decimal(10**38 - 1)),
        (pa.decimal128(38, 0), Decimal(2**64 - 3), Decimal(2**64 + 3)),
        (pa.decimal128(38, 18), Decimal("-99999999999.000000000000000009"), Decimal("-99999999999.000000000000000001")),
    ],
)
def test_exact_types_get_the_nearest_value_between_their_parents(kind, low, high):
    gaps = [0.0, LAST_GAP, *uniform(np.arange(200), 0)]
    half_step = Fraction(1, 2 * 10 ** getattr(kind, "scale", 0))
    for base, neighbor in (low, high), (high, low):
        span = Fraction(neighbor) - Fraction(base)
        with localcontext() as context:
            context.prec = 60
            values = between([base, neighbor], kind, gaps)
        for gap, value in zip(gaps, values, strict=True):
            assert low <= value <= high
            assert abs(Fraction(value) - Fraction(base) - Fraction(gap) * span) <= half_step + abs(span) / 2**51


@pytest.mark.parametrize(
    ("kind", "parents"),
    [
        (pa.float64(), (-1.7e308, 1.7e308)),
        (pa.float64(), (0.1, 0.1)),
        (pa.float64(), (1e16, -0.3)),
        (pa.float32(), (1.0, 1 + 2**-23)),
    ],
)
def test_floats_stay_between_their_parents(kind, parents):
    values = between(parents, kind, [0.0, LAST_GAP, *uniform(np.arange(500), 0)])
    assert min(parents) <= min(values) <= max(values) <= max(parents)


@pytest.mark.parametrize("missing", [None, float("nan"), float("inf"), float("-inf")])
def test_a_missing_parent_keeps_the_value_of_the_base(missing):
    assert between([2.0, missing], pa.float64(), [0.0, 0.9]) == [2.0, 2.0]
    assert repr(between([missing, 2.0], pa.float64(), [0.0, 0.9])) == repr([missing, missing])


def test_the_vote_equals_counting_by_hand():
    levels = np.random.default_rng(0).integers(4, size=(500, 5))
    assert commonest(np.array([[7, 8, 8, 7, 7]])) == [0]
    assert commonest(np.array([[9, 8, 7, 7, 8]])) == [1]
    for row, winner in zip(levels.tolist(), commonest(levels), strict=True):
        assert row[winner] == Counter(row).most_common(1)[0][0]


@pytest.mark.parametrize("seed", range(10))
def test_allotment_is_exact_and_within_one_of_proportion(seed):
    rng = np.random.default_rng(seed)
    weights, amount = rng.integers(6, size=100) << (24 * (seed % 2)), int(10 ** rng.uniform(0, 12))
    shares = allot(amount, weights, np.cumsum(weights) - weights, int(weights.sum()))
    assert shares.sum() == amount
    assert np.abs(shares - amount * (weights / weights.sum())).max() < 1


def test_draws_are_uniform_and_independent():
    keys = derive(np.repeat(np.arange(100), 200), np.tile(np.arange(200), 100))
    first, second = uniform(keys, 0), uniform(keys, 1)
    assert len(set(keys)) == len(keys)
    assert np.abs(np.sort(first) - np.linspace(0, 1, len(keys))).max() < 0.015
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.03


@pytest.mark.parametrize("variant", ["regular", "deterministic"])
def test_rows_do_not_depend_on_how_a_brood_is_split(variant):
    rng = np.random.default_rng(0)
    parents = pa.table(
        {
            "key": rng.integers(2**62, size=9),
            "label": ["y"] * 9,
            "x": rng.random(9),
            "n": list("aabbbcdde"),
            "h": [0, 0, 1, 1, 1, 2, 3, 3, 4],
        }
    )
    batch = BaseBatch.of(0, np.arange(4), rng.integers(4, 9, size=(4, 3)), rng.random((4, 3)), np.array([3, 50, 0, 8]))

    partners = {0: VARIANTS[variant].choose_partners}

    def rows(task_rows, batch_rows):
        synthesis = Synthesis(
            ("x",), {"n": "h"}, partners, GENERATORS["interpolation"]["row"], NOMINAL_RULES["vote"], {}, batch_rows
        )
        made = (rows for part in batch.split(task_rows) for rows in synthesis.new_rows(part, parents))
        return pa.concat_tables(map(pa.table, made))

    assert len(rows(100, 100)) == 61
    assert rows(100, 100).equals(rows(17, 4))


def test_crossover_takes_each_value_from_the_base_three_times_in_four_and_else_from_any_neighbour():
    rows = np.arange(6)
    parents = pa.table({"key": rows, "label": ["y"] * 6, "a": rows, "b": rows * 1.0, "n": rows, "h": rows})
    batch = BaseBatch.of(0, np.array([0]), np.array([[1, 2, 3, 4]]), np.ones((1, 4)), np.array([40_000]))
    generator, partners = GENERATORS["crossover"]["row"], {0: VARIANTS["regular"].choose_partners}
    (made,) = Synthesis(("a", "b"), {"n": "h"}, partners, generator, NOMINAL_RULES["crossover"], {}, 10**6).new_rows(
        batch, parents
    )
    donors = np.array([made[name].to_numpy() for name in "abn"], dtype=int)
    for column in donors:
        assert_allclose(np.bincount(column) / 40_000, [3 / 4, *[1 / 16] * 4], atol=0.006)
    assert_allclose(np.corrcoef(donors), np.eye(3), atol=0.02)


def test_smote_d_spaces_new_rows_evenly_and_gives_far_neighbours_more():
    batch = BaseBatch.of(0, np.array([0]), np.array([[1, 2]]), np.array([[1.0, 9.0]]), np.array([4]))
    ranks, gaps = VARIANTS["deterministic"].choose_partners(batch, NewRowIds(np.zeros(4, int), np.arange(4), None))
    assert_array_equal(ranks, [0, 1, 1, 1])
    assert_allclose(gaps, [1 / 2, 1 / 4, 2 / 4, 3 / 4])
