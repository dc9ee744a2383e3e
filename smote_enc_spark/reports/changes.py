"""One class before and after resampling, in the numbers that the report shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from smote_enc_spark.method.roles import Feature
from smote_enc_spark.neighbors.arrays import Array
from smote_enc_spark.reports.profile import NEW_COMBINATION
from smote_enc_spark.samplers import SMOTENC, Sampler
from smote_enc_spark.summary import ClassSummary

# A level has shrunk when its share falls below this part of what it was.
SHRUNK = 0.75
LEAST_EXPECTED_ROWS = 10  # A level that is due fewer may lose them by chance.


@dataclass(frozen=True, eq=False)
class ClassChange:
    """Sets a class's real rows against its new ones. If rows were removed too, it sets them against all that remain."""

    label: object
    before: int
    added: int
    removed: int
    features: Sequence[Feature]
    counts: pd.DataFrame  # this class's part of `Comparison.level_counts`
    sample: pd.DataFrame  # and of `Comparison.sample`
    new_combinations: int
    """The new rows whose levels no real row of the class has together."""
    unseen_values: dict[str, float]
    """For each continuous feature, the new rows whose value no real row of the class has."""
    median_std: float | None
    encodings: dict[str, dict[object, float]]
    scales: dict[str, float]
    levels_are_equidistant: bool
    levels_are_voted: bool

    @property
    def side(self) -> str:
        return "resulting" if self.removed else "new"

    @property
    def _side_rows(self) -> int:
        return self.before + self.added - self.removed if self.removed else self.added

    @cached_property
    def levels(self) -> pd.DataFrame:
        """A row per `column` and `level`: `rows`, `chi`, its `real` and `new` shares, and its `fate`.

        `rate_before` and `rate_after` are the class's part of all rows that have the level.
        """
        counts = self.counts
        new_rows = counts["after"] if self.removed else counts["after"] - counts["before"]
        # NaN equals nothing, so levels are matched by their repr.
        chi = {
            (name, repr(level)): code / (self.median_std or 1)
            for name, codes in self.encodings.items()
            for level, code in codes.items()
        }
        names = [self.features[index].name for index in counts["feature"]]
        levels = pd.DataFrame(
            {
                "column": names,
                "level": ["(missing)" if level is None else str(level) for level in counts["level"]],
                "rows": counts["before"],
                "chi": [chi.get(key, np.nan) for key in zip(names, map(repr, counts["level"]), strict=True)],
                "real": counts["before"] / self.before,
                "new": new_rows / max(self._side_rows, 1),
                "rate_before": counts["before"] / counts["all_before"].clip(lower=1),
                "rate_after": counts["after"] / counts["all_after"].clip(lower=1),
            }
        )
        fate = np.select([levels["new"] == 0, levels["new"] < SHRUNK * levels["real"]], ["vanished", "shrank"], "")
        return levels.assign(fate=fate).sort_values(["rows", "level"], ascending=[False, True])

    @property
    def losses(self) -> pd.DataFrame:
        """The levels that shrank or vanished, those that lost the most first."""
        lost = self.levels[self.levels["fate"] != ""]
        return lost.iloc[np.argsort((lost["new"] - lost["real"]).to_numpy(), kind="stable")]

    @property
    def clear_losses(self) -> pd.DataFrame:
        return self.losses[self.losses["real"] * self._side_rows >= LEAST_EXPECTED_ROWS]

    @property
    def copy_share(self) -> float | None:
        """The share of new rows that equal a real row of the class in every feature."""
        new = (self.sample["after"] - self.sample["before"]).clip(lower=0)
        return float(new[self.sample["before"] > 0].sum() / new.sum()) if new.sum() else None

    def values(self, index: int) -> dict[str, tuple[Array, Array]]:
        """A continuous feature's sampled values and the number of rows that hold them, real and then new."""
        rows = self.sample[self.sample[f"f{index}"].notna()]
        new = rows["after"] if self.removed else rows["after"] - rows["before"]
        return {
            side: (rows[f"f{index}"][count > 0].to_numpy(), count[count > 0].to_numpy(float))
            for side, count in (("real", rows["before"]), (self.side, new))
        }

    @property
    def distance_shares(self) -> dict[str, float]:
        """Each feature's share of the mean squared distance between two real rows. Empty if no distance was used."""
        if self.median_std is None:
            return {}
        by_column = dict(tuple(self.levels.groupby("column")))
        squares = {}
        for index, feature in enumerate(self.features):
            if not feature.is_nominal:
                square = 2 * (moments(*self.values(index)["real"])[1] * self.scales.get(feature.name, 0)) ** 2
            elif self.levels_are_equidistant:
                square = self.median_std**2 * (1 - (by_column[feature.name]["real"] ** 2).sum())
            else:
                levels = by_column[feature.name].dropna(subset="chi")
                square = 2 * (self.median_std * moments(levels["chi"].to_numpy(), levels["rows"].to_numpy())[1]) ** 2
            squares[feature.name] = float(np.nan_to_num(square))
        total = sum(squares.values())
        return {name: squares[name] / total for name in sorted(squares, key=lambda name: -squares[name]) if total}


def class_change(
    sampler: Sampler,
    summary: ClassSummary,
    features: Sequence[Feature],
    counts: pd.DataFrame,
    sample: pd.DataFrame,
    unseen_values: dict[str, float],
) -> ClassChange:
    is_combination = counts["feature"] == NEW_COMBINATION
    return ClassChange(
        summary.label,
        summary.before,
        summary.added,
        summary.removed,
        features,
        counts[~is_combination],
        sample,
        int(counts.loc[is_combination, "after"].sum()),
        unseen_values,
        summary.median_std,
        sampler.encodings_.get(summary.label, {}),
        sampler.scales_.get(summary.label, {}),
        levels_are_equidistant=isinstance(sampler, SMOTENC),
        levels_are_voted=summary.added > 0 and sampler.get_params().get("nominal_rule") == "vote",
    )


def moments(values: Array, rows: Array) -> tuple[float, float]:
    """The mean and standard deviation of values that `rows` rows hold each."""
    if not len(values):
        return np.nan, np.nan
    mean = np.average(values, weights=rows)
    return float(mean), float(np.sqrt(np.average((values - mean) ** 2, weights=rows)))
