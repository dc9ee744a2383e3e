"""Whom does a fraud model refer? Trains a forest on the claims of 1994–95, and takes its top 800 of 1996.

python -m benchmarks.referrals DATA_FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

from benchmarks.public_tables import file_of
from smote_enc_spark import SMOTEENC

LABEL, REFERRED, SEEDS = "FraudFound", 800, 5
SAMPLERS = {"no resampling": None, "class weights": None, "default": SMOTEENC, "published": SMOTEENC.published}


def referrals(folder):
    """For each method and seed, the women and the frauds among the referred claims."""
    claims = pd.read_csv(file_of(folder, "vehicle_fraud")).drop(columns="PolicyNumber")
    is_past = claims.pop("Year") < 1996
    past, present = claims[is_past], claims[~is_past]
    columns = pd.get_dummies(claims.drop(columns=LABEL)).columns

    def inputs(rows):
        return pd.get_dummies(rows.drop(columns=LABEL)).reindex(columns=columns, fill_value=0)

    found = []
    for method, sampler in SAMPLERS.items():
        for seed in range(SEEDS):
            rows = sampler(label_col=LABEL, random_state=seed).fit_resample(past) if sampler else past
            rows = rows.sort_values(list(rows.columns))  # A forest's draws depend on the order.
            weights = "balanced" if method == "class weights" else None
            forest = RandomForestClassifier(max_depth=10, class_weight=weights, random_state=seed, n_jobs=-1)
            chances = forest.fit(inputs(rows), rows[LABEL]).predict_proba(inputs(present))[:, 1]
            top = present.iloc[np.argsort(-chances)[:REFERRED]]
            found.append((method, (top["Sex"] == "Female").sum(), (top[LABEL] == "Yes").sum()))
    return pd.DataFrame(found, columns=["method", "women", "frauds"])


if __name__ == "__main__":
    print(referrals(Path(sys.argv[1])).groupby("method", sort=False).agg(["mean", "min", "max"]))
