"""The exact neighbour join over spatial blocks. No process holds more than a block and one message.

1. Rows go to their blocks.
2. Each block searches itself, and sends each row on to the blocks that lie within its k-th distance.
3. Those blocks answer with any rows that are nearer.
4. Each block merges the answers, and hands its rows and their neighbours to the caller's function.

Where each search fits one block, steps 2 to 4 run in one task with no shuffle between them.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property, partial
from itertools import accumulate, chain
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from smote_enc_spark.engines.spark.runtime import cores
from smote_enc_spark.engines.spark.search.exchange import Exchange, Handler, Message, in_turn
from smote_enc_spark.method.search import SearchSpec
from smote_enc_spark.neighbors.approximate import ApproximateIndex
from smote_enc_spark.neighbors.arrays import Array
from smote_enc_spark.neighbors.blocks import NEIGHBOR, merge
from smote_enc_spark.neighbors.index import Index
from smote_enc_spark.neighbors.shortlist import Found

ROWS_PER_TASK = 10_000


class Kind(IntEnum):
    ROWS = 0
    QUESTION = 1
    ANSWER = 2


@dataclass(frozen=True)
class Block:
    """A block's rows in the order of their keys, and the best neighbours so far of those that ask."""

    address: int
    keys: Array
    classes: Array
    payload: pa.Table
    """Other columns that the caller wants back."""
    asking: Array
    neighbors: Array
    index: Index | None


Use = Callable[[SearchSpec, Block], Iterable[Any]]


