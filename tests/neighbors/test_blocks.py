import numpy as np
import pytest
from numpy.testing import assert_array_equal

from smote_enc_spark.neighbors.blocks import NEIGHBOR, Blocks, merge
from tests.support.brute_force import SHAPES, nearest


def keyed_blocks(shape, rows=4000, sampled=1333, blocks=12):
    rng = np.random.default_rng(0)
    points = rng.permutation(SHAPES[shape](rng, (rows, 4)))
    keys = np.sort(rng.integers(-(2**63), 2**63 - 1, len(points)))
    blocks = Blocks.from_sample(points[:sampled], most_sampled=sampled / blocks)  # as in a survey: the lowest keys
    home = np.empty(len(points), dtype=int)
    for block, rows in blocks.locate(points, keys):
        home[rows] = block
    return points, keys, blocks, home


def reached(points, keys, blocks, rows):
    neighbors, distances = nearest(points, rows, 5)
    last = np.zeros(len(rows), dtype=NEIGHBOR)
    last["distance"], last["key"] = distances[:, -1], keys[neighbors[:, -1]]
    visits = np.zeros((len(rows), blocks.count), dtype=bool)
    for block, some in blocks.within_reach(points[rows], keys[rows], last):
        visits[some, block] = True
    return neighbors, visits


@pytest.mark.parametrize("shape", SHAPES)
def test_blocks_are_bounded_whatever_the_skew(shape):
    points, _, blocks, home = keyed_blocks(shape)
    assert np.bincount(home).max() < 1.4 * len(points) / 12
    assert blocks.count < 40


@pytest.mark.parametrize("shape", SHAPES)
def test_blocks_stay_bounded_where_they_outnumber_the_sample(shape):
    points, _, _, home = keyed_blocks(shape, rows=100_000, sampled=300, blocks=1000)
    assert np.bincount(home).max() < 3 * len(points) / 1000


@pytest.mark.parametrize("shape", SHAPES)
def test_every_true_neighbour_is_in_a_block_within_reach(shape):
    points, keys, blocks, home = keyed_blocks(shape)
    rows = np.r_[0:4000:20, 3994:4000]
    neighbors, visits = reached(points, keys, blocks, rows)
    assert np.take_along_axis(visits, home[neighbors], axis=1).all()


def test_rows_of_a_group_spread_over_many_blocks_do_not_visit_them_all():
    points, keys, blocks, _ = keyed_blocks("all equal")
    _, visits = reached(points, keys, blocks, np.arange(0, 4000, 10))
    assert blocks.count >= 12
    assert visits.sum(axis=1).mean() < 1.1


def test_merging_breaks_ties_by_the_keys_that_follow_the_base():
    first, second = np.zeros((2, 1, 3), dtype=NEIGHBOR)
    first["distance"], first["key"] = [1, 2, 2], [5, 2**62, -9]
    second["distance"], second["key"] = [2, 2, np.inf], [11, 9, 12]
    assert_array_equal(merge(np.array([10]), first, second)["key"], [[5, 11, 2**62]])
