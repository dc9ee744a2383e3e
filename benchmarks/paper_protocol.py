"""The authors' protocol: one split, and a forest tuned by grid search with the sampler inside the folds."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import ParameterGrid, StratifiedKFold, train_test_split

from benchmarks.paper_tables import LABEL, PaperTable

Balance = Callable[[pd.DataFrame], pd.DataFrame]


@dataclass(frozen=True)
class Effort:
    trees: int = 500
    search_trees: int = 500
    n_jobs: int = -1


def split(rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Training and test rows, with levels numbered alphabetically and numbers standardised over the former."""
    nominal = rows.drop(columns=LABEL).select_dtypes(exclude="number").columns
    continuous = rows.select_dtypes("number").columns
    rows = rows.assign(**{name: pd.factorize(rows[name], sort=True)[0] for name in nominal})
    train, test = train_test_split(rows, test_size=0.25, random_state=12)
    mean, spread = train[continuous].mean(), train[continuous].std(ddof=0)
    train, test = (part.assign(**((part[continuous] - mean) / spread)) for part in (train, test))
    return train, test


def fit_forest(rows: pd.DataFrame, trees: int, settings: dict[str, int], n_jobs: int) -> RandomForestClassifier:
    forest = RandomForestClassifier(n_estimators=trees, random_state=42, n_jobs=n_jobs, **settings)
    return forest.fit(rows.drop(columns=LABEL), rows[LABEL])


def distinct_settings(grid: dict[str, list[int]]) -> list[dict[str, int]]:
    """The grid without repeats: below twice the leaf size, `min_samples_split` changes no tree."""
    distinct: dict[tuple[int, ...], dict[str, int]] = {}
    for settings in ParameterGrid(grid):
        effective = max(settings["min_samples_split"], 2 * settings["min_samples_leaf"])
        distinct.setdefault(tuple((settings | {"min_samples_split": effective}).values()), settings)
    return list(distinct.values())


def search(train: pd.DataFrame, balance: Balance, grid: dict[str, list[int]], effort: Effort) -> dict[str, int]:
    candidates = distinct_settings(grid)
    if len(candidates) == 1:
        return candidates[0]
    totals = np.zeros(len(candidates))
    for fitting, checking in StratifiedKFold(5).split(train, train[LABEL]):
        balanced, held_out = balance(train.iloc[fitting]), train.iloc[checking]
        for index, settings in enumerate(candidates):
            forest = fit_forest(balanced, effort.search_trees, settings, effort.n_jobs)
            predicted = forest.predict(held_out.drop(columns=LABEL))
            totals[index] += metrics.balanced_accuracy_score(held_out[LABEL], predicted)
    return candidates[int(totals.argmax())]


def score(forest: RandomForestClassifier, rows: pd.DataFrame) -> dict[str, Any]:
    truth, chance = rows[LABEL], forest.predict_proba(rows.drop(columns=LABEL))[:, 1]
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(truth, chance > 0.5, average="binary")
    curve_precision, curve_recall, _ = metrics.precision_recall_curve(truth, chance)
    false_rate, true_rate, _ = metrics.roc_curve(truth, chance)
    steps = np.linspace(0.005, 1, 200)
    return {
        "precision": 100 * precision,
        "recall": 100 * recall,
        "f1": 100 * f1,
        "roc_auc": 100 * metrics.roc_auc_score(truth, chance),
        "average_precision": 100 * metrics.average_precision_score(truth, chance),
        "roc_curve": np.interp(steps, false_rate, true_rate).tolist(),
        "pr_curve": np.interp(steps, curve_recall[::-1], curve_precision[::-1]).tolist(),
    }


def run(table: PaperTable, rows: pd.DataFrame, balance: Balance, effort: Effort) -> dict[str, Any]:
    train, test = split(rows)
    settings = search(train, balance, table.grid, effort)
    forest = fit_forest(balance(train), effort.trees, settings, effort.n_jobs)
    result = {"settings": settings, "trees": effort.trees, "search_trees": effort.search_trees}
    result["test"] = score(forest, test)
    if table.scored_on_training_rows:
        result["training"] = score(forest, train)
    return result
