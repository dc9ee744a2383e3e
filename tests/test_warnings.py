"""A note that calls for action is also a `ResampleWarning`."""

import warnings

import numpy as np
import pandas as pd
import pytest

from smote_enc_spark import SMOTEENC, RandomOverSampler, ResampleWarning
from tests.support.faults import assert_contains

TABLE = pd.DataFrame({"x": np.arange(40) + 0.5, "kind": list("abcd") * 10, "y": ["rare"] * 8 + ["common"] * 32})


@pytest.mark.parametrize("method", ["fit", "fit_resample"])
@pytest.mark.parametrize(
    ("sampler", "values"),
    [
        (SMOTEENC(label_col="y", sampling_strategy=0.1), ["sampling_strategy=0.1", 0.25]),
        (SMOTEENC(label_col="y", passthrough_cols=["x"]), ["nominal_rule='vote'"]),
        (SMOTEENC(label_col="y", k_neighbors=20), ["'rare'", 7, "k_neighbors=20"]),
        (RandomOverSampler(label_col="y", sampling_strategy={"rare": 8000}), ["'rare'", "1,000", "8,000"]),
    ],
    ids=["nothing added", "only copies", "k reduced", "thousandfold"],
)
def test_sampler_warns_once_with_summary_note(method, sampler, values):
    with pytest.warns(ResampleWarning) as recorded:
        getattr(sampler, method)(TABLE)
    (warning,) = recorded
    assert_contains(warning.message, *values)
    assert warning.filename == __file__
    assert str(warning.message).removeprefix("class 'rare' ") in str(sampler.summary_)


def test_sampler_issues_no_warning_for_informational_notes():
    sampler = SMOTEENC(label_col="y", weight_col="w", nominal_rule="vote")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        sampler.fit_resample(TABLE)
    assert len(sampler.summary_.notes) == 2
