"""The approximate search against its peers, on one thread: 5 neighbours of every row at a recall of 0.9."""

import faiss
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.kernel import K, blas_kernels, search_spec, timed
from smote_enc_spark.neighbors.index import Index

RECALL = 0.9
SAMPLED = 10_000
# The fastest found for `dense` at 500,000 rows, among IVF with 1,024 to 8,192 lists that are flat, SQ8 or fast-scan
# PQ with a float32 second pass, and HNSW with 16 or 32 links.
FAISS = {"faiss IVF": "IVF1024,PQ{width}x4fs,RFlat", "faiss HNSW": "HNSW32"}
GRAPH_DEGREES = range(21, 60, 2)


def recall_of(found, truth):
    return float((found[:, :, None] == truth[:, None, :]).any(axis=1).mean())


def ours(points, truth):
    spec = search_spec(points, RECALL)

    def search():
        index, reported = spec.whole_index(points)
        return index.neighbors(np.arange(len(points)), K).rows[-SAMPLED:], reported

    (found, reported), seconds = timed(search)
    return {"seconds": seconds, "recall": recall_of(found, truth), "reported": reported, "estimate": spec.core_seconds}


def by_faiss(description, points, truth):
    """The effort that first reaches the recall is found for free, and its time on the sample is scaled up."""
    index = faiss.index_factory(points.shape[1], description.format(width=points.shape[1]))
    if lists := faiss.try_extract_index_ivf(index):
        lists.cp.niter, lists.cp.max_points_per_centroid, index.k_factor = 6, 40, 3
    _, build_seconds = timed(lambda: (index.train(points), index.add(points)))
    effort, recall = 12, 0.0
    while recall < RECALL:
        effort += effort // 20 + 1
        faiss.ParameterSpace().set_index_parameter(index, "nprobe" if lists else "efSearch", effort)
        (_, found), seconds = timed(index.search, points[-SAMPLED:], K + 1)
        recall = recall_of(found, truth)
    return {"seconds": build_seconds + seconds * len(points) / SAMPLED, "recall": recall, "setting": effort}


def by_pynndescent(points, truth):
    from pynndescent import NNDescent  # It takes seconds to import.

    NNDescent(points[:5000], n_jobs=1)  # compiles it
    for degree in GRAPH_DEGREES:
        graph, seconds = timed(NNDescent, points, n_neighbors=degree, n_jobs=1, random_state=0)
        if (recall := recall_of(graph.neighbor_graph[0][-SAMPLED:, : K + 1], truth)) >= RECALL:
            break
    return {"seconds": seconds, "recall": recall, "setting": degree}


def compare(points, with_peers):
    """Recall is that of the last rows, which the calibration does not see."""
    with threadpool_limits(1):
        truth = Index(points).neighbors(np.arange(len(points))[-SAMPLED:], K).rows
        figures = {"ours": ours(points, truth)}
        if with_peers:
            single = (points - points.mean(axis=0)).astype(np.float32)
            figures |= {name: by_faiss(description, single, truth) for name, description in FAISS.items()}
            figures["pynndescent"] = by_pynndescent(single, truth)
    print(f"  BLAS: {blas_kernels()}")
    return figures
