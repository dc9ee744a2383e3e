"""Variants and cleanings, with imbalanced-learn as the oracle."""

import numpy as np
import pytest
from imblearn.over_sampling import ADASYN, BorderlineSMOTE
from imblearn.under_sampling import EditedNearestNeighbours, TomekLinks
from sklearn.neighbors import NearestNeighbors
from sklearn.svm import SVC

from smote_enc_spark import SMOTE, RandomOverSampler
from smote_enc_spark.method.variants import svm
from tests.support.brute_force import nearest
from tests.support.tables import (
    bag,
    cached_rdds,
    cloud_frame,
    cloud_table,
    clouds,
    collected,
    new_rows,
    uses,
)

TRACED = {"label_col": "y", "id_cols": ["id"], "lineage": True}
UNSCALED = {**TRACED, "scaling": "none"}


def test_borderline_bases_are_those_of_imbalanced_learn():
    points, labels = clouds([400, 90, 60])
    oracle = BorderlineSMOTE(random_state=0)
    oracle.fit_resample(points, labels)
    expected = {int(row) for rows in oracle.in_danger_indices.values() for row in rows}
    assert set(uses(new_rows(SMOTE(**UNSCALED, variant="borderline"), cloud_table(points, labels)))) == expected


def test_adasyn_weights_are_those_of_imbalanced_learn():
    points, labels = clouds([400, 80])
    foreign = (labels[NearestNeighbors(n_neighbors=6).fit(points).kneighbors(points[400:])[1][:, 1:]] == 0).sum(axis=1)
    target = {1: 80 + 3 * int(foreign.sum())}  # so that no share needs rounding

    class Spy(np.random.RandomState):
        def uniform(self, size):
            return np.zeros(size)  # each of the oracle's new rows is then its base

    made, _ = ADASYN(sampling_strategy=target, random_state=Spy(0)).fit_resample(points, labels)
    expected = bag(int(np.flatnonzero((points == row).all(axis=1))[0]) for row in made[480:])
    new = new_rows(SMOTE(**UNSCALED, variant="adasyn", sampling_strategy=target), cloud_table(points, labels))
    assert bag(row._base for row in new) == expected


def test_adasyn_makes_exactly_five_from_a_hundred():
    new = new_rows(SMOTE(**TRACED, variant="adasyn", sampling_strategy={1: 105}), cloud_table(*clouds([300, 100])))
    assert len(new) == 5
    assert all(row._base >= 300 and row._neighbor >= 300 for row in new)


@pytest.mark.parametrize("variant", ["adasyn", "borderline"])
def test_classes_far_apart_fall_back_to_even_bases(variant):
    sampler = SMOTE(**TRACED, variant=variant)
    new = new_rows(sampler, cloud_table(*clouds([90, 20], apart=100)))
    assert sorted(uses(new).values()) == [3] * 10 + [4] * 10
    assert f"{variant} found no base" in str(sampler.summary_)


def test_a_column_that_is_flat_in_the_class_still_parts_the_classes():
    points, labels = clouds([90, 20], apart=0)
    points[:, 0] = np.where(labels, 1e-6, 0)
    points[:, 1:] = points[:, 1:2]
    sampler = SMOTE(**TRACED, variant="adasyn", k_neighbors=1)
    sampler.fit_resample(cloud_table(points, labels))
    assert "adasyn found no base" in str(sampler.summary_)


def test_svm_bases_are_the_support_vectors():
    points, labels = clouds([300, 70])
    support = SVC().fit(points - points.mean(axis=0), labels).support_
    found = set(uses(new_rows(SMOTE(**UNSCALED, variant="svm"), cloud_table(points, labels))))
    assert len(found ^ set(support[support >= 300].tolist())) <= 1  # the solver's tolerance depends on row order


def test_the_margin_judges_rows_that_the_svm_did_not_see():
    points, labels = clouds([600, 600])
    margin = svm.Margin(points[::2], labels[::2] == 1, np.arange(0, 1200, 2))
    center = points[::2].mean(axis=0)
    decisions = SVC().fit(points[::2] - center, labels[::2]).decision_function(points[601::2] - center)
    assert margin.holds(np.arange(601, 1200, 2), points[601::2]).tolist() == (decisions <= 1).tolist()


def test_smote_d_follows_the_spread_of_distances_and_ignores_the_seed():
    points, labels = clouds([600, 30])
    df = cloud_table(points, labels)
    new = new_rows(SMOTE(**UNSCALED, variant="deterministic"), df)
    spread = np.sqrt(nearest(points[600:], range(30), 5)[1]).std(axis=1)
    assert [uses(new)[600 + i] for i in range(30)] == pytest.approx(570 * spread / spread.sum(), abs=1)
    assert bag(new_rows(SMOTE(**UNSCALED, variant="deterministic", random_state=5), df)) == bag(new)


@pytest.mark.parametrize(("cleaning", "oracle"), [("enn", EditedNearestNeighbours), ("tomek", TomekLinks)])
def test_cleaning_removes_the_rows_that_imbalanced_learn_removes(cleaning, oracle):
    df = cloud_table(*clouds([250, 90, 50]))
    before = np.array([row[1:5] for row in collected(SMOTE(**UNSCALED).fit_resample(df))])
    kept, _ = oracle(sampling_strategy="all").fit_resample(before[:, :3], before[:, 3])
    sampler = SMOTE(**UNSCALED, cleaning=cleaning)
    after = collected(sampler.fit_resample(df))
    assert bag(row[1:4] for row in after) == bag(map(tuple, kept.tolist()))
    assert sum(c.removed for c in sampler.summary_.classes) == len(before) - len(kept) > 0


@pytest.mark.slow
def test_cleaning_runs_on_a_balanced_table_and_its_cache_can_be_released(spark):
    points, labels = clouds([40, 40])
    df = cloud_frame(spark, points, labels)
    before = cached_rdds(spark)
    sampler = SMOTE(**UNSCALED, cleaning="enn")
    result = sampler.fit_resample(df)
    assert cached_rdds(spark) - before
    sampler.unpersist()
    assert cached_rdds(spark) <= before
    assert result.count() == len(EditedNearestNeighbours(sampling_strategy="all").fit_resample(points, labels)[1])


def test_cleaning_does_not_measure_in_the_space_of_a_skipped_class():
    sampler = SMOTE(**TRACED, cleaning="enn", skip_small_classes=True).fit(cloud_table(*clouds([40, 20, 1])))
    assert set(sampler.median_std_) == {1}


def test_random_oversampling_copies_a_few_rows_evenly_on_several_tasks(spark):
    df = cloud_frame(spark, *clouds([20, 7]))
    new = RandomOverSampler(**TRACED, sampling_strategy={1: 200_000}).fit_resample(df).where("_synthetic")
    groups = new.selectExpr("*", "spark_partition_id() as task").groupBy("_base", "x0", "task").count().collect()
    assert {(g._base, g.x0) for g in groups} == {(row.id, row.x0) for row in df.where("y = 1").collect()}
    assert {sum(g["count"] for g in groups if g._base == base) for base in range(20, 27)} == {28_570, 28_571}
    assert len({g.task for g in groups}) > 1
