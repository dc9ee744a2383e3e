"""A table as pieces that are read or made when they are needed, so that it never has to be in memory whole."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import pyarrow as pa

from smote_enc_spark.engines.arrow.threads import in_parallel

PIECE_ROWS = 2**16
MAX_GROUP_BYTES = 2**24
MAX_GROUP_LENGTH = 256
MAX_UNGROUPED_INPUTS = 16
"""So few pieces cost little, and can be read in parallel."""
T = TypeVar("T")
R = TypeVar("R")
Columns = dict[int, pa.Array]
"""Some columns of some rows, by their positions in the table."""


@dataclass(frozen=True)
class Piece:
    rows: int
    read: Callable[[Sequence[int]], Columns]
    """Gives at least the columns at these positions."""

    @classmethod
    def held(cls, columns: Sequence[pa.Array]) -> "Piece":
        return cls(len(columns[0]), partial(_selected, columns))


@dataclass(frozen=True, eq=False)
class Pieces:
    schema: pa.Schema
    pieces: Sequence[Piece]

    @classmethod
    def of(cls, table: pa.Table) -> "Pieces":
        batches = [batch for batch in table.to_batches(PIECE_ROWS) if len(batch)]
        if len(batches) > 16 + 8 * len(table) // PIECE_ROWS:  # Each piece costs a little.
            batches = table.combine_chunks().to_batches(PIECE_ROWS)
        return cls(table.schema, [Piece.held(batch.columns) for batch in batches])

    @property
    def rows(self) -> int:
        return sum(piece.rows for piece in self.pieces)

    @property
    def positions(self) -> range:
        return range(len(self.schema))

    def map(self, work: Callable[[int, Columns], R], positions: Iterable[int]) -> Iterator[R]:
        """`work` gets each piece's number and columns, on all cores."""
        wanted = sorted(set(positions))
        return in_parallel(lambda number: work(number, self.pieces[number].read(wanted)), range(len(self.pieces)))

    def batch(self, columns: Columns) -> pa.RecordBatch:
        return pa.RecordBatch.from_arrays([columns[at] for at in self.positions], schema=self.schema)

    def collect(self) -> pa.Table:
        return pa.Table.from_batches(self.map(lambda _, columns: self.batch(columns), self.positions), self.schema)


def group_small_inputs(inputs: Sequence[T], get_size: Callable[[T], tuple[int, int]]) -> Iterator[list[T]]:
    """Group consecutive `inputs` into one piece each, since every piece has a fixed cost in every pass.

    `get_size` returns an input's row count and byte count. An input above the limits is a group by itself.
    """
    max_length = MAX_GROUP_LENGTH if len(inputs) > MAX_UNGROUPED_INPUTS else 1
    group: list[T] = []
    total_rows = total_bytes = 0
    for item in inputs:
        row_count, byte_count = get_size(item)
        total_rows, total_bytes = total_rows + row_count, total_bytes + byte_count
        if group and (total_rows > PIECE_ROWS or total_bytes > MAX_GROUP_BYTES or len(group) == max_length):
            yield group
            group, total_rows, total_bytes = [], row_count, byte_count
        group.append(item)
    if group:
        yield group


def _selected(columns: Sequence[pa.Array], positions: Sequence[int]) -> Columns:
    return {at: columns[at] for at in positions}
