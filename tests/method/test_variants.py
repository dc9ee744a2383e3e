import numpy as np
import pytest

from smote_enc_spark import (
    InvalidParameterError,
)
from smote_enc_spark.method.variants import VARIANTS
from smote_enc_spark.method.variants.base import checked_scores
from smote_enc_spark.neighbors.blocks import NEIGHBOR


def test_scores_follow_the_neighbours_of_other_classes():
    neighbors = np.zeros((5, 4), dtype=NEIGHBOR)
    neighbors["cls"] = np.tril(np.ones((5, 4)), -1)
    assert VARIANTS["adasyn"].score(0, neighbors).tolist() == [0, 1, 2, 3, 4]
    assert checked_scores(VARIANTS["borderline"].score(0, neighbors)).tolist() == [0, 0, 1, 1, 0]


@pytest.mark.parametrize("score", [-1, np.nan, np.inf])
def test_a_score_that_is_no_weight_is_refused(score):
    with pytest.raises(InvalidParameterError):
        checked_scores(np.array([1, score]))
