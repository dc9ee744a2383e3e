"""The three learners of the benchmark of benefit, with their libraries' defaults, and their scores."""

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn import metrics
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder

from benchmarks.paper_tables import LABEL

LEARNERS = {
    "forest": lambda seed: RandomForestClassifier(max_depth=10, random_state=seed),
    "LightGBM": lambda seed: LGBMClassifier(random_state=seed, n_jobs=1, verbose=-1),
    "logistic": lambda seed: LogisticRegression(max_iter=1000),
}


def scores(real: pd.DataFrame, train: pd.DataFrame, weights, test: pd.DataFrame, seed: int):
    """In percent. F1 is at the learner's own 0.5, and Brier's score is of probabilities corrected to the real rate."""
    numbers, levels = list(real.select_dtypes("number")), list(real.select_dtypes(object))
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False).fit(real[levels])
    inputs, test_inputs = (np.hstack([rows[numbers], encoder.transform(rows[levels])]) for rows in (train, test))
    real_rate, seen_rate = real[LABEL].mean(), np.average(train[LABEL], weights=weights)
    for name, learner in LEARNERS.items():
        chances = learner(seed).fit(inputs, train[LABEL], sample_weight=weights).predict_proba(test_inputs)
        corrected = chances * [(1 - real_rate) / (1 - seen_rate), real_rate / seen_rate]
        yield {
            "learner": name,
            "average_precision": 100 * metrics.average_precision_score(test[LABEL], chances[:, 1]),
            "f1": 100 * metrics.f1_score(test[LABEL], chances[:, 1] > 0.5),
            "brier": 100 * metrics.brier_score_loss(test[LABEL], corrected[:, 1] / corrected.sum(axis=1)),
        }
