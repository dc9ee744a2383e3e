"""From scores per fold to significance tests and one plain recommendation."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from smote_enc_spark.evaluation.methods import THRESHOLD, WEIGHTS, WITHOUT_RESAMPLING
from smote_enc_spark.evaluation.scores import Floats

SIGNIFICANCE = 0.05
CHANCE_ERRORS = 5
RANKING, F_BETA = DECIDING_MEASURES = ("average_precision", "f_beta")


@dataclass(frozen=True)
class Verdict:
    """`method` is the one to use, or None where no model beat chance."""

    method: str | None
    headline: str
    reason: str
    evidence: str = ""
    flags: str = ""
    """Of `smote-enc resample`, if a sampler wins."""

    @property
    def resample(self) -> bool:
        return self.method is not None and self.method not in WITHOUT_RESAMPLING

    def __str__(self) -> str:
        return f"{self.headline} {self.reason} {self.evidence}".strip()


def corrected_p_value(differences: ArrayLike) -> float:
    """Two-sided paired t-test over k folds, with the correction of Nadeau and Bengio (2003).

    Folds share most of their training rows, so the variance of the mean is s²(1/k + 1/(k − 1)) and not s²/k.
    """
    values = np.asarray(differences, dtype=float)
    folds = len(values)
    error = np.sqrt(values.var(ddof=1) * (1 / folds + 1 / (folds - 1)))
    if error == 0:
        return float(values.mean() == 0)
    return float(2 * stats.t.sf(abs(values.mean()) / error, folds - 1))


def by_fold(scores: pd.DataFrame, measure: str) -> pd.DataFrame:
    """A row per fold and a column per method, in the order in which they were asked for."""
    return scores.pivot(index="fold", columns="method", values=measure)[scores["method"].unique()]


def chance_limit(positives: Floats, rows: Floats) -> float:
    """The mean ROC AUC that guessing does not reach on folds of these sizes, by the Mann-Whitney variance."""
    error = np.sqrt(((rows + 1) / (12 * positives * (rows - positives))).sum()) / len(rows)
    return float(0.5 + CHANCE_ERRORS * error)


def decide(scores: pd.DataFrame, names: dict[str, str], chance_limit: float = 1.0) -> Verdict:
    """`names` spells the measures. `chance_limit` is for folds that are too few to show much by their agreement."""
    roc_auc = by_fold(scores, "roc_auc")
    beats_chance = any(_is_gain(roc_auc[method] - 0.5, tries=roc_auc.shape[1]) for method in roc_auc)
    if not (beats_chance or roc_auc.mean().max() > chance_limit):
        return Verdict(
            None,
            "Do not resample.",
            f"No method is shown to beat chance (the best ROC AUC is {roc_auc.mean().max():.2f}), so differences "
            "between them mean nothing. Look for better features or more rows.",
        )
    folds = {measure: by_fold(scores, measure) for measure in DECIDING_MEASURES}
    method, measure = _choose(folds[RANKING], folds[F_BETA])
    means, resamples = folds[measure].mean(), method not in WITHOUT_RESAMPLING
    headline = f"Resample with {method}." if resamples else "Do not resample."
    rivals = [name for name in means.index if (name in WITHOUT_RESAMPLING) == resamples]
    sentences = [] if resamples else [_advice(method, scores)]
    sentences.append(f"The deciding score is {names[measure]}, which is {100 * means[method]:.1f} with {method}")
    evidence = ""
    if rivals:
        rival = means[rivals].idxmax()
        side = "the best way without resampling" if resamples else "the best sampler"
        sentences[-1] += f" and {100 * means[rival]:.1f} with {side}, {rival}"
        gain = folds[measure][method] - folds[measure][rival]
        evidence = f"For {method} against {rival}, {format_p(corrected_p_value(gain))}."
        if not resamples and gain.mean() < 0:
            sentences.append("That lead is too small or uneven to trust")
        if resamples and not _is_gain(gain, tries=len(means) - len(rivals)):
            evidence += " Among so many samplers that may be luck, so confirm it with more folds or on later rows."
    else:
        headline = "No resampling method was compared."
    other = F_BETA if measure == RANKING else RANKING
    sentences.append(
        _cost(method, folds[other].mean(), names[other], is_tunable=other == F_BETA and method != THRESHOLD)
    )
    if resamples and not {THRESHOLD, WEIGHTS} & set(rivals):
        sentences.append("A tuned threshold and class weights were not tried")
    return Verdict(method, headline, ". ".join(sentences) + ".", evidence)


def _choose(ranking: pd.DataFrame, f_beta: pd.DataFrame) -> tuple[str, str]:
    """The method, and the measure that decides for it. It never ranks significantly worse than another."""
    ranks, f_means = ranking.mean(), f_beta.mean()
    simple = [method for method in ranking if method in WITHOUT_RESAMPLING]
    unbeaten = [m for m in ranking if not any(_is_gain(ranking[other] - ranking[m]) for other in ranking)]
    if not (enough := [method for method in simple if method in unbeaten]):
        winners = [m for m in unbeaten if _is_gain(ranking[m] - ranking[ranks[simple].idxmax()])]
        return ranks[winners or unbeaten].idxmax(), RANKING
    best, samplers = f_means.idxmax(), len(f_means) - len(simple)
    if best in unbeaten and best not in simple and _is_gain(f_beta[best] - f_beta[f_means[simple].idxmax()], samplers):
        return best, F_BETA
    # Weights that rank worse only move the threshold, and tuning that costs no ranking.
    if THRESHOLD in enough and ranks.get(WEIGHTS, 1) < ranks[THRESHOLD]:
        enough = [method for method in enough if method != WEIGHTS]
    return f_means[enough].idxmax(), RANKING


def _advice(method: str, scores: pd.DataFrame) -> str:
    if method == THRESHOLD:
        usual = by_fold(scores, "threshold")[THRESHOLD].median()
        return f"Tune the threshold: train on the rows as they are, and say yes from a score of about {usual:.2g}"
    return "Use class weights" if method == WEIGHTS else "Train on the rows as they are"


def _cost(method: str, means: pd.Series, measure: str, is_tunable: bool) -> str:
    best = means.idxmax()
    if (points := 100 * (means[best] - means[method])) < 0.05:
        return f"The choice costs nothing in {measure}"
    remedy = ", which a tuned threshold may win back" if is_tunable else ""
    return f"The choice costs {points:.1f} points of {measure} against {best}{remedy}"


def format_p(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"


def _is_gain(differences: pd.Series, tries: int = 1) -> bool:
    """The best of several tries looks good by luck alone, so the bar rises with their number (Bonferroni)."""
    return bool(differences.mean() > 0) and corrected_p_value(differences) < SIGNIFICANCE / tries
