import numpy as np
import pytest
from numpy.testing import assert_allclose

from smote_enc_spark.method.encoding import association, chi, median_std


@pytest.mark.parametrize(
    ("deviations", "m"),
    [([70.71, 31.82, 21.92], 31.82), ([0, 0, 4.0], 4), ([0, 4.0], 2), ([None, 1.0, 3.0], 2), ([0, None], 1), ([], 1)],
)
def test_m_is_the_median_deviation_and_never_zero(deviations, m):
    assert median_std(deviations) == m


def test_equal_shares_give_equal_floats():
    assert len(set(chi(np.array([1, 3, 7, 49]), np.array([10, 30, 70, 490]), 60, 977))) == 1


@pytest.mark.parametrize("name", ["woe", "residual"])
def test_other_associations_follow_their_formula_with_the_spread_of_chi(name):
    o, e, t, s = np.array([30, 9, 1, 0]), np.array([100, 200, 5, 95]), 40, 400
    formula = {
        "woe": np.log((o + 0.5) / t / ((e - o + 0.5) / (s - t))),
        "residual": (o - e * t / s) / np.sqrt(e * t / s),
    }
    values = association(name, o, e, t, s)
    assert_allclose(values / values[0], formula[name] / formula[name][0])
    assert np.repeat(values, o).std() == pytest.approx(np.repeat(chi(o, e, t, s), o).std())
