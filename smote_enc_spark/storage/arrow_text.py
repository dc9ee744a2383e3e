"""The text reader on threads. One thread unpacks a file and cuts it at line ends, and all parse the parts."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate, chain
from pathlib import Path

import pyarrow as pa

from smote_enc_spark import progress
from smote_enc_spark.engines.arrow.column_types import joined
from smote_enc_spark.engines.arrow.memory import refuse_above_limit
from smote_enc_spark.engines.arrow.pieces import Piece, Pieces, group_small_inputs
from smote_enc_spark.engines.arrow.threads import in_parallel
from smote_enc_spark.errors import InvalidInputError
from smote_enc_spark.storage.compression import open_decompressed
from smote_enc_spark.storage.locations import Location
from smote_enc_spark.storage.read_errors import FileVersion
from smote_enc_spark.storage.text import parts
from smote_enc_spark.storage.text.cells import Block
from smote_enc_spark.storage.text.options import TextOptions
from smote_enc_spark.storage.text.parts import Part, Reader
from smote_enc_spark.storage.text.text_table import TextTable, decide

COPIES_OF_CELLS = 4  # as text, typed at twice that size, and room to work


@dataclass
class Chunk:
    """Some lines of a file. Their bytes are kept until they are known to have started at a row."""

    file: int
    offset: int
    """How much of the file had been read by then."""
    is_first: bool
    data: bytes
    part: Part = field(init=False)
    blocks: list[Block] = field(default_factory=list)
    fault: InvalidInputError | None = None

    def parsed(self, reader: Reader, unfinished: str = "") -> "Chunk":
        self.part, self.fault = Part(self.is_first, unfinished), None
        try:
            self.blocks = [block for block in self.part.blocks([self.data], reader) if block.rows]
        except InvalidInputError as error:
            self.fault = error
        return self


def read_files(files: list[Location], format: str, options: TextOptions) -> tuple[TextTable, Pieces, list[int]]:
    """Parse `files` in one pass. Return the inferred types, the rows in file order, and each file's row count."""
    versions = [FileVersion.from_path(Path(str(file))) for file in files]
    try:
        reader = Reader.of(files, format, options)
        chunks = _parse_files(files, versions, reader)
    except InvalidInputError:  # A concurrent write may have caused it.
        for version in versions:
            version.check_unchanged()
        raise
    table = decide([chunk.part for chunk in chunks], reader)
    row_counts, batches = [0] * len(files), []
    for chunk, chunk_batches in zip(chunks, in_parallel(partial(_typed, table), chunks), strict=True):
        row_counts[chunk.file] += sum(map(len, chunk_batches))
        batches += chunk_batches
    groups = group_small_inputs(batches, lambda batch: (len(batch), batch.get_total_buffer_size()))
    return table, Pieces(table.schema, list(map(_concatenate_batches, groups))), row_counts


def _concatenate_batches(batches: list[pa.RecordBatch]) -> Piece:
    return Piece.held(list(map(joined, pa.Table.from_batches(batches).columns)))


def _parse_files(files: list[Location], versions: list[FileVersion], reader: Reader) -> list[Chunk]:
    starts = list(accumulate((version.size for version in versions), initial=0))
    refuse_above_limit(starts[-1])
    read: list[Chunk] = []
    held = 0
    chunks = chain.from_iterable(_chunks(number, version, reader) for number, version in enumerate(versions))
    for chunk in in_parallel(lambda chunk: chunk.parsed(reader), chunks):
        if read and chunk.is_first:
            _refuse_unfinished(read[-1], files, reader)
        elif read and read[-1].part.unfinished:
            chunk.parsed(reader, read[-1].part.unfinished)
        if chunk.fault:
            raise InvalidInputError(f"Cannot read {files[chunk.file]}. {chunk.fault}")
        chunk.data = b""
        read.append(chunk)
        held += sum(cells.nbytes for block in chunk.blocks for cells in block.columns.values())
        refuse_above_limit(COPIES_OF_CELLS * held)
        if report := progress.listener.get():
            report(starts[chunk.file] + chunk.offset, starts[-1])
    _refuse_unfinished(read[-1], files, reader)
    return read


def _chunks(number: int, version: FileVersion, reader: Reader) -> Iterator[Chunk]:
    line_end, rest, is_first = reader.encoded_line_end, bytearray(), True
    with version.guard_read(), pa.OSFile(str(version.path)) as raw, open_decompressed(raw, version.path.name) as stream:
        while data := stream.read(parts.BLOCK_BYTES // 2):
            # In UTF-16 the byte of a line end is also part of other letters, so a file cannot be cut there.
            if end := data.rfind(line_end) + 1 if len(line_end) == 1 else 0:
                yield Chunk(number, raw.tell(), is_first, bytes(rest) + data[:end])
                rest, is_first = bytearray(), False
            rest += data[end:]
        if rest:
            yield Chunk(number, raw.tell(), is_first, bytes(rest) + line_end * (len(line_end) == 1))


def _refuse_unfinished(last: Chunk, files: list[Location], reader: Reader) -> None:
    if last.part.unfinished:
        raise InvalidInputError(f"Cannot read {files[last.file]}. {reader.format.unfinished(last.part.unfinished)}")


def _typed(table: TextTable, chunk: Chunk) -> list[pa.RecordBatch]:
    blocks, chunk.blocks = chunk.blocks, []
    kept_blocks = [block for block in blocks if not (block.may_be_totals and table.drops_totals)]
    return [pa.RecordBatch.from_arrays(table.typed(block), schema=table.schema) for block in kept_blocks]
