"""What `evaluate` returns: the scores, and their text and HTML forms."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from os import PathLike

import pandas as pd

from smote_enc_spark.evaluation.methods import BASELINE, THRESHOLD
from smote_enc_spark.evaluation.scores import MEASURES, Floats
from smote_enc_spark.evaluation.verdict import (
    DECIDING_MEASURES,
    F_BETA,
    RANKING,
    Verdict,
    by_fold,
    corrected_p_value,
    decide,
    format_p,
)
from smote_enc_spark.reports import charts
from smote_enc_spark.reports.page import Html, Page, bars, join, long_table, note, table, tag, write_text

Rows = list[list[str]]

SCORES_CAPTION = "Mean ± standard error over the folds, in percent. For Brier's score, lower is better."
TESTS_CAPTION = f"Change from {BASELINE!r} in points, with a paired t-test corrected for overlapping folds."


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation(Page):
    """Prints as tables and a verdict. `save` writes the HTML report, and `save_scores` the CSV."""

    scores: pd.DataFrame  # a row per method and fold
    importances: pd.DataFrame  # a row per feature and a column per method
    roc_curves: dict[str, Floats]
    precision_curves: dict[str, Floats]
    reliability_curves: dict[str, Floats]
    prevalence: float
    beta: float
    setup: str
    flags: dict[str, str]  # of `smote-enc resample`, for each sampler
    chance_limit: float

    title = "Does resampling help?"

    @property
    def verdict(self) -> Verdict:
        verdict = decide(self.scores, self._names, self.chance_limit)
        return replace(verdict, flags=self.flags.get(verdict.method or "", ""))

    @property
    def thresholds(self) -> list[float]:
        """Those that the method `threshold` tuned, one for each fold."""
        return list(self.scores.loc[self.scores["method"] == THRESHOLD, "threshold"])

    @property
    def means(self) -> pd.DataFrame:
        return self.scores.groupby("method", sort=False)[list(MEASURES)].mean()

    @property
    def standard_errors(self) -> pd.DataFrame:
        return self.scores.groupby("method", sort=False)[list(MEASURES)].sem()

    def save_scores(self, path: str | PathLike[str]) -> None:
        write_text(path, self.scores.to_csv(index=False, lineterminator="\n"))

    def __repr__(self) -> str:
        parts = [
            textwrap.fill(self.setup, 100, break_on_hyphens=False),
            f"{SCORES_CAPTION}\n{_aligned(self._score_rows())}",
        ]
        if len(self.means) > 1:
            parts.append(f"{TESTS_CAPTION}\n{_aligned(self._test_rows())}")
        verdict = self.verdict
        texts = [*self._thresholds_in_words(), f"Verdict: {verdict}"]
        parts += [textwrap.fill(text, 100, break_on_hyphens=False) for text in texts]
        return "\n\n".join([*parts, _command(verdict)] if verdict.resample else parts)

    def _thresholds_in_words(self) -> Iterator[str]:
        if self.thresholds:
            yield f"Tuned thresholds, by fold, in place of 0.5: {', '.join(map('{:.3f}'.format, self.thresholds))}."

    @property
    def _names(self) -> dict[str, str]:
        names = ("precision", "recall", f"F{self.beta:g}", "ROC AUC", "average precision", "Brier")
        return dict(zip(MEASURES, names, strict=True))

    def _score_rows(self) -> Rows:
        means, errors = 100 * self.means, 100 * self.standard_errors
        return [["method", *self._names.values()]] + [
            [method, *(_cell(name, means.at[method, name], errors.at[method, name]) for name in MEASURES)]
            for method in means.index
        ]

    def _test_rows(self) -> Rows:
        folds = [by_fold(self.scores, measure) for measure in DECIDING_MEASURES]
        rows = [["method", *(self._names[measure] for measure in DECIDING_MEASURES)]]
        for method in self.means.index.drop(BASELINE):
            gains = [scores[method] - scores[BASELINE] for scores in folds]
            rows.append(
                [method, *(f"{100 * gain.mean():+.1f} ({format_p(corrected_p_value(gain))})" for gain in gains)]
            )
        return rows

    def _finding(self) -> Html:
        verdict = self.verdict
        command = tag("code", _command(verdict)) if verdict.resample else ""
        return join([tag("strong", verdict.headline), " ", verdict.reason, command])

    def _sections(self) -> Iterator[Html]:
        verdict, means = self.verdict, self.means.sort_values(RANKING, ascending=False, kind="stable")
        yield tag("h2", "How well each model finds the class")
        yield note(
            f"{self.setup} Average precision is 100 if the model ranks all rows of the class first, and"
            f" {100 * self.prevalence:.1f} if it guesses. {self._names[F_BETA]} judges its yes or no answers."
        )
        yield table(
            ["method", "", self._names[RANKING], "", self._names[F_BETA], ""],
            [
                [method, tag("strong", "advised" if method == verdict.method else "")]
                + [
                    cell
                    for m in DECIDING_MEASURES
                    for cell in (f"{100 * row[m]:.1f}", bars(row[m] / (means[m].max() or 1)))
                ]
                for method, row in means.iterrows()
            ],
        )
        yield join(map(note, self._thresholds_in_words()))
        for heading, caption, (header, *rows) in (
            ("Scores", SCORES_CAPTION, self._score_rows()),
            ("Tests", f"{TESTS_CAPTION} {verdict.evidence}", self._test_rows()),
        ):
            yield join([tag("h2", heading), note(caption), table(header, rows)])

        models = [method for method in self.roc_curves if method != THRESHOLD]
        yield tag("h2", "Curves")
        yield note(f"Means over the folds. A tuned threshold is another point on the curve of {BASELINE!r}.")
        yield charts.curves({name: self.roc_curves[name] for name in models}, self.precision_curves, self.prevalence)

        yield tag("h2", "Do the probabilities mean what they say?")
        yield note(
            "Each model's probabilities are corrected for resampling or weights, and its rows cut into tenths by them."
            " On the dotted line, as many rows are of the class as the model says."
        )
        yield charts.reliability({name: self.reliability_curves[name] for name in models})

        shares = self.importances[models].sort_values(BASELINE, ascending=False)
        largest = shares.to_numpy().max() or 1
        yield tag("h2", "Feature importances")
        yield note(
            f"Each feature's share of the model's importances, as a mean over the folds. Bars show {BASELINE!r}."
        )
        yield long_table(
            ["feature", "", *models],
            [[name, bars(row[BASELINE] / largest), *map("{:.1%}".format, row)] for name, row in shares.iterrows()],
            shown=20,
        )


def _command(verdict: Verdict) -> str:
    return f"smote-enc resample --input INPUT --output OUTPUT {verdict.flags}"


def _cell(measure: str, mean: float, error: float) -> str:
    decimals = 2 if measure == "brier" else 1  # It is small where the class is rare.
    return f"{mean:.{decimals}f} ± {error:.{decimals}f}"


def _aligned(rows: Rows) -> str:
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join("   ".join([row[0].ljust(first), *map(str.rjust, row[1:], others)]) for row in rows)
