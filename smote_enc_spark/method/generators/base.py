"""What a generator and a nominal rule get to see. Real rows go by their positions in a table of parents."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from smote_enc_spark.method.observed import ObservedValues
from smote_enc_spark.neighbors.arrays import Array


@dataclass(frozen=True)
class BaseBatch:
    """Some bases of one class, with their neighbours. Of the `amounts` of new rows that they get, this batch makes
    those numbered from `first` up to `stop`."""

    cls: int
    bases: Array
    neighbors: Array
    distances: Array
    amounts: Array
    first: Array
    stop: Array

    @classmethod
    def of(cls, class_index: int, bases: Array, neighbors: Array, distances: Array, amounts: Array) -> "BaseBatch":
        return cls(class_index, bases, neighbors, distances, amounts, np.zeros_like(amounts), amounts)

    def split(self, most_rows: int) -> Iterator["BaseBatch"]:
        """Even parts of at most `most_rows` new rows. One base's new rows may be spread over several."""
        ends = np.cumsum(self.stop - self.first)
        starts = ends - (self.stop - self.first)
        total = int(ends[-1]) if len(ends) else 0
        parts = -(-total // most_rows)
        for part in range(parts):
            low, high = total * part // parts, total * (part + 1) // parts
            rows = slice(np.searchsorted(ends, low, side="right"), np.searchsorted(starts, high))
            yield replace(
                self,
                bases=self.bases[rows],
                neighbors=self.neighbors[rows],
                distances=self.distances[rows],
                amounts=self.amounts[rows],
                first=self.first[rows] + (low - starts[rows]).clip(min=0),
                stop=self.stop[rows] - (ends[rows] - high).clip(min=0),
            )


@dataclass(frozen=True)
class NewRowIds:
    """For each new row of a batch:"""

    owners: Array
    """its base's position in the batch,"""
    numbers: Array
    """its number among that base's new rows,"""
    keys: Array
    """and the key that seeds its draws."""


@dataclass(frozen=True)
class Parents:
    """Each new row's base, its partner among the base's neighbours, and its gap: how far it goes to the partner."""

    new: NewRowIds
    bases: Array
    partners: Array
    gaps: Array
    neighbors: Array
    """A row for each base of the batch, nearest first."""
    gap_limit: float
    """Gaps lie below it."""


class Numbers(NamedTuple):
    """A continuous column of the parents, and what is known of the values that it can hold."""

    values: pa.Array
    observed: ObservedValues


class Generator(ABC):
    has_one_gap = True
    """Whether the row's gap holds for all its columns. If not, the generator draws its own."""
    has_partner = True
    """Whether the row's values come from its base and one neighbour."""

    @abstractmethod
    def values(self, columns: list[Numbers], parents: Parents) -> tuple[list[pa.Array], Array]:
        """The new values of each continuous column, and the gaps by which a nominal rule should go."""


class NominalRule(ABC):
    gap_limit = 1.0
    keeps_shares = False
    """Whether each level has the share of the new rows that it has of the bases."""
    keeps_combinations = False
    """Whether all of a new row's levels come from one real row."""
    draws = False

    @abstractmethod
    def donors(self, hashes: Array, parents: Parents, feature: int) -> Array:
        """For each new row, the real row whose level it takes in the column that has these `hashes`.

        `feature` numbers the column among all features, for a rule that draws.
        """
