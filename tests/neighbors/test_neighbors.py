import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from smote_enc_spark.engines.arrow.threads import in_parallel
from smote_enc_spark.neighbors import index as index_module
from smote_enc_spark.neighbors import shortlist
from smote_enc_spark.neighbors.approximate import ApproximateIndex, choose_reach, nearest_center
from smote_enc_spark.neighbors.arrays import rare_positions
from smote_enc_spark.neighbors.cost import Work
from smote_enc_spark.neighbors.index import Index
from smote_enc_spark.neighbors.metric import Metric
from smote_enc_spark.neighbors.tree import choose_split
from tests.support.brute_force import SHAPES, distances_from, nearest


def assert_exact(index, points, rng, k, spread=map, **metric):
    found = index.neighbors(np.arange(len(points)), k, spread)
    checked = rng.permutation(len(points))[:150]
    rows, distances = nearest(points, checked, k, **metric)
    assert_array_equal(found.distances[checked], distances)
    assert_array_equal(found.rows[checked], rows)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("shape", SHAPES)
def test_neighbours_equal_brute_force(shape, seed):
    rng = np.random.default_rng(seed)
    size = [2, 9, 300, 1500, 2500, 4000][seed], int(rng.choice([1, 2, 5, 18, 40]))
    points = SHAPES[shape](rng, size)
    assert_exact(Index(points), points, rng, k=min(size[0] - 1, int(rng.choice([1, 5, 12]))))


@pytest.mark.parametrize("shape", ["ties", "duplicates", "normal"])
def test_small_batches_and_a_flood_of_ties_change_nothing(shape, monkeypatch):
    monkeypatch.setattr(shortlist, "MAX_TIED_PAIRS", 50)
    monkeypatch.setattr(shortlist, "CONTENDERS_AT_ONCE", 100)
    monkeypatch.setattr(index_module, "BATCH_ROWS", 300)
    rng = np.random.default_rng(1)
    points = SHAPES[shape](rng, (2000, 6))
    assert_exact(Index(points), points, rng, k=7)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shape", SHAPES)
def test_comparing_all_pairs_equals_brute_force(shape, seed, monkeypatch):
    for name, value in {"RUN_POINTS": [37, 100, 600][seed], "WORTH_PAIRING": 0, "MOST_BLURRED": 1}.items():
        monkeypatch.setattr(index_module, name, value)
    monkeypatch.setattr(shortlist, "MAX_TIED_PAIRS", 3000)
    rng = np.random.default_rng(seed)
    points = SHAPES[shape](rng, ([500, 900, 1500][seed], [3, 8, 25][seed]))
    assert_exact(Index(points), points, rng, k=[50, 1, 5][seed], spread=in_parallel if seed else map)


def test_all_pairs_are_compared_once_where_the_tree_prunes_nothing():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(5000, 30))
    index, most = Index(points), rng.permutation(5000)[:4000]
    assert_array_equal(index.neighbors(most, 5).rows[:100], nearest(points, most[:100], 5)[0])
    assert index.comparisons == 5000**2 / 2
    assert not index.prefers_pairs(1000, 5)
    assert not Index(rng.normal(size=(20_000, 3))).prefers_pairs(20_000, 5)


def test_all_pairs_and_the_tree_agree_where_distinct_points_are_no_distance_apart():
    points = np.random.default_rng(0).normal(size=(5000, 30))
    points[:20], points[10:20, 0] = 0, 1e-200
    index = Index(points)
    assert_array_equal(index.neighbors(np.arange(5000), 5).rows[:20], index.neighbors(np.arange(20), 5).rows)


def test_the_shortlists_of_all_pairs_hold_few_tied_points(monkeypatch):
    held = []
    monkeypatch.setattr(index_module, "RUN_POINTS", 256)
    monkeypatch.setattr(index_module, "WORTH_PAIRING", 0)

    def compare(sieve, runs, spread, compare_all=index_module.compare_all_pairs):
        offered = compare_all(sieve, runs, spread)
        held.extend(len(run.shortlist._pairs[0]) for run in runs)
        return offered

    monkeypatch.setattr(index_module, "compare_all_pairs", compare)
    codes = np.arange(600.0)[:, None]
    assert_exact(Index(codes, Metric((600,), 1.0)), codes, np.random.default_rng(0), k=5, nominal=1, m=1.0)
    assert max(held) <= 2 * 6 * 256


