"""The five tables of the SMOTE-ENC paper, prepared as its authors' notebooks prepare them."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.public_tables import file_of

LABEL = "minority"


@dataclass(frozen=True)
class PaperTable:
    """`prepare` returns nominal columns as text, continuous ones as numbers, and a boolean `LABEL`."""

    file: str
    prepare: Callable[[Path], pd.DataFrame]
    grid: dict[str, list[int]]
    published: dict[str, tuple[float, float, float]]  # precision, recall and F1 in the paper's Table 2
    scored_on_training_rows: bool = False

    def load(self, folder: Path) -> pd.DataFrame:
        return self.prepare(file_of(folder, self.file)).reset_index(drop=True)


def labelled(rows: pd.DataFrame, column: str, minority: object) -> pd.DataFrame:
    return rows.drop(columns=column).assign(**{LABEL: rows[column] == minority})


def bank(path: Path) -> pd.DataFrame:
    rows = pd.read_csv(path, sep=";")
    for name in ("age", "campaign", "emp.var.rate", "cons.price.idx", "cons.conf.idx", "euribor3m", "nr.employed"):
        rows = rows[(rows[name] - rows[name].mean()).abs() <= 2.5 * rows[name].std(ddof=0)]
    contacted = rows["pdays"][rows["pdays"] != 999]
    rows = rows.assign(
        pdays=pd.qcut(contacted, 4, labels=["q1", "q2", "q3", "q4"])
        .astype(str)
        .reindex(rows.index, fill_value="never"),
        previous=pd.cut(rows["previous"], [-1, 0, 1, 4, 7], labels=["0", "1", "2-4", "5-7"]).astype(str),
    )
    return labelled(rows.drop(columns=["duration", "emp.var.rate", "nr.employed"]).drop_duplicates(), "y", "yes")


def credit_card(path: Path) -> pd.DataFrame:
    rows = labelled(pd.read_csv(path), "Attrition_Flag", "Attrited Customer")
    rows = rows[(rows[["Education_Level", "Marital_Status", "Income_Category"]] != "Unknown").all(axis=1)]
    rows = rows.assign(Gender=rows["Gender"].map({"M": "0", "F": "1"}))
    return pd.concat([rows[rows[LABEL]].head(500), rows[~rows[LABEL]]])


def car(path: Path) -> pd.DataFrame:
    rows = pd.read_csv(path, dtype=str)
    return labelled(rows[rows["target"].isin(["unacc", "acc"])], "target", "acc")


def forest(path: Path) -> pd.DataFrame:
    rows = pd.read_csv(path)
    rows = rows[rows["Cover_Type"].isin([2, 6])]
    for name in ("Wilderness_Area", "Soil_Type"):
        one_hot = rows.filter(like=name)
        level = np.char.zfill((one_hot.to_numpy().argmax(axis=1) + 1).astype(str), 2)
        rows = rows.drop(columns=one_hot.columns).assign(**{name: level})
    return labelled(rows, "Cover_Type", 6)


def rain(path: Path) -> pd.DataFrame:
    unused = ["Sunshine", "Evaporation", "Cloud9am", "Cloud3pm", "RISK_MM", "Date", "Location"]
    rows = pd.read_csv(path).drop(columns=unused)
    rows = rows.assign(RainToday=rows["RainToday"].map({"No": 0.0, "Yes": 1.0}))
    return labelled(rows.drop_duplicates().dropna(), "RainTomorrow", "Yes")


def grid(depth: list[int], features: list[int], leaf: list[int], split: list[int]) -> dict[str, list[int]]:
    return {"max_depth": depth, "max_features": features, "min_samples_leaf": leaf, "min_samples_split": split}


TABLES = {
    "car": PaperTable(
        "car",
        car,
        grid([2, 3, 4], [2, 3, 4], [2, 3], [3, 4]),
        {"smote-enc": (87.91, 79.21, 83.33)},
    ),
    "credit-card": PaperTable(
        "credit_card_authors",
        credit_card,
        grid([4, 5, 6], [3, 5], [2, 3], [4, 5]),
        {"smote-enc": (65.61, 81.75, 72.79), "smote-nc": (59.78, 84.92, 70.16)},
    ),
    "bank": PaperTable(
        "bank_additional_full",
        bank,
        grid([10], [5, 10], [3, 5], [2, 4]),
        {"smote-enc": (31.95, 46.84, 37.99), "smote-nc": (27.33, 50.40, 35.45)},
    ),
    "rain": PaperTable(
        "weatherAUS",
        rain,
        grid([7, 10], [7, 12], [3, 5], [3, 5]),
        {"smote-enc": (58.45, 72.24, 64.62), "smote-nc": (58.30, 72.51, 64.63)},
    ),
    "forest": PaperTable(
        "covtype",
        forest,
        grid([11], [6], [3], [3]),
        {"smote-enc": (74.76, 99.84, 85.50), "smote-nc": (74.76, 99.82, 85.49)},
        scored_on_training_rows=True,
    ),
}
