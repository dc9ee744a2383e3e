"""A cleaning removes the rows, real or new and of any class, that it marks by their `k` nearest."""

from abc import ABC, abstractmethod

import numpy as np

from smote_enc_spark.errors import (
    InvalidInputError,
)
from smote_enc_spark.method.engine import Engine, Rows
from smote_enc_spark.method.model import Model
from smote_enc_spark.method.search import SearchSpec
from smote_enc_spark.neighbors.arrays import Array
from smote_enc_spark.progress import Phase, log_phase


class Cleaning(ABC):
    k: int
    mutual = False
    """Whether a marked row goes only if its nearest is marked too, and each is the other's nearest."""

    @abstractmethod
    def marks(self, classes: Array, neighbors: Array) -> Array:
        """True or false for each row. `neighbors` is as in `NeighborVariant.score`. It runs on the workers."""

    def removes(self, marked: Array, nearest: Array) -> Array:
        """For all rows at once, given the position of each one's nearest."""
        if not self.mutual:
            return marked
        removed: Array = marked & marked[nearest] & (nearest[nearest] == np.arange(len(marked)))
        return removed

    def search(self, model: Model, rows: int | None = None) -> SearchSpec:
        """Among the real and new rows, unless another number of `rows` is given."""
        rows = rows or model.classes.labelled + sum(model.amounts.added.values()) - sum(model.amounts.removed.values())
        return model.search_among_all(model.amounts.smallest(model.classes), self.k, rows)

    def apply(self, engine: Engine, model: Model, new: Rows | None) -> tuple[Rows, Model]:
        name = model.parameters["cleaning"]
        log_phase(Phase.CLEAN, "Cleaning with %s", name)
        rows, cleaned = engine.cleaned(model, new, self, self.search(model))
        model = model.having_found(cleaned=cleaned)
        for cls, label in enumerate(model.classes.labels):
            if not model.rows_after(cls):
                raise InvalidInputError(
                    f"cleaning={name!r} would remove all {model.removed(cls):,} rows of class {label!r},"
                    " since each lies among other classes. Omit `cleaning`, or drop the features that are noise."
                )
        return rows, model