def test_a_far_cluster_is_left_to_the_tree_whose_batches_have_frames_of_their_own():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(6000, 30))
    points[:600] += 1e6
    index = Index(points)
    assert index.prefers_pairs(6000, 5)
    assert_exact(index, points, rng, k=5)
    assert index.candidates < 100 * len(points)


@pytest.mark.parametrize("shape", [(1, 1), (3, 5), (8, 8), (37, 101)])
@pytest.mark.parametrize("share", [0, 0.05, 1])
def test_rare_positions_are_those_of_nonzero(shape, share):
    flags = np.random.default_rng(0).random(shape) < share
    assert_array_equal(rare_positions(flags), flags.nonzero())


def test_a_gap_between_levels_is_split_before_a_wider_spread():
    rng = np.random.default_rng(0)
    assert choose_split(np.column_stack([1.2 * rng.normal(size=200), rng.choice([-1.0, 1.0], 200)])) == (1, 1.0)


@pytest.mark.parametrize("queries_per_row", [0.01, 1e-6])
def test_a_tree_for_few_queries_has_few_leaves_and_is_exact(queries_per_row):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(8000, 4))
    index = Index(points, queries_per_row=queries_per_row)
    assert len(index.layout.edges) <= 5
    assert_array_equal(index.neighbors(np.arange(50), 5).rows, nearest(points, range(50), 5)[0])


def test_many_groups_of_duplicates_that_all_tie_need_little_memory():
    codes = np.repeat(np.arange(400.0), 50)[:, None]
    index = Index(codes, Metric((400,), 1.0))
    tracemalloc.start()
    found = index.neighbors(np.arange(500), 50)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (found.distances == [0] * 49 + [1]).all()
    assert peak < 30 << 20


def test_a_thousand_one_hot_columns():
    rng = np.random.default_rng(0)
    points = np.eye(1000)[np.arange(3000) % 1000] * rng.uniform(20, 40, 1000) + np.eye(1000)[0] * rng.random((3000, 1))
    assert_exact(Index(points), points, rng, k=2)


def test_k_may_exceed_a_leaf():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(1200, 3))
    assert_exact(Index(points), points, rng, k=700)


@pytest.mark.parametrize(("plain", "levels"), [(3, (2, 5, 2000)), (0, (3, 3, 40)), (0, (900,)), (1, (1, 7))])
def test_mismatch_distances_equal_brute_force(plain, levels):
    rng = np.random.default_rng(2)
    codes = np.column_stack([(rng.zipf(1.3, 2500) - 1) % count for count in levels])
    points = np.hstack([rng.normal(size=(2500, plain)), codes])
    assert_exact(Index(points, Metric(levels, 0.7)), points, rng, k=5, nominal=len(levels), m=0.7)


def test_the_width_of_a_mismatch_column_does_not_grow_with_its_levels():
    assert Metric((10,), 1.0).embedded_width(1) == Metric((1_000_000,), 1.0).embedded_width(1)


def test_a_giant_group_of_duplicates_is_searched_as_one_point():
    points = np.vstack([np.ones((100_000, 8)), np.random.default_rng(0).normal(size=(200, 8))])
    index = Index(points)
    found = index.neighbors(np.arange(len(points)), 5)
    assert_array_equal(found.rows[:100_000], (np.arange(100_000)[:, None] + np.arange(1, 6)) % 100_000)
    assert index.comparisons <= 201**2


@pytest.mark.parametrize("shape", ["normal", "far clusters", "outliers"])
def test_the_tree_prunes_data_of_few_dimensions(shape):
    points = SHAPES[shape](np.random.default_rng(0), (30_000, 3))
    index = Index(points)
    index.neighbors(np.arange(len(points)), 5)
    assert index.comparisons < 0.05 * len(points) ** 2


@pytest.mark.parametrize("shape", SHAPES)
def test_outside_queries_find_the_nearest_within_their_bound(shape):
    rng = np.random.default_rng(3)
    points = SHAPES[shape](rng, (1600, 4))
    inside, outside = points[:1500], points[1500:]
    origins = rng.integers(1500, size=100)
    distances = np.array([distances_from(point, inside) for point in outside])
    bounds = np.where(rng.random(100) < 0.3, np.inf, np.sort(distances)[np.arange(100), rng.integers(8, size=100)])
    found = Index(inside).query(outside, origins, bounds, 5)
    for i in range(100):
        expected = np.lexsort(((np.arange(1500) - origins[i]) % 1500, distances[i]))[:5]
        expected = expected[distances[i, expected] <= bounds[i]]
        assert_array_equal(found.rows[i][np.isfinite(found.distances[i])], expected)


