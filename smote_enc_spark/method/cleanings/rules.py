"""The two cleanings of Batista et al. (2004)."""

from smote_enc_spark.method.cleanings.base import Cleaning
from smote_enc_spark.neighbors.arrays import Array


class EditedNeighbors(Cleaning):
    """Removes a row if any of its 3 nearest is of another class."""

    k = 3

    def marks(self, classes: Array, neighbors: Array) -> Array:
        marked: Array = (neighbors["cls"] != classes[:, None]).any(axis=1)
        return marked


class TomekLinks(EditedNeighbors):
    """Removes both rows of a pair that are each other's nearest and differ in class."""

    k = 1
    mutual = True
