"""What the method asks of an engine. An engine moves data and decides nothing.

It serves one call on one table, and may keep what it has read between the steps of that call. A class goes by its
position in `Classes.labels`, and a feature by its slot.

The rows come out the same on any engine only if all hash alike. A row's content hash is Spark's xxhash64 of each column
and of whether it is null, its key is `row_keys.row_keys` of that, and a level's hash is the xxhash64 of its text.
Ties and allotments go in the order of the keys. A pass that counts a class again gives the count to `Classes.confirm`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    import pyarrow as pa

    from smote_enc_spark.method.classes import Classes, LabelCounts
    from smote_enc_spark.method.cleanings.base import Cleaning
    from smote_enc_spark.method.levels import LevelCount
    from smote_enc_spark.method.model import Model
    from smote_enc_spark.method.moments import Moments
    from smote_enc_spark.method.roles import Column, Feature, Roles
    from smote_enc_spark.method.search import SearchSpec
    from smote_enc_spark.method.synthesis import Synthesis
    from smote_enc_spark.method.variants.base import NeighborVariant, SampleVariant, Scores, Weights

Rows = Any
"""A table in the engine's own form, which the method only hands back to it."""


class Engine(ABC):
    name: ClassVar[str]

    def __init__(self) -> None:
        self.releases: list[Callable[[], None]] = []
        """Each frees something that the engine has cached."""

    def get_lazy_input(self) -> Rows | None:
        """Return a reference that reads the input's current rows later, or None if it would keep them in memory."""
        return None

    def add_change_assertion(self, result: Rows) -> Rows:
        """Return a lazy `result` as one that fails if it is read after the input has changed."""
        return result

    # Counting and summing

    @abstractmethod
    def columns(self) -> list[Column]: ...

    @abstractmethod
    def vector_sizes(self, column: int) -> tuple[int, int]:
        """Of the shortest and the longest vector."""

    @abstractmethod
    def any_true(self, column: int) -> bool: ...

    @abstractmethod
    def count_labels(self, column: int, most: int, with_checksum: bool) -> LabelCounts:
        """Of at most `most` distinct values."""

    @abstractmethod
    def count_distinct(
        self, roles: Roles, features: Sequence[Feature], first_rows: int | None
    ) -> list[tuple[int, int]]:
        """For each feature, how many values are not null, and how many of those are distinct."""

    @abstractmethod
    def moments(
        self, classes: Classes, features: Sequence[Feature], wanted: Collection[int] | None
    ) -> dict[int, dict[str, Moments]]:
        """In each `wanted` class, or else over all labelled rows, as class 0."""

    @abstractmethod
    def count_levels(self, classes: Classes, wanted: Collection[int], every_level: bool, most: int) -> list[LevelCount]:
        """At most `most` levels of the nominal features: those that occur in the `wanted` classes, or every one."""

    @abstractmethod
    def moments_and_levels(
        self, classes: Classes, wanted: Collection[int], every_level: bool, most: int
    ) -> tuple[dict[int, dict[str, Moments]], list[LevelCount]]:
        """Both, for all the features, and in one pass if that saves a read."""

    @abstractmethod
    def count_breaches(self, classes: Classes, wanted: Collection[int], conditions: Sequence[str]) -> list[int]:
        """For each SQL condition, how many rows of the `wanted` classes make it false. Refuses one it cannot read."""

    # Searching

    @abstractmethod
    def plan_search(self, model: Model, specs: list[SearchSpec]) -> tuple[str, list[SearchSpec]]:
        """The name of the plan by which the raised classes will search themselves, and their measured searches."""

    @abstractmethod
    def sample_classes(self, model: Model, key_limits: Mapping[int, int]) -> dict[int, pa.Table]:
        """Each raised class's rows with a key up to its limit, in the order of the keys. It follows `plan_search`.

        A table holds at least the continuous features and the hashes of the levels.
        """

    @abstractmethod
    def measure_searches(self, model: Model, specs: list[SearchSpec], growth: float = 1.0) -> list[SearchSpec]:
        """With their work, from a sample. The rows will have multiplied by `growth` when they run."""

    @abstractmethod
    def score_by_neighbors(self, model: Model, variant: NeighborVariant) -> Scores:
        """Runs `model.search.scoring`, and gives each row's neighbours to `variant.score`."""

    @abstractmethod
    def score_by_sample(self, model: Model, variant: SampleVariant) -> Scores:
        """Gives a sample to `variant.learn`, and the rows of the raised classes to what that returns."""

    # Making the result

    @abstractmethod
    def new_rows(
        self, model: Model, weights: Weights | None, synthesis: Synthesis, for_cleaning: bool
    ) -> tuple[Rows, dict[int, float]]:
        """Runs `model.search.own`, allots the amounts by `draws.allot`, and gives the bases to `synthesis`.

        A new row has null ids and its base's passthrough values and weight. If it breaks a constraint, it gets all its
        base's features and the gap 0. With `for_cleaning` it will be searched, so it needs its key.

        Also returns the measured recall of each class that was searched approximately.
        """

    @abstractmethod
    def copied_rows(self, model: Model) -> Rows:
        """New rows that repeat real ones, allotted by `draws.allot`."""

    @abstractmethod
    def with_real_rows(self, model: Model, new: Rows | None) -> Rows:
        """The result: `new`, and the real rows but for `model.amounts.removed`, which go by `draws.allot`."""

    @abstractmethod
    def without_real_rows(self, model: Model, new: Rows | None) -> Rows:
        """The result, of `new` alone."""

    @abstractmethod
    def total_weights(self, model: Model, result: Rows | None, wanted: Collection[int]) -> dict[int, Fraction]:
        """The exact sums of an existing weight column, in the `wanted` classes of a result or else of the input."""

    @abstractmethod
    def weighted(self, model: Model, result: Rows, factors: Mapping[int, float]) -> Rows:
        """Its weights, or else a last column of ones, become float64 times their class's factor, if it has one."""

    @abstractmethod
    def cleaned(
        self, model: Model, new: Rows | None, cleaning: Cleaning, spec: SearchSpec
    ) -> tuple[Rows, Mapping[tuple[int, bool], int]]:
        """That of `with_real_rows`, less what `cleaning` removes outside the classes of `model.amounts.skipped`.

        Also returns how many went, by class and by whether they are new.
        """
