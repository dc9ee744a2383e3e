"""The comparison as three Spark queries."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import pandas as pd
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from smote_enc_spark.engines.spark.input import pin_input
from smote_enc_spark.engines.spark.runtime import to_arrow
from smote_enc_spark.engines.spark.table.columns import Table
from smote_enc_spark.engines.spark.table.features import column, label_column, value_of
from smote_enc_spark.method.model import Model
from smote_enc_spark.reports.profile import COUNTS, MAX_LEVELS, NEW_COMBINATION, Comparison
from smote_enc_spark.summary import ClassSummary

HASH_RANGE = 2**40


@dataclass(frozen=True)
class SparkComparison(Comparison):
    original: DataFrame
    balanced: DataFrame
    may_be_new: Column
    """Rows that fail this test are the same in both tables, so the result's files of real rows need no reading."""

    @classmethod
    def of(
        cls, model: Model, classes: Sequence[ClassSummary], compared: int, original: DataFrame, balanced: DataFrame
    ) -> "SparkComparison":
        original, ids = (
            pin_input(original).frame,
            [name for name in model.parameters["id_cols"] if name in balanced.columns],
        )
        if model.parameters["only_new"]:
            balanced = original.unionByName(balanced, allowMissingColumns=True)
        only_adds = not any(size.removed for size in classes)
        may_be_new = column(ids[0]).isNull() if ids and only_adds else F.lit(True)
        return cls(Table.of(original, model.parameters).roles, classes, compared, original, balanced, may_be_new)

    def _level_counts(self) -> list[tuple[object, ...]]:
        nominal = [index for index, feature in enumerate(self.features) if feature.is_nominal]
        rows = (
            self._side(self.original, nominal, len(self.classes))
            .unionByName(self._side(self.balanced, nominal, len(self.classes), is_result=True))
            .withColumn("class", F.least("class", F.lit(self.compared)))  # The others count only in all.
        )
        # Combinations repeat a lot, so counting them first leaves far fewer rows to explode.
        combinations = _summed(rows, "class", *(f"f{index}" for index in nominal))

        # An array has one element type, so each type of level gets a slot, and a level stays what it was.
        types = {index: rows.schema[f"f{index}"].dataType for index in nominal}
        slots = {f"slot{number}": kind for number, kind in enumerate(dict.fromkeys(types.values()))}
        entries = [
            F.struct(
                F.lit(index).alias("feature"),
                *(
                    (F.col(f"f{index}") if types.get(index) == kind else F.lit(None).cast(kind)).alias(slot)
                    for slot, kind in slots.items()
                ),
            )
            for index in (*nominal, NEW_COMBINATION)
        ]
        exploded = combinations.select("class", "before", "after", F.inline(F.array(*entries)))
        exploded = exploded.where(f"feature != {NEW_COMBINATION} or before = 0")
        rank = F.row_number().over(Window.partitionBy("class", "feature").orderBy(F.desc("before"), *slots))
        level = Window.partitionBy("feature", *slots)
        totals = {f"all_{side}": F.sum(side).over(level) for side in ("before", "after")}
        counts = _summed(exploded, "class", "feature", *slots).withColumns(totals)
        counts = counts.where(F.col("class") < self.compared).withColumn("rank", rank)
        return [
            (
                row["class"],
                row.feature,
                next((row[s] for s in slots if row[s] is not None), None),
                *(row[name] for name in COUNTS),
            )
            for row in counts.where(F.col("rank") <= MAX_LEVELS).collect()
        ]

    def _unseen_values(self, rates: list[float]) -> list[tuple[int, int, int]]:
        continuous = [index for index, feature in enumerate(self.features) if not feature.is_nominal]
        every = range(len(self.features))
        result = self._side(self.balanced, every, self.compared, is_result=True).where(self._draw < _of_class(rates))
        rows = self._side(self.original, every, self.compared).unionByName(result)
        values = F.posexplode(F.array(*(f"f{index}" for index in continuous)))
        counts = _summed(rows.select("class", "before", "after", values), "class", "pos", "col")
        found = counts.where("before = 0 and col is not null").groupBy("class", "pos").sum("after").collect()
        return [(number, continuous[position], count) for number, position, count in found]

    @property
    def _draw(self) -> Column:
        """From 0 to 1, by a row's features."""
        return F.pmod(F.xxhash64(*(f"f{index}" for index in range(len(self.features)))), F.lit(HASH_RANGE)) / HASH_RANGE

    def _sampled(self, before_rates: list[float], after_rates: list[float]) -> pd.DataFrame:
        every, draw = range(len(self.features)), self._draw
        sides = [self._side(self.original, every, len(self.classes)).where(draw < _of_class(before_rates))]
        if self.compared:
            result = self._side(self.balanced, every, self.compared, is_result=True)
            sides.append(result.where(draw < _of_class(after_rates)))
        counts = _summed(
            reduce(lambda one, other: one.unionByName(other), sides), "class", *(f"f{index}" for index in every)
        )
        values = [
            (F.xxhash64(f"f{index}") if feature.is_nominal else F.col(f"f{index}")).cast("double").alias(f"f{index}")
            for index, feature in enumerate(self.features)
        ]
        was_sampled_after = draw < _of_class(after_rates)
        after = F.when(was_sampled_after, F.col("after")).cast("double").alias("after")
        return to_arrow(counts.select("class", "before", after, *values)).to_pandas()

    def _side(self, df: DataFrame, features: Sequence[int], classes: int, is_result: bool = False) -> DataFrame:
        labels = [size.label for size in self.classes[:classes]]
        rows = df.where(self.may_be_new) if is_result else df
        label = label_column(df, self.roles.columns[self.roles.label].name)
        kept = {
            "class": label.position(labels),
            "before": F.lit(int(not is_result)),
            "after": (F.lit(is_result) | ~self.may_be_new).cast("int"),
        }
        values = (value_of(self.features[index]).alias(f"f{index}") for index in features)
        table = Table(self.original, self.original.schema.fields, self.roles)
        return table.features_of(rows.where(label.among(labels)), kept).select(*kept, *values)


def _summed(rows: DataFrame, *keys: str) -> DataFrame:
    return rows.groupBy(*keys).agg(F.sum("before").alias("before"), F.sum("after").alias("after"))


def _of_class(values: Sequence[float]) -> Column:
    return F.get(F.array(*map(F.lit, values)), F.col("class"))