@pytest.mark.parametrize("shape", SHAPES)
def test_cells_with_unlimited_reach_are_exact(shape):
    rng = np.random.default_rng(4)
    points = SHAPES[shape](rng, (4000, 5))
    assert_exact(ApproximateIndex(points, Metric()), points, rng, k=5)


@pytest.mark.parametrize("k", [5, 600])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_least_reach_still_finds_k_other_rows(shape, k):
    points = SHAPES[shape](np.random.default_rng(4), (6000, 5))
    index, rows = ApproximateIndex(points, Metric(), reach=0.0), np.arange(100)
    own, outside = index.neighbors(rows, k), index.query(points[rows] * 1.01, rows, np.full(100, np.inf), k)
    assert (own.rows != rows[:, None]).all()
    assert np.isfinite([own.distances, outside.distances]).all()


@pytest.mark.parametrize(("min_recall", "apart"), [(0.7, 0), (0.9, 0), (0.9, 1e4), (0.9, 1e6)])
def test_a_calibrated_reach_meets_the_recall_with_less_work(min_recall, apart):
    points = np.random.default_rng(5).normal(size=(20_000, 20))
    points[::3] += apart
    index, sample, others = ApproximateIndex(points, Metric()), np.arange(2000), np.arange(2000, 4000)
    needed = index.own_reach_needed(sample, index.neighbors(sample, 5))
    truth = index.neighbors(others, 5).rows
    index.reach, reported = choose_reach(needed, min_recall)
    index.comparisons = 0
    recall = (index.neighbors(others, 5).rows[:, :, None] == truth[:, None, :]).any(axis=1).mean()
    assert min(recall, reported) >= min_recall
    assert reported == pytest.approx(recall, abs=0.03)
    assert index.comparisons < 0.6 * len(others) * len(points)


@pytest.mark.parametrize(("apart", "scale"), [(0, 1), (0, 1e-60), (0, 1e60), (30, 1), (1e4, 1), (1e6, 1)])
def test_each_point_gets_its_nearest_centre_at_any_scale(apart, scale):
    points = np.random.default_rng(6).normal(size=(2000, 8))
    points[::3] += apart
    points, centers = scale * points[200:], scale * points[:200]
    distances = np.square(points[:, None] - centers).sum(axis=2)
    chosen = distances[np.arange(len(points)), nearest_center(points, centers)]
    assert (chosen <= 1.01 * distances.min(axis=1)).all()


def test_a_recall_that_the_sample_cannot_vouch_for_means_an_exact_search():
    assert choose_reach(np.random.default_rng(0).random((100, 5)), 0.9999) == (np.inf, 1.0)


@pytest.mark.parametrize("width", [3, 30])
def test_the_estimate_of_work_is_within_a_factor_of_three(width):
    points = np.random.default_rng(0).normal(size=(80_000, width))
    index = Index(points)
    index.neighbors(np.arange(500), 5)
    estimate = 500 * Work.measure(points[:8000], Metric(), 5).comparisons.among(len(points))
    assert 1 / 3 < estimate / index.comparisons < 3


def test_the_estimate_of_an_approximate_search_is_within_a_factor_of_three():
    points = np.random.default_rng(0).normal(size=(80_000, 24))
    index, sample = ApproximateIndex(points, Metric()), np.arange(500)
    index.reach, _ = choose_reach(index.own_reach_needed(sample, index.neighbors(sample, 5)), 0.8)
    index.comparisons = 0
    index.neighbors(sample, 5)
    estimate = 500 * Work.measure(points[:8000], Metric(), 5, min_recall=0.8).comparisons.among(len(points))
    assert 1 / 3 < estimate / index.comparisons < 3


def test_the_estimate_counts_rows_that_all_tie():
    codes, metric = np.arange(8000.0)[:, None], Metric((8000,), 1.0)
    index = Index(codes, metric)
    index.neighbors(np.arange(100), 5)
    assert index.candidates == 100 * 8000
    assert Work.measure(codes[:2000], metric, 5).candidates.among(8000) == pytest.approx(8000)


def test_a_small_index_of_many_columns_is_no_larger_than_its_points():
    points = np.random.default_rng(0).normal(size=(40, 200))
    assert len(pickle.dumps(Index(points))) < 1.5 * points.nbytes
