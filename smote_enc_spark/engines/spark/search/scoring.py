"""Brings a variant what it scores by: each row's neighbours, or a sample. No other class's row passes the driver."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from smote_enc_spark.engines.spark.runtime import cores
from smote_enc_spark.engines.spark.search.exchange import Exchange, Message
from smote_enc_spark.engines.spark.search.join import Block, NeighborJoin
from smote_enc_spark.method.model import Model
from smote_enc_spark.method.search import SearchSpec
from smote_enc_spark.method.spaces import Space
from smote_enc_spark.method.variants.base import NeighborVariant, SampleVariant, checked_scores
from smote_enc_spark.neighbors.arrays import Array, rows_by_value

SCHEMA = "key long, cls int, score double"
ROWS_PER_TASK = 50_000


class Kind(IntEnum):
    SAMPLE = 0
    ROWS = 1


@dataclass(frozen=True)
class ClassSample:
    """The rows with a key up to these limits, of one class and of the others. Each of `shards` tasks gets them."""

    cls: int
    space: Space
    own_limit: int
    others_limit: int
    shards: int


def by_neighbors(rows: DataFrame, specs: list[SearchSpec], variant: NeighborVariant) -> DataFrame:
    return NeighborJoin(specs).to_rows(rows, partial(_score_block, variant), SCHEMA)


def by_sample(rows: DataFrame, model: Model, variant: SampleVariant) -> DataFrame:
    samples = []
    for cls in model.amounts.added:
        own = model.classes.counts[cls]
        limits = variant.key_limits(own, model.classes.labelled - own)
        shards = min(math.ceil(own / ROWS_PER_TASK), cores(rows.sparkSession))
        samples.append(ClassSample(cls, model.spaces[cls].shared, *limits, shards))
    tasks = min(sum(sample.shards for sample in samples), cores(rows.sparkSession))
    exchange = Exchange.from_rows(rows, partial(_send, samples), in_one_task=False)
    return exchange.to_rows(tasks, partial(_score_shard, samples, variant), SCHEMA)


def _score_batch(keys: Array, cls: int, scores: Array) -> pa.RecordBatch:
    columns = {"key": keys, "cls": np.full(len(keys), cls, dtype=np.int32), "score": checked_scores(scores)}
    return pa.RecordBatch.from_pydict(columns)


def _score_block(variant: NeighborVariant, spec: SearchSpec, block: Block) -> Iterator[pa.RecordBatch]:
    yield _score_batch(block.keys[block.asking], spec.cls, variant.score(spec.cls, block.neighbors))


def _send(samples: list[ClassSample], rows: pa.Table) -> Iterator[Message]:
    keys = rows["key"].to_numpy()
    for number, sample in enumerate(samples):
        own = rows["cls"].to_numpy() == sample.cls
        sampled = np.flatnonzero(keys <= np.where(own, sample.own_limit, sample.others_limit))
        part = keys[sampled], own[sampled], sample.space.encode(rows.take(sampled))
        for shard in range(sample.shards):
            yield Message(number + shard * len(samples), Kind.SAMPLE, part)
        members = np.flatnonzero(own)
        for shard, some in rows_by_value(keys[members] % sample.shards):
            content = keys[members[some]], sample.space.encode(rows.take(members[some]))
            yield Message(number + shard * len(samples), Kind.ROWS, content)


def _score_shard(
    samples: list[ClassSample], variant: SampleVariant, address: int, messages: Iterator[Message]
) -> Iterator[pa.RecordBatch]:
    sample = samples[address % len(samples)]
    embed = sample.space.metric.embed
    parts, score = [], None
    for message in messages:
        if message.kind == Kind.SAMPLE:
            parts.append(message.content)
            continue
        if score is None:
            keys, own, points = map(np.concatenate, zip(*parts, strict=True))
            order = np.argsort(keys)
            score = variant.learn(embed(points[order]), own[order], keys[order])
        keys, points = message.content
        yield _score_batch(keys, sample.cls, score(keys, embed(points)))