@dataclass(frozen=True)
class NeighborJoin:
    specs: list[SearchSpec]
    payload: tuple[str, ...] = ()

    @cached_property
    def first_addresses(self) -> list[int]:
        return [0, *accumulate(spec.blocks.count for spec in self.specs)]

    @property
    def block_count(self) -> int:
        return self.first_addresses[-1]

    def to_messages(self, rows: DataFrame, use: Use, *later: Handler) -> Exchange:
        """What `use` writes, once any `later` rounds have answered it. Those must keep each search to itself."""
        tasks = self._tasks(rows)
        exchange, handlers = self._rounds(rows, tasks, use, *later)
        return exchange.rounds(tasks, handlers)

    def to_rows(self, rows: DataFrame, use: Use, schema: str) -> DataFrame:
        """The Arrow batches that `use` makes."""
        tasks = self._tasks(rows)
        exchange, (*handlers, last) = self._rounds(rows, tasks, use)
        return exchange.rounds(tasks, handlers).to_rows(tasks, last, schema)

    def _tasks(self, rows: DataFrame) -> int:
        """A task for each block, unless the blocks are many small classes."""
        least = min(8, cores(rows.sparkSession))
        # Blocks must be indexed however few rows ask. Searches of one block may all share the same rows.
        work = sum(spec.rows if spec.blocks.count > 1 else spec.queries for spec in self.specs)
        return min(self.block_count, max(least, work // ROWS_PER_TASK))

    def _rounds(self, rows: DataFrame, tasks: int, use: Use, *later: Handler) -> tuple[Exchange, list[Handler]]:
        handlers: list[Handler] = [self._search_own, self._answer, partial(self._merge, use), *later]
        send: Callable[[pa.Table], Iterable[Message]] = self._send_to_blocks
        if self.block_count == len(self.specs):  # No block has another to ask.
            handlers = [partial(in_turn, handlers)]
            if self.specs[0].among_all_classes:
                send, handlers = partial(self._send_to_tasks, tasks), [partial(self._each_search, tasks, handlers[0])]
        return Exchange.from_rows(rows, send, in_one_task=self.block_count == 1), handlers

    def _spec_of(self, address: int) -> tuple[SearchSpec, int]:
        number = bisect_right(self.first_addresses, address) - 1
        return self.specs[number], self.first_addresses[number]

    def _send_to_blocks(self, rows: pa.Table) -> Iterator[Message]:
        return chain.from_iterable(self._located(number, rows) for number in range(len(self.specs)))

    def _located(self, number: int, rows: pa.Table) -> Iterator[Message]:
        spec = self.specs[number]
        if len(members := spec.members(rows)):
            points, columns = spec.space.encode(members), members.select(self._kept_columns)
            for block, inside in spec.blocks.locate(spec.space.metric.embed(points), members["key"].to_numpy()):
                content = points.take(inside, axis=0), columns.take(inside)
                yield Message(self.first_addresses[number] + block, Kind.ROWS, content)

    @property
    def _kept_columns(self) -> list[str]:
        return list(dict.fromkeys(["key", "cls", *self.payload]))

    def _send_to_tasks(self, tasks: int, rows: pa.Table) -> Iterator[Message]:
        """Each class searches the same rows in a space of its own, so they travel once a task, not yet encoded."""
        features = dict.fromkeys(axis.column for spec in self.specs for axis in spec.space.axes)
        return (Message(task, Kind.ROWS, rows.select([*self._kept_columns, *features])) for task in range(tasks))

    def _each_search(self, tasks: int, search: Handler, task: int, messages: Iterator[Message]) -> Iterator[Any]:
        rows = pa.concat_tables(message.content for message in messages).combine_chunks()
        for number in range(task, len(self.specs), tasks):
            yield from search(number, self._located(number, rows))

    def _search_own(self, address: int, messages: Iterator[Message]) -> Iterator[Message]:
        spec, first = self._spec_of(address)
        points, rows = _in_key_order(message.content for message in messages)
        keys, classes = rows["key"].to_numpy(), rows["cls"].to_numpy()
        asking = spec.asking(keys, classes)
        index = spec.index(points)
        points = points.take(asking, axis=0)
        found = index.neighbors(asking, spec.k)
        block = Block(address, keys, classes, rows.select(list(self.payload)), asking, np.empty(0), index)
        neighbors = _describe(block, found)
        if isinstance(index, ApproximateIndex) and np.isinf(index.reach):
            neighbors["reach"] = index.own_reach_needed(asking, found)
        yield Message(address, Kind.ROWS, replace(block, neighbors=neighbors))

        last = neighbors[:, -1]
        for other, some in spec.blocks.within_reach(spec.space.metric.embed(points), keys[asking], last):
            if first + other != address:
                question = address, some, points.take(some, axis=0), keys[asking[some]], last["distance"][some]
                yield Message(first + other, Kind.QUESTION, question)

    def _answer(self, address: int, messages: Iterator[Message]) -> Iterator[Message]:
        spec, _ = self._spec_of(address)
        own = next(messages)
        if own.kind != Kind.ROWS:  # the block turned out empty
            return
        block: Block = own.content
        index = block.index
        assert index is not None
        yield Message(address, Kind.ROWS, replace(block, index=None))
        for sender, some, points, keys, bounds in (message.content for message in messages):
            found = index.query(points, np.searchsorted(block.keys, keys) % len(block.keys), bounds, spec.k)
            neighbors = _describe(block, found)
            if isinstance(index, ApproximateIndex) and np.isinf(index.reach):
                neighbors["reach"] = index.reach_needed(points, bounds, found)
            if len(improved := np.flatnonzero(np.isfinite(found.distances[:, 0]))):
                yield Message(sender, Kind.ANSWER, (some[improved], neighbors[improved]))

    def _merge(self, use: Use, address: int, messages: Iterator[Message]) -> Iterable[Any]:
        block: Block = next(messages).content
        neighbors = block.neighbors.copy()
        for some, offered in (message.content for message in messages):
            neighbors[some] = merge(block.keys[block.asking[some]], neighbors[some], offered)
        return use(self._spec_of(address)[0], replace(block, neighbors=neighbors))


def _in_key_order(parts: Iterable[tuple[Array, pa.Table]]) -> tuple[Array, pa.Table]:
    points, tables = zip(*parts, strict=True)
    rows = pa.concat_tables(tables)
    order = np.argsort(rows["key"].to_numpy())
    return np.concatenate(points).take(order, axis=0), rows.take(order)


def _describe(block: Block, found: Found) -> Array:
    neighbors = np.zeros(found.rows.shape, dtype=NEIGHBOR)
    neighbors["distance"], neighbors["block"] = found.distances, block.address
    neighbors["key"], neighbors["cls"] = block.keys[found.rows], block.classes[found.rows]
    return neighbors
