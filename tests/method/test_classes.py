import pytest

from smote_enc_spark import (
    InvalidInputError,
    ResourceLimitError,
)
from tests.support.faults import raises_with
from tests.support.plain_values import classes_of


def test_classes_are_sorted_and_missing_labels_are_counted_apart():
    classes = classes_of({"b": 5, None: 1, "a": 2, " ": 3})
    assert (classes.by_label, classes.labelled, classes.unlabelled) == ({"a": 2, "b": 5}, 7, 4)
    assert classes.labels == ("a", "b")


@pytest.mark.parametrize(
    ("counts", "expected_class", "values"),
    [
        ({}, InvalidInputError, ["label_col"]),
        ({True: 5}, InvalidInputError, ["'y'", True]),
        ({float("nan"): 5}, InvalidInputError, ["'y'", 5]),
        (dict.fromkeys(range(1001), 1), ResourceLimitError, ["1,000"]),
        ({"no": 9, "Yes": 9, "yes ": 9}, InvalidInputError, ["'Yes'", "'yes '"]),
        ({"d\xe9faut": 9, "de\u0301faut": 9}, InvalidInputError, [r"'de\u0301faut'", r"'d\xe9faut'"]),
        ({">50K": 9, ">50K.": 9}, InvalidInputError, ["'>50K'", "'>50K.'"]),
    ],
)
def test_unusable_labels_are_refused_with_their_cause(counts, expected_class, values):
    with raises_with(expected_class, *values):
        classes_of(counts)
