"""A few hundred sampled rows laid out in the plane by t-SNE."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.manifold import TSNE
from threadpoolctl import threadpool_limits

from smote_enc_spark.method.roles import Feature
from smote_enc_spark.neighbors.arrays import Array

POINTS = 600
MAX_CLASSES = 7
MAX_LEVELS = 20


def embed(sample: pd.DataFrame, labels: Sequence[object], features: Sequence[Feature]) -> pd.DataFrame:
    """x, y, `label`, `is_new` and `is_kept` for rows of `Comparison.sample`, about as many from each class and kind."""
    sample = sample[sample["class"] < MAX_CLASSES]
    real = sample.assign(is_new=False, is_kept=sample["after"] != 0)[sample["before"] > 0]
    new = sample.assign(is_new=True, is_kept=True)[sample["after"] > sample["before"]]
    rows = pd.concat([real, new], ignore_index=True).sample(frac=1, random_state=0)
    kinds = rows.groupby(["class", "is_new"])
    rows = kinds.head(POINTS // max(kinds.ngroups, 1)).sort_values(["is_new", "class"], kind="stable")
    space = np.hstack([_axes(rows[f"f{index}"], feature.is_nominal) for index, feature in enumerate(features)])
    if len(rows) < 4 or not space.std(axis=0).any():
        return rows.iloc[:0]
    # So few points gain nothing from threads, and lose much when Spark holds the cores.
    with threadpool_limits(1):
        x, y = TSNE(perplexity=min(30, (len(rows) - 1) / 3), init="random", random_state=0).fit_transform(space).T
    return rows[["is_new", "is_kept"]].assign(x=x, y=y, label=[str(labels[number]) for number in rows["class"]])


def _axes(values: pd.Series, is_nominal: bool) -> Array:
    """Standardised numbers and one-hot levels: a neutral space, which favours no method."""
    if is_nominal:
        common = values.value_counts().index[:MAX_LEVELS].to_numpy()
        return np.asarray(values.to_numpy()[:, None] == common, dtype=float)
    return np.asarray(((values - values.mean()) / (values.std() or 1)).fillna(0).to_numpy()[:, None])
