"""The search kernel alone against its peers, on one thread: the 5 neighbours of every minority row."""

import statistics
import time
from collections import Counter, defaultdict
from pathlib import Path

import faiss
import numpy as np
import pandas as pd
from pykdtree.kdtree import KDTree
from scipy.spatial import cKDTree
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_info, threadpool_limits

from smote_enc_spark.method.encoding import chi, median_std
from smote_enc_spark.method.search import SAMPLE_ROWS, SearchSpec
from smote_enc_spark.method.spaces import ContinuousAxis, Space
from smote_enc_spark.neighbors.index import Index
from smote_enc_spark.neighbors.metric import Metric

K = 5
PATIENCE_SECONDS = 10


def encode(frames, scaled=True):
    """The rows with label 1, as the points that SMOTE-ENC searches. The table comes in parts."""
    parts, everywhere, rows = [], defaultdict(Counter), 0
    for frame in frames:
        parts.append(frame[frame["label"] == 1].drop(columns=["id", "label"], errors="ignore"))
        rows += len(frame)
        for name in frame.select_dtypes(exclude="number"):
            everywhere[name].update(frame[name].value_counts().to_dict())
    minority = pd.concat(parts)
    numbers = minority.select_dtypes("number").astype(float)
    m = median_std(numbers.std())
    points = (numbers - numbers.mean()) * m / numbers.std() if scaled else numbers
    for name, counts in everywhere.items():
        codes, levels = pd.factorize(minority[name])
        expected = np.array([counts[level] for level in levels])
        points[name] = m * chi(np.bincount(codes), expected, len(points), rows)[codes]
    return np.ascontiguousarray(points, dtype=float)


def search_spec(points, min_recall=1.0):
    """As the sampler measures it."""
    space = Space((ContinuousAxis("", 0.0, None),) * points.shape[1], Metric())
    sample = points[np.random.default_rng(0).permutation(len(points))[:SAMPLE_ROWS]]
    return SearchSpec(1, space, K, len(points), min_recall=min_recall).measured(sample)


def blas_kernels():
    """By the package that brings each OpenBLAS."""
    libraries = [library for library in threadpool_info() if library["user_api"] == "blas"]
    return {Path(library["filepath"]).parent.stem: library.get("architecture") for library in libraries}


def covertype(path):
    """UCI Covertype with its one-hot columns folded, for class 1."""
    raw = pd.read_csv(path)
    folded = {
        name: raw.iloc[:, part].idxmax(axis=1) for name, part in (("area", slice(10, 14)), ("soil", slice(14, 54)))
    }
    return raw.iloc[:, :10].assign(**folded, label=raw.iloc[:, 54])


def _ckdtree(points):
    """At its best, with sliding-midpoint splits."""
    tree = cKDTree(points, balanced_tree=False)
    return lambda rows: tree.query(points[rows], K + 1)


def _pykdtree(points):
    tree = KDTree(points, leafsize=32)
    return lambda rows: tree.query(points[rows], K + 1)


def _scikit_learn(points):
    model = NearestNeighbors(n_neighbors=K + 1).fit(points)
    return lambda rows: model.kneighbors(points[rows])


def _faiss(points):
    single = (points - points.mean(axis=0)).astype(np.float32)
    index = faiss.IndexFlatL2(points.shape[1])
    index.add(single)
    return lambda rows: index.search(single[rows], K + 1)


# Each with the fewest queries that time it fairly: faiss uses matrix products only for large lots.
PEERS = {
    "cKDTree": (_ckdtree, 1024),
    "pykdtree": (_pykdtree, 1024),
    "scikit-learn": (_scikit_learn, 2048),
    "faiss flat": (_faiss, 16_384),
}


def timed(work, *arguments, **keywords):
    start = time.process_time()
    return work(*arguments, **keywords), time.process_time() - start


def _time_peer(build, count, points):
    """Times a sample of runs of 64 rows. If all rows would take too long, the sample's time is scaled up."""
    search, build_seconds = timed(build, points)
    runs = np.sort(np.random.default_rng(0).permutation(len(points) // 64)[: count // 64])
    seconds = timed(search, (64 * runs[:, None] + np.arange(64)).ravel())[1] * len(points) / count
    return build_seconds + (seconds if seconds > PATIENCE_SECONDS else timed(search, slice(None))[1])


def _time_all(points):
    _, ours = timed(lambda: Index(points).neighbors(np.arange(len(points)), K))
    ordered = points[cKDTree(points, balanced_tree=False).indices]  # A gift to the peers: near rows lie together.
    return {"ours": ours} | {name: _time_peer(*peer, ordered) for name, peer in PEERS.items()}


def against_peers(points, repeats):
    with threadpool_limits(1):
        runs = [_time_all(points) for _ in range(repeats)]
    seconds = {name: round(statistics.median(run[name] for run in runs), 2) for name in runs[0]}
    return {"rows": len(points), "runs": repeats, "estimate": round(search_spec(points).core_seconds, 2), **seconds}
