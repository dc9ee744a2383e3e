"""Measures, tests and verdicts, without Spark."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import brier_score_loss

from smote_enc_spark import SMOTEENC, InvalidParameterError, RandomUnderSampler
from smote_enc_spark.evaluation.methods import choose_methods
from smote_enc_spark.evaluation.scores import Predictions
from smote_enc_spark.evaluation.verdict import by_fold, chance_limit, corrected_p_value, decide
from tests.support.faults import raises_with

NAMES = {"f_beta": "F1", "average_precision": "average precision"}


def scores(f_beta, roc_auc=0.8, seed=0, ranking=None):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {"method": method, "fold": fold, "threshold": 0.125}
        | {
            measure: mean + rng.normal(0, 0.01)
            for measure, mean in (
                ("f_beta", score),
                ("roc_auc", roc_auc),
                ("average_precision", (ranking or {}).get(method, 0.5)),
            )
        }
        for method, score in f_beta.items()
        for fold in range(5)
    )


def test_the_correction_makes_the_t_statistic_of_five_folds_a_third_smaller():
    differences = [0.02, 0.01, 0.04, 0.0, 0.03]
    plain = stats.ttest_1samp(differences, 0).statistic
    assert corrected_p_value(differences) == pytest.approx(2 * stats.t.sf(plain / 1.5, 4))
    assert corrected_p_value([0.0] * 5) == 1


def test_resampling_is_advised_where_it_beats_every_simpler_remedy():
    verdict = decide(scores({"none": 0.3, "threshold": 0.4, "smote-enc": 0.6}), NAMES)
    assert (verdict.resample, verdict.headline) == (True, "Resample with smote-enc.")


def test_a_gain_that_a_threshold_matches_is_no_reason_to_resample():
    verdict = decide(scores({"none": 0.3, "threshold": 0.6, "smote-enc": 0.6}), NAMES)
    assert (verdict.resample, verdict.method) == (False, "threshold")


def test_class_weights_that_rank_worse_are_not_advised_for_their_f1():
    verdict = decide(
        scores(
            {"none": 0.0, "threshold": 0.2, "class-weights": 0.3, "smote-enc": 0.25}, ranking={"class-weights": 0.4}
        ),
        NAMES,
    )
    assert verdict.method == "threshold"
    assert "from a score of about 0.12." in verdict.reason
    assert "The deciding score is average precision" in verdict.reason
    assert re.search(r"costs \d+\.\d points of F1 against class-weights", verdict.reason)


@pytest.mark.parametrize("seed", range(3))
def test_the_advised_method_is_never_significantly_worse_than_another_in_ranking_or_the_deciding_score(seed):
    rng = np.random.default_rng(seed)
    methods = ["none", "class-weights", "random-over", "smote-enc"]
    for trial in range(15):
        f_beta, ranking = (dict(zip(methods, rng.normal(0.5, 0.03, 4), strict=True)) for _ in range(2))
        table = scores(f_beta, seed=trial, ranking=ranking)
        verdict = decide(table, NAMES)
        (deciding,) = (measure for measure, name in NAMES.items() if f"deciding score is {name}" in verdict.reason)
        for folds in (by_fold(table, measure) for measure in (deciding, "average_precision")):
            losses = (folds[other] - folds[verdict.method] for other in methods)
            assert all(loss.mean() <= 0 or corrected_p_value(loss) >= 0.05 for loss in losses)


def test_without_a_tuned_threshold_class_weights_that_rank_about_as_well_are_advised():
    table = scores({"none": 0.0, "class-weights": 0.4, "smote-enc": 0.3}, ranking={"class-weights": 0.49})
    assert decide(table, NAMES).method == "class-weights"


def test_two_large_folds_can_show_that_a_model_beats_chance():
    table = scores({"none": 0.3, "smote-enc": 0.3}, roc_auc=0.62).query("fold < 2")
    table = table.assign(roc_auc=table["roc_auc"] + 0.05 * table["fold"])
    large, small = (chance_limit(np.full(2, rows / 20), np.full(2, rows)) for rows in (5000, 200))
    assert (decide(table, NAMES, large).method is None, decide(table, NAMES, small).method is None) == (False, True)


def test_a_higher_f1_at_chance_level_is_no_gain():
    verdict = decide(scores({"none": 0.0, "smote-enc": 0.2}, roc_auc=0.5), NAMES)
    assert (verdict.resample, verdict.method) == (False, None)


def test_equal_methods_seldom_win_by_luck():
    equal = dict.fromkeys(["none", "random-over", "smote-nc", "smote-enc"], 0.5)
    assert sum(decide(scores(equal, seed=seed), NAMES).resample for seed in range(40)) <= 2


def test_a_histogram_of_scores_measures_like_its_rows():
    truth, score, rows = np.array([True, False, True, False]), np.array([0.9, 0.7, 0.3, 0.1]), np.array([3, 1, 2, 6])
    measures = Predictions(truth, score, score, rows.astype(float)).measures(0.5, beta=2)
    assert measures == pytest.approx(
        Predictions(truth.repeat(rows), score.repeat(rows), score.repeat(rows), np.ones(12)).measures(0.5, 2)
    )
    assert (measures["precision"], measures["recall"], measures["f_beta"]) == pytest.approx((3 / 4, 3 / 5, 5 / 8))
    assert measures["brier"] == pytest.approx(brier_score_loss(truth, score, sample_weight=rows))


def test_honest_probabilities_lie_on_the_diagonal_and_equal_ones_share_a_bin():
    rng = np.random.default_rng(0)
    chance = rng.random(20_000).clip(min=0.35)
    said, real = Predictions(rng.random(20_000) < chance, chance, chance, np.ones(20_000)).reliability_curve()
    assert len(said) == 8
    assert said == pytest.approx(real, abs=0.04)


def test_the_tuned_threshold_separates_classes_that_both_score_low():
    predictions = Predictions(np.array([False, False, True]), np.array([0.1, 0.2, 0.3]), np.zeros(3), np.ones(3))
    assert predictions.best_threshold(beta=1) == pytest.approx(0.25)


def test_methods_inherit_the_parameters_that_they_have():
    template = SMOTEENC(label_col="y", k_neighbors=3, sampling_strategy="200%")
    methods = choose_methods(["smote-enc-adasyn", "smote-nc", "random-under"], template)
    assert list(methods) == ["none", "smote-enc-adasyn", "smote-nc", "random-under"]
    assert (methods["smote-enc-adasyn"].variant, methods["smote-nc"].k_neighbors) == ("adasyn", 3)
    assert methods["random-under"].sampling_strategy == "auto"
    published = choose_methods(["smote-enc-published"], replace(template, variant="adasyn", generator="crossover"))
    assert repr(published["smote-enc-published"]) == repr(
        SMOTEENC.published(label_col="y", k_neighbors=3, sampling_strategy="200%")
    )
    assert "random-under" in choose_methods(None, RandomUnderSampler(label_col="y"))
    with raises_with(InvalidParameterError, "'smote-enc'"):
        choose_methods(["smoteenc"], template)
