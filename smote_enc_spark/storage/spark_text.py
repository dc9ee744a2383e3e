"""The text reader on Spark, which cuts the files at line ends and holds what its workers have parsed."""

import math
import pickle
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby, pairwise
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import StructField, StructType

from smote_enc_spark.engines.spark.input import mark_deterministic
from smote_enc_spark.engines.spark.runtime import Cache, cores
from smote_enc_spark.errors import InvalidInputError
from smote_enc_spark.sql import backticked
from smote_enc_spark.storage.spark_partitions import PartitionedScan
from smote_enc_spark.storage.text.cells import Block
from smote_enc_spark.storage.text.parts import Part, Reader
from smote_enc_spark.storage.text.text_table import TextTable, decide

ROUNDS_IN_PARALLEL = 3
BLOCKS_PER_TASK = 32
RESPLIT = "Spark cut the input elsewhere when it read it again, and cannot cache it. Save it as a table first."
PARSED = pa.schema(
    {
        "file": pa.string(),
        "start": pa.int64(),
        "number": pa.int64(),
        "block": pa.binary(),
        "may_be_totals": pa.bool_(),
        "report": pa.binary(),
        "is_sound": pa.bool_(),
    }
)
"""A row for each block of a part, and a last one with its report. The file's partition values follow."""
Crossing = dict[tuple[str, int], str]
"""The start of each row that crosses a cut, by the file and the cut's offset."""


@dataclass
class Report:
    file: str
    start: int
    end: int
    part: Part
    blocks: int = 0
    fault: str | None = None

    def is_sound(self, crossing: Crossing) -> bool:
        """Whether it ended as the next part was told. If all parts before it did, it also started rightly."""
        return not self.fault and self.part.unfinished == crossing.get((self.file, self.end), "")


def read_text(scan: PartitionedScan, paths: list[str], reader: Reader, cache: Cache) -> tuple[DataFrame, TextTable]:
    line_end = reader.encoded_line_end
    separator = line_end.strip(b"\0")
    raw = scan.add_columns(scan.create_reader().schema("_line string").text(paths, lineSep=separator.decode()))
    partitions = raw.schema.fields[1:]
    lines = raw.select(
        F.col("_metadata.file_path").alias("file"),
        F.col("_metadata.file_block_start").alias("start"),
        F.expr("_metadata.file_block_start + _metadata.file_block_length").alias("end"),
        F.expr(f"concat(binary(_line), X'{separator.hex()}')").alias("line"),
        *(F.col(backticked(field.name)).alias(f"p{at}") for at, field in enumerate(partitions)),
    )
    # In UTF-16 the byte of a line end is also part of other letters, so a file cannot be cut there.
    parsed, reports = _parsed(lines, reader, cache, ROUNDS_IN_PARALLEL if line_end == separator else 0)
    table = decide([report.part for report in reports], reader)

    parsed = parsed.where(F.assert_true("is_sound", RESPLIT).isNull())
    sizes = [report.blocks for report in reports]
    tasks = max(min(cores(raw.sparkSession), sum(sizes)), math.ceil(sum(sizes) / BLOCKS_PER_TASK))
    if max(sizes) > 1.5 * sum(sizes) / tasks:  # A gzip file is one part.
        parsed = parsed.repartitionByRange(tasks, "file", "start", "number").sortWithinPartitions(
            "file", "start", "number"
        )
    taken = {name.casefold() for name in table.schema.names}
    kept = {f"p{at}": field for at, field in enumerate(partitions) if field.name.casefold() not in taken}
    fields = [*_spark_fields(table.schema), *kept.values()]
    by_position = StructType([StructField(f"c{at}", field.dataType) for at, field in enumerate(fields)])
    typed = parsed.select("block", "may_be_totals", *kept).mapInArrow(partial(_typed, table), by_position)
    return mark_deterministic(cache.keep(typed)).toDF(*(field.name for field in fields)), table


