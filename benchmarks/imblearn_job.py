"""imbalanced-learn's SMOTENC, from a file to Parquet: python -m benchmarks.imblearn_job INPUT OUTPUT LABEL [faiss]"""

import sys

import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTENC
from sklearn.base import BaseEstimator


class FaissNeighbors(BaseEstimator):
    """What imbalanced-learn takes as `k_neighbors`. It finds each row itself first."""

    def __init__(self, n_neighbors=6):
        self.n_neighbors = n_neighbors

    def fit(self, X):
        import faiss

        self.index_ = faiss.IndexFlatL2(X.shape[1])
        self.index_.add(_dense(X))
        return self

    def kneighbors(self, X, return_distance=True):
        distances, rows = self.index_.search(_dense(X), self.n_neighbors)
        return (np.sqrt(distances), rows) if return_distance else rows

    def kneighbors_graph(self, X):
        raise NotImplementedError("imbalanced-learn asks that it exists, and SMOTENC never calls it")


def _dense(X):
    return np.ascontiguousarray(X.toarray() if hasattr(X, "toarray") else X, np.float32)


def main(source, target, label, search=None):
    is_csv = ".csv" in source
    features = pd.read_csv(source, sep=";") if is_csv else pd.read_parquet(source).drop(columns="id")
    labels = features.pop(label)
    nominal = list(features.select_dtypes(exclude="number"))
    sampler = SMOTENC(nominal, random_state=0, k_neighbors=FaissNeighbors() if search == "faiss" else 5)
    features, labels = sampler.fit_resample(features, labels)
    features.assign(**{label: labels}).to_parquet(target)


if __name__ == "__main__":
    main(*sys.argv[1:])
