"""The broadcast plan: every task gets the raised classes whole, and searches its own part of their rows."""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property, partial

import pyarrow as pa
from pyspark.sql import DataFrame

from smote_enc_spark.engines.spark.runtime import Cache, cores, is_connect
from smote_enc_spark.engines.spark.search.exchange import Exchange, Message
from smote_enc_spark.engines.spark.search.plan import NewRows, Plan, Request, TaskSplit, by_class, collect
from smote_enc_spark.engines.spark.table.keys import CHANGED
from smote_enc_spark.engines.spark.table.new_columns import NewColumns
from smote_enc_spark.errors import (
    InputChangedError,
)
from smote_enc_spark.method.generators.base import BaseBatch
from smote_enc_spark.method.held_classes import index_classes
from smote_enc_spark.method.row_keys import row_keys
from smote_enc_spark.method.search import SAMPLE_ROWS, SearchSpec, up_to_key
from smote_enc_spark.method.synthesis import Synthesis
from smote_enc_spark.method.variants.base import Scores
from smote_enc_spark.neighbors.arrays import Array
from smote_enc_spark.neighbors.index import Index
from smote_enc_spark.neighbors.rotation import matrix_bytes

# A worker holds a closure about three times over while it unpacks it. Spark Connect refuses a plan over 128 MiB.
MAX_BYTES = 160 << 20
MAX_CONNECT_BYTES = 40 << 20
INDEX_BYTES_PER_ROW = 56
LEAST_SECONDS_PER_TASK = 0.5  # A Python task costs a good part of that to start.
MOST_SECONDS_PER_TASK = 60  # so that a lost executor costs little, and a cluster that grows has work to take

Chunk = tuple[int, int, Array, Array]
"""A class, its k, some of its bases, and how many new rows each gets."""


class BroadcastPlan(Plan):
    name = "broadcast"

    def closure_bytes(self) -> tuple[int, int]:
        """How much this plan would ship at once, and the most that it may."""
        search = sum(
            spec.rows * (spec.space.point_bytes + INDEX_BYTES_PER_ROW) + matrix_bytes(spec.rows, spec.space.width)
            for spec in self.specs
        )
        synthesis = sum(spec.rows * spec.row_bytes for spec in self.specs)
        if is_connect(self.rows.sparkSession):
            return search + synthesis, MAX_CONNECT_BYTES
        return max(search, synthesis), MAX_BYTES

    @cached_property
    def _parents(self) -> dict[int, pa.Table]:
        # Spark numbers identical rows with a shuffle, which is spared by deriving the keys here.
        rows = collect(self.rows.drop("key"))
        keys = row_keys(rows["content"].to_numpy(), self.table.seed)
        parents = by_class(rows.drop(["content"]).append_column("key", pa.array(keys)))
        self.table.classes.confirm({spec.cls: len(parents.get(spec.cls, ())) for spec in self.specs})
        return parents

    def measure(self) -> list[SearchSpec]:
        for i, spec in enumerate(self.specs):
            if spec.is_worth_measuring():  # the first rows by key are a random sample
                sample = spec.space.encode(self._parents[spec.cls].slice(0, SAMPLE_ROWS))
                self.specs[i] = spec.measured(sample)
        return self.specs

    def sample(self, key_limits: Mapping[int, int]) -> dict[int, pa.Table]:
        return {cls: up_to_key(rows, key_limits[cls]) for cls, rows in self._parents.items()}

    def held_scores(self, scores: DataFrame, cache: Cache) -> Scores:
        found = by_class(collect(scores))
        for cls, parents in self._parents.items():
            if cls not in found or not found[cls]["key"].equals(parents["key"]):
                raise InputChangedError(CHANGED)
        return Scores.of_arrays({cls: rows["score"].to_numpy() for cls, rows in found.items()})

    def new_rows(self, request: Request) -> NewRows:
        spark = self.rows.sparkSession
        seconds = sum(spec.core_seconds for spec in self.specs)
        workers = min(cores(spark), math.ceil(seconds / LEAST_SECONDS_PER_TASK))
        held, recalls = index_classes(
            self.specs, lambda spec: spec.space.encode(self._parents[spec.cls]), request.amounts, request.weights
        )
        indexes = {cls: its.search_index for cls, its in held.items()}
        chunks = [
            (spec.cls, spec.k, bases, amounts[bases])
            for spec, index, amounts in held.values()
            for bases in spec.query_chunks(index, amounts > 0, workers)
        ]

        split = self.task_split(request, senders=len(chunks))
        waves = 1 + int(seconds / workers / MOST_SECONDS_PER_TASK)
        tasks = min(len(chunks), waves * workers)
        batches = Exchange.from_tasks(spark, tasks, partial(_search, indexes, chunks, tasks, split))
        parents = {cls: rows.select(request.synthesis.parent_columns) for cls, rows in self._parents.items()}
        synthesize = partial(_synthesize, parents, request.synthesis, request.columns)
        joined_bytes = sum(int(rows["joined_bytes"].to_numpy().sum()) for rows in self._parents.values())
        return NewRows(batches.to_rows(split.tasks, synthesize, request.columns.schema), recalls, joined_bytes)


def _search(
    indexes: Mapping[int, Index], chunks: list[Chunk], tasks: int, split: TaskSplit, task: int
) -> Iterator[Message]:
    for number in range(task, len(chunks), tasks):
        cls, k, bases, amounts = chunks[number]
        found = indexes[cls].neighbors(bases, k)
        for address, batch in split.distribute(number, BaseBatch.of(cls, bases, found.rows, found.distances, amounts)):
            yield Message(address, 0, batch)


def _synthesize(
    parents: Mapping[int, pa.Table],
    synthesis: Synthesis,
    columns: NewColumns,
    address: int,
    messages: Iterator[Message],
) -> Iterator[pa.RecordBatch]:
    batch: BaseBatch = next(messages).content
    return map(columns.batch, synthesis.new_rows(batch, parents[batch.cls]))
