"""Readies the raised classes for their searches, where one process holds them whole."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from smote_enc_spark.method.draws import allot_in_order
from smote_enc_spark.method.search import SearchSpec
from smote_enc_spark.method.variants.base import Weights
from smote_enc_spark.neighbors.arrays import Array
from smote_enc_spark.neighbors.index import Index


class HeldClass(NamedTuple):
    spec: SearchSpec
    search_index: Index
    amounts: Array
    """How many new rows each of its rows is the base of."""


def index_classes(
    specs: Iterable[SearchSpec],
    points_of: Callable[[SearchSpec], Array],
    added: Mapping[int, int],
    weights: Weights | None,
) -> tuple[dict[int, HeldClass], dict[int, float]]:
    """Each class with its index and amounts, and the measured recall of each that is searched approximately."""
    held, recalls = {}, {}
    for spec in specs:
        index, recall = spec.whole_index(points_of(spec))
        row_weights = weights.of(spec.cls) if weights else np.ones(spec.rows, dtype=np.int64)
        held[spec.cls] = HeldClass(spec, index, allot_in_order(added[spec.cls], row_weights))
        if recall is not None:
            recalls[spec.cls] = recall
    return held, recalls
