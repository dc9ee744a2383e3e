"""A fit as a value: all that was learnt from a table, and nothing that can change."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from smote_enc_spark.method.amounts import Amounts
from smote_enc_spark.method.classes import Classes
from smote_enc_spark.method.frozen import FrozenDict
from smote_enc_spark.method.observed import ObservedValues
from smote_enc_spark.method.roles import Roles
from smote_enc_spark.method.search import Searches, SearchSpec
from smote_enc_spark.method.spaces import ClassSpace


@dataclass(frozen=True)
class Findings:
    """What only making the rows shows."""

    base_counts: FrozenDict[int, int] = field(default_factory=FrozenDict)
    """How many rows of each class a variant allowed as bases."""
    recalls: FrozenDict[int, float] | None = None
    """Of the classes that were searched approximately."""
    cleaned: FrozenDict[tuple[int, bool], int] | None = None
    """The rows that cleaning removed, by class and by whether they are new."""


@dataclass(frozen=True, eq=False)
class Model:
    """Its mappings are keyed by a class's position in `classes.labels`."""

    parameters: FrozenDict[str, Any]
    classes: Classes
    amounts: Amounts
    spaces: FrozenDict[int, ClassSpace]
    """m, χ·m and the scales, for each class in whose space something is searched."""
    seed: int
    search: Searches = field(default_factory=Searches)
    observed: FrozenDict[int, FrozenDict[str, ObservedValues]] = field(default_factory=FrozenDict)
    """For each raised class, the values that its continuous features can hold, by their slots."""
    findings: Findings = field(default_factory=Findings)
    engine: str = "spark"
    """The one that fitted it, or that last made its rows."""

    @staticmethod
    def of(
        parameters: Mapping[str, Any],
        classes: Classes,
        amounts: Amounts,
        spaces: Mapping[int, ClassSpace],
        seed: int,
    ) -> "Model":
        return Model(
            FrozenDict({name: _frozen(value) for name, value in parameters.items()}),
            classes,
            amounts,
            FrozenDict(spaces),
            seed,
        )

    @property
    def roles(self) -> Roles:
        return self.classes.roles

    def having_found(self, **findings: Mapping[Any, Any]) -> "Model":
        frozen: dict[str, Any] = {name: FrozenDict(found) for name, found in findings.items()}
        return replace(self, findings=replace(self.findings, **frozen))

    def removed(self, cls: int) -> int:
        cleaned = self.findings.cleaned or FrozenDict()
        return self.amounts.removed.get(cls, 0) + cleaned.get((cls, False), 0) + cleaned.get((cls, True), 0)

    def rows_after(self, cls: int) -> int:
        return self.classes.counts[cls] + self.amounts.added.get(cls, 0) - self.removed(cls)

    def search_among_all(self, cls: int, k: int, rows: int) -> SearchSpec:
        """A search over `rows` rows of all classes, in the space of one."""
        return SearchSpec(cls, self.spaces[cls].shared, min(k, rows - 1), rows, among_all_classes=True)


def _frozen(value: Any) -> Any:
    return FrozenDict(value) if isinstance(value, dict) else tuple(value) if isinstance(value, list) else value
