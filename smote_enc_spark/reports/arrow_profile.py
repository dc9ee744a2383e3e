"""The comparison as passes over the pieces of two Arrow tables."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from smote_enc_spark.engines.arrow.column_types import as_doubles
from smote_enc_spark.engines.arrow.engine import ArrowEngine
from smote_enc_spark.engines.arrow.hashes import content_hashes, level_hashes
from smote_enc_spark.engines.arrow.pieces import Columns, Pieces
from smote_enc_spark.engines.arrow.rows import class_positions, taken
from smote_enc_spark.engines.arrow.statistics import level_rows
from smote_enc_spark.method.levels import PARSERS
from smote_enc_spark.method.model import Model
from smote_enc_spark.method.observed import finite_floats
from smote_enc_spark.method.roles import assign_roles
from smote_enc_spark.neighbors.arrays import Array
from smote_enc_spark.reports.profile import MAX_LEVELS, NEW_COMBINATION, Comparison
from smote_enc_spark.summary import ClassSummary

R = TypeVar("R")
SIDES = ("before", "after")


@dataclass(frozen=True)
class ArrowComparison(Comparison):
    tables: dict[str, list[Pieces]]
    """By side."""

    @classmethod
    def of(
        cls, model: Model, classes: Sequence[ClassSummary], compared: int, original: Pieces, balanced: Pieces
    ) -> "ArrowComparison":
        engine = ArrowEngine(original)
        roles = assign_roles(engine.columns(), model.parameters, engine.vector_sizes)
        after = [original, balanced] if model.parameters["only_new"] else [balanced]
        return cls(roles, classes, compared, {"before": [original], "after": after})

    def _level_counts(self) -> list[tuple[object, ...]]:
        def count(cls: Array, columns: list[pa.Array]) -> tuple[list[pa.Table], Array, Array]:
            own, others = np.flatnonzero(cls < self.compared), np.flatnonzero(cls >= self.compared)
            combinations = content_hashes(pa.array(level_hashes(column)[own]) for column in columns)
            return [level_rows(column, own, cls[own], others) for column in columns], cls[own], combinations

        nominal = [at for at, feature in enumerate(self.features) if feature.is_nominal]
        counts: dict[str, Counter[tuple[int, int, int]]] = {side: Counter() for side in SIDES}
        everywhere: dict[str, Counter[tuple[int, int]]] = {side: Counter() for side in SIDES}
        texts = {}
        real: list[tuple[Array, Array]] = []
        unseen = np.zeros(self.compared, np.int64)
        for side in SIDES:
            known = pd.MultiIndex.from_arrays(list(map(np.concatenate, zip(*real, strict=True)))) if real else None
            for tables, cls, combinations in self._scan(side, nominal, len(self.classes), count):
                if known is None:
                    real.append((cls, combinations))
                else:
                    is_new = ~pd.MultiIndex.from_arrays([cls, combinations]).isin(known)
                    unseen += np.bincount(cls[is_new], minlength=self.compared)
                for at, table in zip(nominal, tables, strict=True):
                    for hash, number, text, rows in zip(*table.to_pydict().values(), strict=True):
                        everywhere[side][at, hash] += rows
                        if number >= 0:
                            counts[side][number, at, hash] += rows
                            texts[at, hash] = text

        found = defaultdict(list)
        for key in sorted({*counts["before"], *counts["after"]}, key=lambda key: (-counts["before"][key], key)):
            number, at, text = *key[:2], texts[key[1:]]
            level = None if text is None else PARSERS.get(self.features[at].kind, str)(text)
            sizes = [*(counts[side][key] for side in SIDES), *(everywhere[side][key[1:]] for side in SIDES)]
            found[number, at].append((number, at, level, *sizes))
        combined = [(number, NEW_COMBINATION, None, 0, rows, 0, rows) for number, rows in enumerate(unseen.tolist())]
        return [*(row for rows in found.values() for row in rows[:MAX_LEVELS]), *combined]

    def _unseen_values(self, rates: list[float]) -> list[tuple[int, int, int]]:
        made = self._drawn("after", rates)
        continuous = [at for at, feature in enumerate(self.features) if not feature.is_nominal]
        unseen = {
            (number, at): made.loc[made["class"] == number, f"f{at}"].dropna().to_numpy()
            for number in range(self.compared)
            for at in continuous
        }
        for cls, columns in self._scan(
            "before", continuous, self.compared, lambda cls, its: (cls, [*map(as_doubles, its)])
        ):
            for (number, at), values in unseen.items():
                unseen[number, at] = values[~pd.Series(values).isin(columns[continuous.index(at)][cls == number] + 0.0)]
        return [(number, at, len(values)) for (number, at), values in unseen.items() if len(values)]

    def _sampled(self, before_rates: list[float], after_rates: list[float]) -> pd.DataFrame:
        real, made = self._drawn("before", before_rates), self._drawn("after", after_rates)
        rows = pd.concat([real.assign(before=1, after=0), made.assign(before=0, after=1)])
        counts = rows.groupby(list(real.columns), dropna=False, as_index=False).sum()
        counts["after"] = counts["after"].where(counts["draw"] < np.array(after_rates)[counts["class"]]).astype(float)
        return counts[["class", *SIDES, *(f"f{at}" for at in range(len(self.features)))]]

    def _drawn(self, side: str, rates: list[float]) -> pd.DataFrame:
        """The rows whose `draw`, from 0 to 1 by their features, lies below their class's rate."""

        def draw(cls: Array, columns: list[pa.Array]) -> pd.DataFrame:
            values = [
                level_hashes(column).astype(float)
                if feature.is_nominal
                else finite_floats(pa.array(as_doubles(column)))
                for feature, column in zip(self.features, columns, strict=True)
            ]
            draws = content_hashes(map(pa.array, values)) / 2**64 + 0.5
            rows = {"class": cls, "draw": draws, **{f"f{at}": its for at, its in enumerate(values)}}
            chosen = draws < np.array(rates)[cls]
            return pd.DataFrame({name: its[chosen] for name, its in rows.items()})

        return pd.concat(self._scan(side, range(len(self.features)), len(rates), draw))

    def _scan(
        self, side: str, features: Sequence[int], classes: int, work: Callable[[Array, list[pa.Array]], R]
    ) -> Iterator[R]:
        """`work` gets the numbers of some rows of the first `classes`, and those features."""
        labels = [size.label for size in self.classes[:classes]]
        names = [self.roles.columns[self.roles.label].name, *(self.features[at].name for at in features)]
        for table in self.tables[side]:
            label, *positions = map(table.schema.names.index, names)

            def read(_: int, columns: Columns, label: int = label, positions: list[int] = positions) -> R:
                cls = class_positions(columns[label], labels)
                columns = taken(columns, np.flatnonzero(cls >= 0))
                return work(cls[cls >= 0], [columns[at] for at in positions])

            yield from table.map(read, [label, *positions])
