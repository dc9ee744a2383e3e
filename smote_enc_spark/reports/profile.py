"""What a resampling made, from three passes whose results are bounded however large the tables are.

New rows need no flag. Real rows come back untouched, so whatever the result holds beyond the input is new.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from smote_enc_spark.method.roles import Feature, Roles
from smote_enc_spark.summary import ClassSummary

MAX_LEVELS = 5_000
MAX_SAMPLE_ROWS = 50_000
MAX_SAMPLE_CELLS = 1_000_000
OTHER_CLASS_ROWS = 1_000
NEW_COMBINATION = -1
COUNTS = ("before", "after", "all_before", "all_after")


@dataclass(frozen=True)
class Comparison(ABC):
    """The input and the result. `classes` lists those to compare first, and `compared` says how many they are."""

    roles: Roles
    classes: Sequence[ClassSummary]
    compared: int

    @property
    def features(self) -> Sequence[Feature]:
        return self.roles.features

    def level_counts(self) -> pd.DataFrame:
        """Exact rows `before` and `after` for each `class`, `feature` and `level`, up to MAX_LEVELS a column.

        `all_before` and `all_after` count the level in all classes. The feature `NEW_COMBINATION` counts the rows whose
        levels no real row of their class has together.
        """
        found = self._level_counts() if self.roles.nominal and self.compared else []
        return pd.DataFrame(found, columns=["class", "feature", "level", *COUNTS], dtype=object).astype(
            dict.fromkeys(COUNTS, "int64")
        )

    def unseen_values(self) -> dict[tuple[int, int], float]:
        """By class and continuous feature, the rows of the result whose value no real row of their class has.

        All real rows are read. Of a large result, a sample stands for the whole.
        """
        if not self.roles.continuous or not any(size.added for size in self.classes):
            return {}
        rates = [min(1.0, self._budget / max(size.after, 1)) for size in self.classes[: self.compared]]
        return {(number, feature): count / rates[number] for number, feature, count in self._unseen_values(rates)}

    @property
    def _budget(self) -> float:
        """The rows to sample of each compared class."""
        return min(MAX_SAMPLE_ROWS, MAX_SAMPLE_CELLS // len(self.features)) / max(self.compared, 1)

    def sample(self) -> pd.DataFrame:
        """Distinct rows f0, f1, ... with their `class`, and how often they occur `before` and `after`.

        Rows are chosen by a hash of their features, so a row is in the sample with all its copies. That makes the
        difference of the two counts exact. Levels come as hashes, and `after` is null where it was not sampled.
        """
        budget = self._budget
        rows = self._sample(budget)
        # Where most rows are copies, few distinct ones are drawn, and many more fit the budget.
        found = int(rows["after"].notna().sum())
        if found < budget / 10 and any(size.after > budget for size in self.classes[: self.compared]):
            rows = self._sample(budget * budget / (found + 10))
        return rows

    def _sample(self, budget: float) -> pd.DataFrame:
        compared, others = self.classes[: self.compared], self.classes[self.compared :]
        after_rates = [budget / max(size.after, 1) for size in compared]
        before_rates = [max(budget / size.before, rate) for size, rate in zip(compared, after_rates, strict=True)]
        before_rates += [OTHER_CLASS_ROWS / len(others) / size.before for size in others]

        rows = self._sampled(before_rates, [*after_rates, *(0.0 for _ in others)])
        return rows.iloc[np.lexsort(rows.to_numpy().T)].reset_index(drop=True)

    @abstractmethod
    def _level_counts(self) -> list[tuple[object, ...]]: ...

    @abstractmethod
    def _unseen_values(self, rates: list[float]) -> list[tuple[int, int, int]]:
        """Each class, feature and count, among that share of the class's rows in the result."""

    @abstractmethod
    def _sampled(self, before_rates: list[float], after_rates: list[float]) -> pd.DataFrame:
        """The columns `class`, `before`, `after` and the features, for these shares of each class's rows."""
