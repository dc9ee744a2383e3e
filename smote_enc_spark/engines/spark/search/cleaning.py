"""Brings a cleaning the neighbours of every row, real or new, and removes those that it marks."""

from collections.abc import Iterator
from functools import partial

import pyarrow as pa
from pyspark.sql import DataFrame

from smote_enc_spark.engines.spark.runtime import MOST_ROWS_PER_TASK, Cache, cores, in_one_task_if_few
from smote_enc_spark.engines.spark.search.blocking import measure, needs_blocks
from smote_enc_spark.engines.spark.search.join import Block, NeighborJoin
from smote_enc_spark.engines.spark.table.assembly import Assembly
from smote_enc_spark.engines.spark.table.labels import LabelledTable, among
from smote_enc_spark.engines.spark.table.lookup import KEY_BYTES, guarded, lookup
from smote_enc_spark.method.amounts import Amounts
from smote_enc_spark.method.classes import UNLABELLED
from smote_enc_spark.method.cleanings import Cleaning
from smote_enc_spark.method.search import SearchSpec

SCHEMA = "key long, cls int, synthetic boolean, nearest long"


def cleaned(
    table: LabelledTable, amounts: Amounts, new: DataFrame | None, cleaning: Cleaning, spec: SearchSpec, cache: Cache
) -> tuple[DataFrame, dict[tuple[int, bool], int]]:
    assembly, keyed = Assembly(table), table.keyed(table.frame)
    searched, rows = assembly.real(keyed), assembly.real(guarded(keyed))
    if new is not None:
        # Cached rows keep all their shuffle partitions, and each would cost a Python task.
        tasks = 2 * cores(new.sparkSession) + sum(amounts.added.values()) // MOST_ROWS_PER_TASK
        new = cache.keep(new.coalesce(tasks))
        searched, rows = assembly.keyed_union(searched, new), assembly.keyed_union(rows, new)
    if needs_blocks(spec):
        spec = _with_blocks(table, new, spec)
    removals = cache.keep(
        _removals(_labelled(table, searched), cleaning, spec).where(f"not ({among(amounts.skipped)})")
    )
    by_class = in_one_task_if_few(removals, spec.rows * spec.space.width).groupBy("cls", "synthetic").count()
    counts = {(cls, is_new): count for cls, is_new, count in by_class.collect()}
    kept = rows.join(lookup(removals.select("key"), KEY_BYTES * sum(counts.values())), "key", "left_anti")
    return assembly.output(kept), counts


def _labelled(table: LabelledTable, keyed: DataFrame) -> DataFrame:
    return table.for_search(table.tag(keyed).where(f"cls != {UNLABELLED}"), "synthetic")


def _with_blocks(table: LabelledTable, new: DataFrame | None, spec: SearchSpec) -> SearchSpec:
    """Blocks do not affect an exact search's result, so any sample serves. The real keys would cost a shuffle."""
    assembly = Assembly(table)
    rows = assembly.real(table.frame.selectExpr("*", "xxhash64(monotonically_increasing_id()) as key"))
    return measure(_labelled(table, rows if new is None else assembly.keyed_union(rows, new)), [spec])[0]


def _removals(rows: DataFrame, cleaning: Cleaning, spec: SearchSpec) -> DataFrame:
    join = NeighborJoin([spec], payload=("synthetic",))
    marked = join.to_rows(rows, partial(_marked, cleaning), SCHEMA)
    if cleaning.mutual:
        pair = "count(*) over (partition by least(key, nearest), greatest(key, nearest))"
        marked = marked.selectExpr("*", f"{pair} as members").where("members = 2")
    return marked.select("key", "cls", "synthetic")


def _marked(cleaning: Cleaning, spec: SearchSpec, block: Block) -> Iterator[pa.RecordBatch]:
    marked = cleaning.marks(block.classes, block.neighbors).astype(bool)
    yield pa.RecordBatch.from_pydict(
        {
            "key": block.keys[marked],
            "cls": block.classes[marked],
            "synthetic": block.payload["synthetic"].to_numpy()[marked],
            "nearest": block.neighbors["key"][marked, 0],
        }
    )
