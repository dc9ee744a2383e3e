"""Columns of text, as either format gives them. Each is a dictionary, so that a value is looked at only once."""

from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

CELLS = pa.dictionary(pa.int32(), pa.string())
Columns = dict[str, pa.DictionaryArray]


@dataclass(frozen=True)
class Block:
    columns: Columns
    json_types: dict[str, set[pa.DataType | None]] = field(default_factory=dict)
    """For JSON's columns: None for strings, `float64` for bare values, and the type of nested ones."""
    may_be_totals: bool = False

    @property
    def rows(self) -> int:
        return max(map(len, self.columns.values()), default=0)

    def packed(self) -> bytes:
        """Its cells, to be held until their types are known."""
        batch, packed = pa.RecordBatch.from_pydict(self.columns), pa.BufferOutputStream()
        with pa.ipc.new_stream(packed, batch.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as stream:
            stream.write_batch(batch)
        return bytes(packed.getvalue())

    @classmethod
    def unpacked(cls, packed: pa.Buffer) -> "Block":
        batch = pa.ipc.open_stream(packed).read_next_batch()
        return cls(dict(zip(batch.schema.names, batch.columns, strict=True)))


def trimmed(cells: pa.Array) -> pa.DictionaryArray:
    """Without spaces around them, and null where empty."""
    cells = cells.dictionary_encode()
    values = pc.utf8_trim_whitespace(cells.dictionary)
    values = pc.if_else(pc.equal(values, ""), None, values)
    return cells if values.equals(cells.dictionary) else values.take(cells.indices).dictionary_encode()


def without_rows(columns: Columns, unwanted: pa.Array) -> Columns:
    """The dictionaries lose the values that only those rows had."""
    if not pc.any(unwanted).as_py():
        return columns
    wanted = pc.invert(unwanted)
    return {name: cells.filter(wanted).dictionary_decode().dictionary_encode() for name, cells in columns.items()}
