"""Nine public tables with a rare class, prepared alike for every method and learner."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold

from benchmarks import paper_tables
from benchmarks.paper_tables import LABEL
from benchmarks.public_tables import TABLES, file_of

MAJORITY_ROWS = 14_000
FOLDS = 4


@dataclass(frozen=True)
class Task:
    minority: object
    unused: str = "^$"
    """A pattern for the columns that leak the label or are no features."""
    share: float | None = None
    """To which the minority is thinned, where it is not rare as it comes."""


TASKS = {
    "adult": Task(">50K", share=0.02),
    "ai4i": Task(1, "^(TWF|HDF|PWF|OSF|RNF)$"),
    "bank_additional_full": Task("yes", "^duration$"),
    "bank_churners": Task("Attrited Customer", "^Naive_Bayes", 0.02),
    "covtype": Task(True),
    "stroke": Task(1),
    "thyroid_sick": Task("sick", "^TBG"),
    "vehicle_fraud": Task("Yes"),
    "weatherAUS": Task("Yes", "^(RISK_MM|Date)$", 0.02),
}
DEVELOPMENT = list(TASKS)[::2]
"""Settings are chosen on these alone."""


@cache
def load(folder: Path, name: str) -> pd.DataFrame:
    """Levels as text, numbers standardised, and a boolean `LABEL`.

    The peers take no missing numbers, so those become the median, beside a nominal column that marks them.
    """
    path, table, task = file_of(folder, name), TABLES[name], TASKS[name]
    if name == "covtype":
        rows = paper_tables.forest(path)
    else:
        options = {} if table.has_header else {"names": [f"_c{i}" for i in range(15)]}
        rows = pd.read_csv(path, sep=";" if name == "bank_additional_full" else ",", skipinitialspace=True, **options)
        rows = rows.drop(columns=[*table.ids, *rows.filter(regex=task.unused)])
        rows = paper_tables.labelled(rows, table.label, task.minority)
    numbers = rows.select_dtypes("number")
    gaps = numbers.isna().loc[:, numbers.isna().any()].astype(str).add_suffix(" is missing")
    numbers = (numbers.fillna(numbers.median()) - numbers.mean()) / numbers.std()
    return pd.concat([numbers, rows.select_dtypes(object).fillna(""), gaps, rows[LABEL]], axis=1)


def splits(folder: Path, name: str, seed: int) -> list[tuple[pd.DataFrame, pd.DataFrame]]:
    """Training and test rows. The seed draws the sample and the folds."""
    rows, share = load(folder, name), TASKS[name].share
    minority, majority = rows[rows[LABEL]], rows[~rows[LABEL]]
    kept = min(MAJORITY_ROWS, len(majority))
    odds = share / (1 - share) if share else len(minority) / len(majority)
    rows = pd.concat([majority.sample(kept, random_state=seed), minority.sample(round(odds * kept), random_state=seed)])
    # The sample is shuffled already. A second shuffle from the same seed would undo that.
    folds = StratifiedKFold(FOLDS).split(np.zeros(len(rows)), rows[LABEL])
    return [tuple(rows.iloc[part].reset_index(drop=True) for part in parts) for parts in folds]
