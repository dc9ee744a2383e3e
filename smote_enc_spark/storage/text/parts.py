"""From the bytes of a part of one file to blocks of cells, and to a tally of what they hold."""

import codecs
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from smote_enc_spark.errors import InvalidInputError
from smote_enc_spark.method.classes import MAX_CLASSES
from smote_enc_spark.storage.compression import get_codec, open_decompressed
from smote_enc_spark.storage.locations import Location
from smote_enc_spark.storage.read_errors import convert_read_errors
from smote_enc_spark.storage.text.cells import Block, without_rows
from smote_enc_spark.storage.text.csv_files import CsvFormat
from smote_enc_spark.storage.text.json_lines import JsonFormat
from smote_enc_spark.storage.text.layout import layout_of
from smote_enc_spark.storage.text.options import TextOptions
from smote_enc_spark.storage.text.spellings import NUMBERS, Spellings, classify, spellings_of

HEAD_BYTES = 2**20
BLOCK_BYTES = 2**22
MAX_ROW_CHARACTERS = 2**25
ENCODING_ADVICE = "Name its encoding, such as --encoding cp1252 or --encoding utf-16, or save it as UTF-8."


@dataclass(frozen=True)
class Reader:
    """What all parts of an input are read by."""

    format: CsvFormat | JsonFormat
    options: TextOptions
    line_end: str

    @classmethod
    def of(cls, files: list[Location], format: str, options: TextOptions) -> "Reader":
        for file in files:
            head = _read_head(file)
            try:
                text = _first_text(head, options.encoding)
                layout = layout_of(text, options) if format == "csv" else None
            except InvalidInputError as error:
                raise InvalidInputError(f"Cannot read {file}. {error}") from None
            line_end = "\r" if text.count("\r") > 2 * text.count("\n") else "\n"
            if layout or (format == "json" and text.strip()):
                return cls(CsvFormat(layout) if layout else JsonFormat(), options, line_end)
        raise InvalidInputError(
            f"The input {files[0]} holds no rows{' below --skip-rows' if options.skip_rows else ''}."
        )

    @property
    def encoded_line_end(self) -> bytes:
        encoder = codecs.getincrementalencoder(self.options.encoding)()
        encoder.encode("")  # A byte-order mark comes first.
        return encoder.encode(self.line_end)

    def name_of(self, column: str) -> str:
        return self.format.layout.header[int(column[2:])] if isinstance(self.format, CsvFormat) else column


@dataclass
class Tally:
    """What some blocks hold, by column."""

    rows: int = 0
    spellings: dict[str, Spellings] = field(default_factory=lambda: defaultdict(Spellings))
    json_types: dict[str, set[pa.DataType | None]] = field(default_factory=lambda: defaultdict(set))
    labels: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, block: Block, reader: Reader) -> "Tally":
        tally = cls(block.rows)
        for (column, cells), found in zip(block.columns.items(), spellings_of([*block.columns.values()]), strict=True):
            tally.spellings[column] = found
            if found.cells:
                tally.json_types[column] = block.json_types.get(column, {None})
            if reader.options.is_label(reader.name_of(column)):
                tally.labels = set(cells.dictionary[: MAX_CLASSES + 1].to_pylist())
        return tally

    def add(self, other: "Tally") -> None:
        self.rows += other.rows
        for column, found in other.spellings.items():
            self.spellings[column].add(found)
            self.json_types[column] |= other.json_types[column]
        self.labels |= other.labels if len(self.labels) <= MAX_CLASSES else set()


@dataclass
class Part:
    """It starts at a line. Where that lies within a row, `unfinished` must first hold the row's start."""

    starts_file: bool
    unfinished: str = ""
    tally: Tally = field(default_factory=Tally)
    totals: Tally = field(default_factory=Tally)
    """Of the rows that may be totals. Only the whole input can tell."""
    notes: tuple[str, ...] = ()

    def blocks(self, lines: Iterable[bytes], reader: Reader) -> Iterator[Block]:
        """`lines` come in chunks of any size."""
        for number, text in enumerate(_with_last_line_end(_decoded(_joined(lines), reader.options.encoding))):
            if self.starts_file and not number:
                text, self.notes = reader.format.below_header(text.removeprefix("\ufeff"), reader.options)
            block, self.unfinished = reader.format.split(self.unfinished + text)
            if len(self.unfinished) > MAX_ROW_CHARACTERS:
                raise reader.format.unfinished(self.unfinished)
            tally = Tally.of(block, reader)
            if isinstance(reader.format, CsvFormat) and any("total" in one.cells for one in tally.spellings.values()):
                block, totals = _apart_from_totals(block)
                tally = Tally.of(block, reader)
                self.totals.add(Tally.of(totals, reader))
                yield totals
            self.tally.add(tally)
            yield block


def _apart_from_totals(block: Block) -> tuple[Block, Block]:
    """A row may be totals if it has a word such as "Total", and otherwise numbers."""
    words, others = np.zeros((2, block.rows), int)
    for cells in block.columns.values():
        marks, values = classify(cells.dictionary)[0], cells.indices.fill_null(-1).to_numpy()
        words += np.isin(values, marks.get("total", []))
        others += ~np.isin(
            values, np.concatenate([[-1], *(marks.get(kind, []) for kind in (*NUMBERS, "missing", "formula error"))])
        )
    is_total = (words > 0) & (others == words)
    rows, totals = (without_rows(block.columns, pa.array(unwanted)) for unwanted in (is_total, ~is_total))
    return Block(rows), Block(totals, may_be_totals=True)


def _joined(chunks: Iterable[bytes]) -> Iterator[bytes]:
    held = bytearray()
    for chunk in chunks:
        held += chunk
        while len(held) >= BLOCK_BYTES:
            yield bytes(held[:BLOCK_BYTES])
            del held[:BLOCK_BYTES]
    yield bytes(held)


def _decoded(chunks: Iterable[bytes], encoding: str) -> Iterator[str]:
    try:
        yield from map(codecs.getincrementaldecoder(encoding)().decode, chunks)
    except UnicodeError as error:
        where = error.object[max(error.start - 25, 0) : error.end + 25] if isinstance(error, UnicodeDecodeError) else ""
        raise InvalidInputError(f"It is not {encoding}: see {where or str(error)!r}. {ENCODING_ADVICE}") from None


def _with_last_line_end(texts: Iterable[str]) -> Iterator[str]:
    end = "\n"
    for text in texts:
        end = text[-1:] or end
        yield text
    if end not in "\r\n":
        yield "\n"


def _read_head(file: Location) -> bytes:
    """Return the first `HEAD_BYTES` of the content. A longer compressed prefix covers the last codec block."""
    data = file.head(4 * HEAD_BYTES if get_codec(file.name) else HEAD_BYTES)
    with convert_read_errors(file):
        return bytes(open_decompressed(pa.BufferReader(data), file.name).read(HEAD_BYTES))


def _first_text(data: bytes, encoding: str) -> str:
    text = "".join(_decoded([data], encoding))
    if "\0" in text[:4]:
        raise InvalidInputError(f"It is not {encoding}: it starts with {data[:12]!r}. {ENCODING_ADVICE}")
    return text.removeprefix("\ufeff")
