from decimal import Decimal

import numpy as np
import pytest
from imblearn.utils import check_sampling_strategy

from smote_enc_spark import (
    InvalidInputError,
    InvalidParameterError,
)
from smote_enc_spark.method.amounts import decide_additions, decide_removals, read_strategy, rows_to_add, rows_to_remove
from tests.support.faults import raises_with
from tests.support.plain_values import classes_of, parameters

COUNTS = {"big": 100, "mid": 40, "few": 10, "rare": 10}


@pytest.mark.parametrize(
    ("strategy", "added"),
    [
        ("auto", {"mid": 60, "few": 90, "rare": 90}),
        ("minority", {"few": 90, "rare": 90}),
        (["mid"], {"mid": 60}),
        ("mid,rare", {"mid": 60, "rare": 90}),
        ("mid", {"mid": 60}),
        (0.29, {"few": 19, "rare": 19}),
        ("0.5", {"mid": 10, "few": 40, "rare": 40}),
        (1, {"mid": 60, "few": 90, "rare": 90}),
        (0.05, {}),
        ({"few": 150}, {"few": 140}),
        ("few=150, big=100", {"few": 140}),
        ("300%", {"mid": 120, "few": 30, "rare": 30}),
        ("15%", {"mid": 6, "few": 1, "rare": 1}),
    ],
)
def test_each_strategy_adds_what_it_says(strategy, added):
    assert rows_to_add(read_strategy(strategy), COUNTS) == added


@pytest.mark.parametrize("keyword", ["auto", "all", "not minority", "not majority"])
def test_a_keyword_means_what_it_does_in_imbalanced_learn(keyword):
    counts = {0: 100, 1: 40, 2: 10}
    labels = np.repeat(list(counts), list(counts.values()))
    added, kept = (check_sampling_strategy(keyword, labels, kind) for kind in ("over-sampling", "under-sampling"))
    assert rows_to_add(read_strategy(keyword), counts) == {label: rows for label, rows in added.items() if rows}
    assert rows_to_remove(keyword, counts, 10) == {
        label: counts[label] - rows for label, rows in kept.items() if label != 2
    }


@pytest.mark.parametrize(
    ("strategy", "ratio", "added", "removed"),
    [
        ("300%", 1, {1: 30}, {0: 60}),
        ("300%", 1.15, {1: 30, 2: 6}, {0: 54}),
        ("300%", 9, {1: 30, 2: 120}, {}),
        (["mid"], 2, {}, {0: 80, 2: 20}),
    ],
)
def test_max_ratio_cuts_new_rows_before_real_ones(strategy, ratio, added, removed):
    classes = classes_of({"big": 100, "few": 10, "mid": 40})
    amounts = decide_additions(classes, parameters(sampling_strategy=strategy, max_ratio=ratio), k=5, least_rows=2)
    assert (dict(amounts.added), dict(amounts.removed)) == (added, removed)


def test_a_stray_label_does_not_set_the_size_for_max_ratio():
    classes, options = classes_of({"big": 900, "few": 50, "odd": 2}), {"sampling_strategy": "100%", "max_ratio": 1}
    with raises_with(InvalidInputError, "'odd'", 2):
        decide_additions(classes, parameters(**options), k=5, least_rows=2)
    amounts = decide_additions(classes, parameters(**options, skip_small_classes=True), k=5, least_rows=2)
    assert [amounts.rows_after(classes, cls) for cls in range(3)] == [100, 100, 2]


def test_half_of_a_thousand_is_five_hundred():
    assert rows_to_add(0.5, {0: 1000, 1: 100}) == {1: 400}


@pytest.mark.parametrize(
    ("strategy", "removed"),
    [
        ("auto", {"big": 90, "mid": 30}),
        ("majority", {"big": 90}),
        (["mid"], {"mid": 30}),
        (0.2, {"big": 50}),
        ({"big": 7}, {"big": 93}),
    ],
)
def test_each_strategy_removes_what_it_says(strategy, removed):
    assert rows_to_remove(read_strategy(strategy), COUNTS, 10) == removed


@pytest.mark.parametrize(
    ("text", "label", "other"),
    [
        ("1=9", 1, 0),
        ("1=9", 1.0, 0.0),
        ("true=9", True, False),
        ("2.50=9", Decimal("2.5"), 1),
        (">=50K=9", ">=50K", "x"),
        ("01=9", "01", "1"),
    ],
)
def test_text_names_a_class_of_any_type(text, label, other):
    assert rows_to_add(read_strategy(text), {other: 20, label: 5}) == {label: 4}


@pytest.mark.parametrize(
    ("strategy", "values"),
    [({"mid": 39}, ["'mid'", 39, 40]), (["rar"], ["'rar'", "'rare'"]), ("majority", ["RandomUnderSampler"])],
)
def test_impossible_amounts_are_refused(strategy, values):
    with raises_with(InvalidParameterError, *values):
        rows_to_add(read_strategy(strategy), COUNTS)


@pytest.mark.parametrize("counts", [{"NA": 2, "a": 4999, "b": 4999}, {"NA": 1, "a": 8}])
def test_a_stray_label_is_refused_or_skipped(counts):
    classes = classes_of(counts)
    with raises_with(InvalidInputError, "'NA'", counts["NA"]):
        decide_additions(classes, parameters(), k=5, least_rows=2)
    amounts = decide_additions(classes, parameters(skip_small_classes=True), k=5, least_rows=2)
    assert (dict(amounts.added), list(amounts.skipped), amounts.smallest(classes)) == ({}, [0], 1)


def test_undersampling_judges_a_small_class_by_how_far_the_others_shrink():
    classes = classes_of({"common": 1000, "few": 5})
    assert decide_removals(classes, parameters(sampling_strategy=0.01)).removed == {0: 500}
    assert decide_removals(classes, parameters(sampling_strategy=["few"])).removed == {}
    with raises_with(InvalidInputError, "'few'", 100):
        decide_removals(classes, parameters(sampling_strategy=0.9))
