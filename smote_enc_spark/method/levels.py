"""How many rows have each level of a nominal feature."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from smote_enc_spark.errors import (
    ResourceLimitError,
)
from smote_enc_spark.method.classes import Classes
from smote_enc_spark.method.roles import Feature
from smote_enc_spark.neighbors.arrays import Array

MAX_LEVELS = 2_000_000
PARSERS: dict[str, Callable[[str], Any]] = {
    "boolean": lambda text: text == "true",
    "integer": int,
    "decimal": Decimal,
    "float": lambda text: np.nan if text == "NaN" else float(text),
    "date": lambda text: date.fromisoformat(text) if len(text) == len("yyyy-mm-dd") else text,
}


class LevelCount(NamedTuple):
    """One level, as an engine counts it."""

    feature: int
    """A position among the nominal features."""
    hash: int
    text: str | None
    """None for null, and for a level that no wanted class has."""
    everywhere: int
    by_class: list[tuple[int, int]]


@dataclass(frozen=True)
class Levels:
    """One nominal feature's levels, in the order of their hashes."""

    values: list[Any]
    hashes: Array
    sizes: Array
    """In bytes."""
    everywhere: Array
    """The paper's e."""
    by_class: dict[int, dict[int, int]]
    """Rows by class and by the level's position."""

    def observed(self, cls: int) -> Array:
        """The paper's o."""
        counts, found = np.zeros(len(self.values), dtype=np.int64), self.by_class.get(cls, {})
        counts[list(found)] = list(found.values())
        return counts


def gather_levels(classes: Classes, wanted: Collection[int], counts: list[LevelCount]) -> dict[str, Levels]:
    """By the features' slots."""
    if not (features := classes.roles.nominal):
        return {}
    if len(counts) > MAX_LEVELS:
        largest = features[Counter(count.feature for count in counts).most_common(1)[0][0]]
        raise ResourceLimitError(
            f"The nominal columns have more than {MAX_LEVELS:,} levels to encode, most of all {largest.name!r}."
            " List it in passthrough_cols, or group its rare levels."
        )
    by_feature = defaultdict(list)
    for count in sorted(counts, key=lambda count: count.hash):
        by_feature[count.feature].append(count)
    levels = {feature.slot: _levels(feature, by_feature[i]) for i, feature in enumerate(features)}
    classes.confirm({cls: int(levels[features[0].slot].observed(cls).sum()) for cls in wanted})
    return levels


def _levels(feature: Feature, counts: list[LevelCount]) -> Levels:
    parse = PARSERS.get(feature.kind, str)
    by_class: dict[int, dict[int, int]] = defaultdict(dict)
    for position, count in enumerate(counts):
        for cls, rows in count.by_class:
            by_class[cls][position] = rows
    return Levels(
        values=[None if count.text is None else parse(count.text) for count in counts],
        hashes=np.array([count.hash for count in counts], dtype=np.int64),
        sizes=np.array([len((count.text or "").encode()) for count in counts]),
        everywhere=np.array([count.everywhere for count in counts]),
        by_class=by_class,
    )