def _parsed(lines: DataFrame, reader: Reader, cache: Cache, rounds: int) -> tuple[DataFrame, list[Report]]:
    """Each part is taken to start at a row. Where a cell of several lines crosses a cut, another round is told so."""
    schema = StructType([*_spark_fields(PARSED), *lines.schema.fields[4:]])
    crossing: Crossing = {}
    for _ in range(rounds):
        parsed, reports = _round(lines, schema, reader, crossing, cache)
        if all(report.is_sound(crossing) for report in reports):
            return parsed, reports
        cache.release()
        crossing = {
            (one.file, offset): one.part.unfinished
            for one, following in pairwise(reports)
            for offset in (one.end, following.start)
            if one.file == following.file and one.part.unfinished
        }
    in_order = lines.withColumn("number", F.monotonically_increasing_id()).repartition("file")
    whole = in_order.sortWithinPartitions("file", "start", "number").drop("number")
    return _round(whole.withColumns(dict.fromkeys(["start", "end"], F.lit(0))), schema, reader, {}, cache)


def _round(
    lines: DataFrame, schema: StructType, reader: Reader, crossing: Crossing, cache: Cache
) -> tuple[DataFrame, list[Report]]:
    parsed = cache.keep(lines.mapInArrow(partial(_parse, reader, crossing), schema))
    reports = [pickle.loads(row[0]) for row in parsed.select("report").dropna().collect()]
    reports.sort(key=lambda report: (report.file, report.start))
    for file, group in groupby(reports, lambda report: report.file):
        own = list(group)
        first = next((report for report in own if not report.is_sound(crossing)), None)
        if first and (first.fault or first is own[-1]):
            cause = first.fault or reader.format.unfinished(first.part.unfinished)
            raise InvalidInputError(f"Cannot read {unquote(file).removeprefix('file:')}. {cause}")
    return parsed, reports


def _spark_fields(schema: pa.Schema) -> list[StructField]:
    return [StructField(field.name, from_arrow_type(field.type, prefer_timestamp_ntz=True)) for field in schema]


def _parse(reader: Reader, crossing: Crossing, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for (file, start, end), group in groupby(_of_one_part(batches), lambda lines: _values(lines, 3)):
        first = next(group)
        partition_values = [column.take([0]) for column in first.columns[4:]]
        report = Report(file, start, end, Part(start == 0, crossing.get((file, start), "")))
        try:
            for block in report.part.blocks((_bytes(lines["line"]) for lines in chain([first], group)), reader):
                if block.rows:
                    yield _row(
                        [file, start, report.blocks, block.packed(), block.may_be_totals, None, True], partition_values
                    )
                    report.blocks += 1
        except InvalidInputError as error:  # It may come from a wrong start, which only the driver can tell.
            report.fault, report.part.unfinished = str(error), ""
        yield _row([file, start, -1, None, False, pickle.dumps(report), report.is_sound(crossing)], partition_values)


def _of_one_part(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        file, start = batch["file"], batch["start"]
        changes = pc.indices_nonzero(pc.or_(pc.not_equal(file[1:], file[:-1]), pc.not_equal(start[1:], start[:-1])))
        cuts = [0, *(at + 1 for at in changes.to_pylist()), len(batch)]
        yield from (batch[begin:end] for begin, end in pairwise(cuts) if end > begin)


def _values(batch: pa.RecordBatch, columns: int) -> list[Any]:
    return [column[0].as_py() for column in batch.columns[:columns]]


def _bytes(lines: pa.Array) -> bytes:
    lines = lines.cast(pa.binary())
    return bytes(pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), b"")[0].as_py())


def _row(values: list[Any], partition_values: list[pa.Array]) -> pa.RecordBatch:
    own = [pa.array([value], field.type) for value, field in zip(values, PARSED, strict=True)]
    return pa.record_batch(
        [*own, *partition_values], [*PARSED.names, *(f"p{at}" for at in range(len(partition_values)))]
    )


def _typed(table: TextTable, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        for at, (packed, may_be_totals) in enumerate(zip(*batch.columns[:2], strict=True)):
            if packed.is_valid and not (table.drops_totals and may_be_totals.as_py()):
                block = Block.unpacked(packed.as_buffer())
                columns = [*table.typed(block), *(column.take(np.full(block.rows, at)) for column in batch.columns[2:])]
                yield pa.record_batch(columns, [f"c{position}" for position in range(len(columns))])
