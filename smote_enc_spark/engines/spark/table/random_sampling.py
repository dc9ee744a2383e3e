"""Copying and removing rows at random, to exact counts, wholly inside the JVM."""

from collections.abc import Mapping

from pyspark.sql import DataFrame

from smote_enc_spark.engines.spark.runtime import busy_tasks, in_one_task_if_few
from smote_enc_spark.engines.spark.table.keys import sql_array
from smote_enc_spark.engines.spark.table.labels import LabelledTable, among
from smote_enc_spark.engines.spark.table.prefix_sums import PrefixSums

COPIES_PER_LOT = 10_000


def copies(table: LabelledTable, amounts: Mapping[int, int]) -> DataFrame:
    """`amounts[cls]` copies of each class's rows, spread evenly over them."""
    # First in lots, so that the copies of a few rows are still made by many tasks.
    lots = _allotted(table, amounts).selectExpr("*", f"explode(sequence(0, share - 1, {COPIES_PER_LOT})) as lot")
    if any(amount > COPIES_PER_LOT // 100 * table.classes.counts[cls] for cls, amount in amounts.items()):
        lots = lots.repartition(busy_tasks(lots.sparkSession, sum(amounts.values())), "key", "lot")
    return lots.selectExpr("*", f"explode(sequence(1, least(share - lot, {COPIES_PER_LOT}))) as copy")


def survivors(table: LabelledTable, targets: Mapping[int, int]) -> DataFrame:
    """`targets[cls]` rows of each of those classes, and every other row."""
    columns = table.frame.columns
    untouched = table.tag(table.frame).where(f"not ({among(targets)})")
    return untouched.select(*columns).union(_allotted(table, targets).select(*columns))


def _allotted(table: LabelledTable, amounts: Mapping[int, int]) -> DataFrame:
    """The rows that get a `share` of their class's amount, by the rule of `draws.allot`."""
    cells = sum(max(table.classes.counts[cls], amounts[cls]) for cls in amounts) * len(table.fields)
    rows = in_one_task_if_few(table.keyed(table.rows(amounts)), cells).selectExpr("*", "1L as weight")
    amount = f"{sql_array(amounts.get(cls, 0) for cls in range(len(table.classes.counts)))}[cls]"
    size = f"{sql_array(table.classes.counts)}[cls]"
    fits = all(table.classes.counts[cls] * amounts[cls] < 2**63 for cls in amounts)
    exact = "bigint" if fits else "decimal(18, 0)"  # Decimals are several times as slow.
    after, before = (f"(cast(weight_before + {step} as {exact}) * {amount}) div {size}" for step in (1, 0))
    return (
        PrefixSums.measure(table.classes, amounts, rows)
        .added_to(rows)
        .selectExpr("*", f"{after} - {before} as share")
        .where("share > 0")
    )
