"""Each row's sum of the weights before it in its class, in the order of the keys, as `draws.allot` needs."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import accumulate, pairwise

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from smote_enc_spark.engines.spark.errors import format_input_changed
from smote_enc_spark.engines.spark.table.keys import CHANGED, sql_array
from smote_enc_spark.method.classes import Classes

ROWS_PER_BUCKET = 250_000


@dataclass(frozen=True)
class PrefixSums:
    """A class is cut into buckets by the keys' first bits, so that no task sorts all of it."""

    bucket_sql: str
    starts: list[int]
    """For each bucket, the weight of its class's earlier ones."""
    checksums: list[int]
    total_weights: dict[int, int]
    other_total: int
    """Of the column `also_summed`, which so needs no pass of its own."""

    @classmethod
    def measure(
        cls, classes: Classes, wanted: Collection[int], weighted: DataFrame, also_summed: str = "0"
    ) -> "PrefixSums":
        bits = [max(1, (count // ROWS_PER_BUCKET).bit_length()) for count in classes.counts]
        firsts = [0, *accumulate(2**width for width in bits)]
        middles = [first + 2 ** (width - 1) for first, width in zip(firsts, bits, strict=False)]  # Keys are signed.
        bucket_sql = f"int({sql_array(middles)}[cls] + shiftright(key, int(64 - {sql_array(bits)}[cls])))"
        totals = "sum(weight)", "count(*)", "bit_xor(key)", f"sum({also_summed})"
        sums = weighted.groupBy(F.expr(bucket_sql)).agg(*map(F.expr, totals))
        measured = {bucket: rest for bucket, *rest in sums.collect()}
        weights, counts, checksums, others = zip(
            *(measured.get(i, (0, 0, 0, 0)) for i in range(firsts[-1])), strict=True
        )
        parts = [slice(*ends) for ends in pairwise(firsts)]
        classes.confirm({index: sum(counts[parts[index]]) for index in wanted})
        starts = [start for part in parts for start in [0, *accumulate(weights[part])][:-1]]
        return cls(
            bucket_sql, starts, list(checksums), {index: sum(weights[parts[index]]) for index in wanted}, sum(others)
        )

    def added_to(self, weighted: DataFrame) -> DataFrame:
        """With the column `weight_before`. An action on it fails if the rows have changed."""
        window = "over (partition by bucket order by key rows between unbounded preceding and"
        before = f"{sql_array(self.starts)}[bucket] + sum(weight) {window} current row) - weight"
        unchanged = f"bit_xor(key) {window} unbounded following) = {sql_array(self.checksums)}[bucket]"
        checked = F.when(F.expr(unchanged), F.expr(before)).otherwise(F.raise_error(format_input_changed(CHANGED)))
        return (
            weighted.selectExpr("*", f"{self.bucket_sql} as bucket").withColumn("weight_before", checked).drop("bucket")
        )
