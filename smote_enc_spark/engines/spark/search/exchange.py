"""Messages between tasks: packed arrays that travel through Spark's shuffle.

A round groups messages by address and hands each address's messages, one at a time, to a function that writes the next
round's. No round is used twice, so each runs once per action with no cache. A message is cut into small pieces
because Spark 3.5 sizes an Arrow batch by rows alone: large rows would fill a worker before it read any.
"""

import pickle
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, starmap
from operator import itemgetter
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import types as T

from smote_enc_spark.engines.spark.runtime import as_udf
from smote_enc_spark.engines.spark.search.routing import routed
from smote_enc_spark.neighbors.arrays import slices

PIECE_BYTES = 8192
PIECES_PER_BATCH = 1024
GATHERED_BYTES = 24 << 20
ORDER = "address", "kind", "message", "piece"
SCHEMA = T.StructType([*(T.StructField(name, T.LongType()) for name in ORDER), T.StructField("data", T.BinaryType())])
ARROW_SCHEMA = pa.schema([*((name, pa.int64()) for name in ORDER), ("data", pa.binary())])


class Message(NamedTuple):
    address: int
    kind: int
    """An address gets its messages in the order of their kinds."""
    content: Any


Handler = Callable[[int, Iterator[Message]], Iterable[Any]]


@dataclass(frozen=True)
class Exchange:
    """Messages not yet delivered."""

    pieces: DataFrame
    is_in_one_task: bool

    @classmethod
    def from_rows(
        cls, rows: DataFrame, write: Callable[[pa.Table], Iterable[Message]], in_one_task: bool
    ) -> "Exchange":
        """The messages that `write` makes of keyed `rows`, which it gets in tables of bounded size."""
        rows = rows.coalesce(1) if in_one_task else rows  # The keys' shuffle comes first, so all cores still scan.
        return cls(rows.mapInArrow(as_udf(_send_rows, write), SCHEMA), in_one_task)

    @classmethod
    def from_tasks(cls, spark: SparkSession, tasks: int, write: Callable[[int], Iterable[Message]]) -> "Exchange":
        """The messages that `write` makes for each task number, in a pandas UDF."""
        return cls(spark.range(0, tasks, 1, tasks).mapInPandas(as_udf(_send_tasks, write), SCHEMA), tasks == 1)

    def rounds(self, tasks: int, handlers: Iterable[Handler]) -> "Exchange":
        """Each handler replies to the last one, in a pandas UDF. Messages are bytes, which pandas cannot alter."""
        exchange = self
        for handler in handlers:
            exchange = Exchange(exchange._delivered(tasks).mapInPandas(as_udf(_reply, handler), SCHEMA), tasks == 1)
        return exchange

    def to_rows(self, tasks: int, handler: Handler, schema: str | T.StructType) -> DataFrame:
        """The Arrow batches that `handler` makes."""
        return self._delivered(tasks).mapInArrow(as_udf(_finish, handler), schema)

    def collect(self) -> list[Message]:
        return list(_open(sorted(map(tuple, self.pieces.collect()))))

    def _delivered(self, tasks: int) -> DataFrame:
        pieces = self.pieces if self.is_in_one_task and tasks == 1 else routed(self.pieces, tasks)
        return pieces.sortWithinPartitions(*ORDER)


def in_turn(handlers: Sequence[Handler], address: int, messages: Iterator[Message]) -> Iterator[Any]:
    """Several rounds as one, with no shuffle. No other address may take part in them, and they must fit in memory."""
    first, *later = handlers
    made = iter(first(address, messages))
    for handler in later:
        by_address = groupby(sorted(made, key=itemgetter(0, 1)), itemgetter(0))
        made = chain.from_iterable(starmap(handler, by_address))
    return made


def _cut(messages: Iterable[Message]) -> Iterator[list[tuple[int, int, int, int, bytes]]]:
    pieces = []
    for address, kind, content in messages:
        data, message = pickle.dumps(content, protocol=5), uuid.uuid4().int >> 65
        for start in range(0, len(data), PIECE_BYTES):
            pieces.append((int(address), int(kind), message, start, data[start : start + PIECE_BYTES]))
            if len(pieces) == PIECES_PER_BATCH:
                yield pieces
                pieces = []
    if pieces:
        yield pieces


def _open(pieces: Iterable[tuple[Any, ...]]) -> Iterator[Message]:
    for (address, kind, _), parts in groupby(pieces, itemgetter(0, 1, 2)):
        yield Message(address, kind, pickle.loads(b"".join(part[-1] for part in parts)))


def _handle(handler: Handler, pieces: Iterable[tuple[Any, ...]]) -> Iterator[Any]:
    for address, its_pieces in groupby(pieces, itemgetter(0)):
        yield from handler(address, _open(its_pieces))


def _as_frames(messages: Iterable[Message]) -> Iterator[pd.DataFrame]:
    return (pd.DataFrame(pieces, columns=ARROW_SCHEMA.names) for pieces in _cut(messages))


def _gather(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Tables of about `GATHERED_BYTES`, counting a narrow value as the float64 that it becomes."""
    held, size = [], 0
    for batch in batches:
        row_bytes = max(batch.nbytes // max(1, len(batch)), 8 * batch.num_columns)
        for part in slices(len(batch), GATHERED_BYTES // row_bytes + 1):
            held.append(batch[part])
            size += len(held[-1]) * row_bytes
            if size >= GATHERED_BYTES:
                yield pa.Table.from_batches(held).combine_chunks()
                held, size = [], 0
    if held:
        yield pa.Table.from_batches(held).combine_chunks()


def _send_rows(write: Callable[[pa.Table], Iterable[Message]], batches: Iterable[Any]) -> Iterator[pa.RecordBatch]:
    for pieces in _cut(message for rows in _gather(batches) for message in write(rows)):
        yield pa.RecordBatch.from_arrays(list(zip(*pieces, strict=True)), schema=ARROW_SCHEMA)


def _send_tasks(write: Callable[[int], Iterable[Message]], frames: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    return _as_frames(message for frame in frames for task in frame["id"].tolist() for message in write(task))


def _reply(handler: Handler, frames: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    return _as_frames(_handle(handler, (row for frame in frames for row in frame.itertuples(index=False, name=None))))


def _finish(handler: Handler, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    small = (
        batch.slice(start, PIECES_PER_BATCH) for batch in batches for start in range(0, len(batch), PIECES_PER_BATCH)
    )
    return _handle(handler, (row for batch in small for row in zip(*batch.to_pydict().values(), strict=True)))
