"""The partitioned plan: the neighbour join, then two rounds that bring each batch of bases its parents' values."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from enum import IntEnum
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from smote_enc_spark.engines.spark.runtime import Cache
from smote_enc_spark.engines.spark.search.blocking import measure
from smote_enc_spark.engines.spark.search.exchange import Message
from smote_enc_spark.engines.spark.search.join import Block, NeighborJoin
from smote_enc_spark.engines.spark.search.plan import NewRows, Plan, Request, TaskSplit, by_class, collect
from smote_enc_spark.engines.spark.table.lookup import KEY_BYTES, lookup
from smote_enc_spark.engines.spark.table.new_columns import NewColumns
from smote_enc_spark.engines.spark.table.prefix_sums import PrefixSums
from smote_enc_spark.method.draws import allot
from smote_enc_spark.method.generators.base import BaseBatch
from smote_enc_spark.method.search import SearchSpec
from smote_enc_spark.method.synthesis import Synthesis
from smote_enc_spark.method.variants.base import Scores, Weights
from smote_enc_spark.neighbors.approximate import CALIBRATION_ROWS, choose_reach
from smote_enc_spark.neighbors.arrays import rows_by_value


class Kind(IntEnum):
    VALUES = 0
    REQUEST = 1
    BATCH = 2


class PartitionedPlan(Plan):
    name = "partitioned"

    def measure(self) -> list[SearchSpec]:
        self.specs = measure(self.rows, self.specs)
        return self.specs

    def sample(self, key_limits: Mapping[int, int]) -> dict[int, pa.Table]:
        roles = self.table.roles
        limits = ", ".join(f"{cls}, {limit}L" for cls, limit in key_limits.items())
        columns = [*(f.slot for f in roles.continuous), *(f.hash_slot for f in roles.nominal)]
        return by_class(collect(self.rows.where(f"key <= map({limits})[cls]").select("key", "cls", *columns)))

    def held_scores(self, scores: DataFrame, cache: Cache) -> Scores:
        scores = cache.keep(scores)
        found = scores.groupBy("cls").agg(F.max("score"), F.expr("count_if(score > 0)")).collect()
        return Scores(scores, {cls: top for cls, top, _ in found}, {cls: positive for cls, _, positive in found})

    def new_rows(self, request: Request) -> NewRows:
        specs, recalls = _calibrated(self.rows, self.specs)
        if request.weights is None:
            weighted = self.rows.selectExpr("*", "1L as weight")
        else:
            size = sum(spec.rows for spec in specs) * (KEY_BYTES + 8)
            weighted = self.rows.join(lookup(_weights(request.weights), size), "key", "inner")
        sums = PrefixSums.measure(self.table.classes, request.amounts, weighted, also_summed="joined_bytes")
        join = NeighborJoin(specs, payload=("weight", "weight_before", *request.synthesis.parent_columns))
        split = self.task_split(request, senders=join.block_count)
        request_parents = partial(_request_parents, request.amounts, sums.total_weights, split)
        batches = join.to_messages(sums.added_to(weighted), request_parents, _supply_parents)
        synthesize = partial(_synthesize, request.synthesis, request.columns)
        return NewRows(batches.to_rows(split.tasks, synthesize, request.columns.schema), recalls, sums.other_total)


def _weights(weights: Weights) -> DataFrame:
    """Each row's `key` and `weight`."""
    factor = f"map({', '.join(f'{cls}, {factor!r}D' for cls, factor in weights.factors.items())})[cls]"
    scores: DataFrame = weights.scores
    return scores.selectExpr("key", f"if({factor} = 0, 1L, bigint(round(score * {factor}))) as weight")


def _request_parents(
    amounts: Mapping[int, int], total_weights: Mapping[int, int], split: TaskSplit, spec: SearchSpec, block: Block
) -> Iterator[Message]:
    weights, before = block.payload["weight"].to_numpy(), block.payload["weight_before"].to_numpy()
    shares = allot(amounts[spec.cls], weights, before, total_weights[spec.cls])
    bases = np.flatnonzero(shares)
    neighbors = block.neighbors[bases]
    yield Message(_block_address(block.address), Kind.VALUES, block.payload.drop(["weight", "weight_before"]))
    whole = BaseBatch.of(spec.cls, block.keys[bases], neighbors, neighbors["distance"], shares[bases])
    for address, batch in split.distribute(block.address, whole):
        keys = np.append(batch.bases, batch.neighbors["key"])
        homes = np.append(np.full(len(batch.bases), block.address), batch.neighbors["block"])
        for home, rows in rows_by_value(homes):
            yield Message(_block_address(home), Kind.REQUEST, (address, np.unique(keys[rows])))
        yield Message(address, Kind.BATCH, replace(batch, neighbors=batch.neighbors["key"]))


def _block_address(block: int) -> int:
    """Negative, to keep clear of the batches' addresses."""
    return -1 - block


def _supply_parents(address: int, messages: Iterator[Message]) -> Iterator[Message]:
    first = next(messages)
    if first.kind == Kind.BATCH:
        yield first
        return
    values: pa.Table = first.content
    keys = values["key"].to_numpy()
    for batch_address, wanted in (message.content for message in messages):
        yield Message(batch_address, Kind.VALUES, values.take(np.searchsorted(keys, wanted)))


def _synthesize(
    synthesis: Synthesis, columns: NewColumns, address: int, messages: Iterator[Message]
) -> Iterator[pa.RecordBatch]:
    *tables, batch = (message.content for message in messages)
    parents = pa.concat_tables(tables).combine_chunks()
    del tables
    keys = parents["key"].to_numpy()
    order = np.argsort(keys)
    bases, neighbors = (order[np.searchsorted(keys[order], wanted)] for wanted in (batch.bases, batch.neighbors))
    return map(columns.batch, synthesis.new_rows(replace(batch, bases=bases, neighbors=neighbors), parents))


def _calibrated(rows: DataFrame, specs: list[SearchSpec]) -> tuple[list[SearchSpec], dict[int, float]]:
    """Runs the join for a sample of rows, exactly, to learn how far the approximate search must reach."""
    trials = [
        replace(spec, reach=np.inf, share_asking=min(1.0, CALIBRATION_ROWS / spec.rows))
        for spec in specs
        if spec.is_approximate
    ]
    if not trials:
        return specs, {}
    messages = NeighborJoin(trials).to_messages(rows, _report_reaches).collect()
    reaches, recalls = {}, {}
    for cls, min_recall in ((spec.cls, spec.min_recall) for spec in trials):
        keys, needed = map(np.concatenate, zip(*(x.content for x in messages if x.address == cls), strict=True))
        reach, recalls[cls] = choose_reach(needed[np.argsort(keys)], min_recall)
        reaches[cls] = reach if np.isfinite(reach) else None
    return [replace(spec, reach=reaches.get(spec.cls)) for spec in specs], recalls


def _report_reaches(spec: SearchSpec, block: Block) -> list[Message]:
    return [Message(spec.cls, 0, (block.keys[block.asking], block.neighbors["reach"]))]
