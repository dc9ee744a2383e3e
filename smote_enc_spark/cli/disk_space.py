"""Rejects an output of the Arrow engine that cannot fit on its disk, before anything is written."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from smote_enc_spark.engines.arrow.column_types import decoded
from smote_enc_spark.engines.arrow.memory import Workload
from smote_enc_spark.engines.arrow.pieces import PIECE_ROWS, Piece, Pieces
from smote_enc_spark.errors import ResourceLimitError
from smote_enc_spark.samplers import Sampler

# By Markov's inequality, half of the smallest of 16 random samples exceeds their mean with probability under 2⁻¹⁶.
SAMPLED_PIECES, SAFETY_FACTOR = 16, 0.5


def check_free_space(output_directory: Path, table: Pieces, sampler: Sampler, workload: Workload) -> None:
    """Raise `ResourceLimitError` if a lower bound on the size of one class's synthetic rows exceeds the free space.

    Parquet can compress rows to almost nothing, so the bound comes from a sample of the actual rows. Generating it
    takes that class's neighbor search, and is skipped if the rows fit uncompressed.
    """
    added, classes = workload.amounts.added, workload.classes
    if not added or sampler.get_params().get("cleaning"):  # A cleaning may remove any fraction of the rows.
        return
    class_index = max(added, key=added.__getitem__)
    label, original_count = classes.labels[class_index], classes.counts[class_index]
    synthetic_count = added[class_index]
    existing_directory = next(path for path in (output_directory, *output_directory.parents) if path.exists())
    free_bytes = shutil.disk_usage(existing_directory).free
    if synthetic_count * sum(workload.column_bytes) <= free_bytes:
        return
    # Once each base fills a piece, further rows compress no better.
    target = original_count + min(synthetic_count, original_count * PIECE_ROWS)
    probe = replace(sampler, sampling_strategy={label: target}, max_ratio=None, only_new=True)
    min_bytes = synthetic_count * _estimate_min_row_bytes(probe.fit_resample(table))
    if min_bytes > free_bytes:
        raise ResourceLimitError(
            f"sampling_strategy adds {synthetic_count:,} rows to class {label!r}, which require at least "
            f"{min_bytes / 2**30:,.1f} GB, and {existing_directory} has {free_bytes / 2**30:,.1f} GB free. "
            "Reduce sampling_strategy, or choose an --output on a larger disk."
        )


def _estimate_min_row_bytes(table: Pieces) -> float:
    row_counts = np.array([piece.rows for piece in table.pieces])
    indices = np.random.default_rng(0).choice(len(row_counts), SAMPLED_PIECES, p=row_counts / row_counts.sum())
    row_bytes = [_measure_data_page_bytes(table, table.pieces[index]) / row_counts[index] for index in set(indices)]
    return SAFETY_FACTOR * float(min(row_bytes))


def _measure_data_page_bytes(table: Pieces, piece: Piece) -> int:
    """Encode `piece` in memory as `ArrowWriter` does. Dictionary pages do not count, since pieces can share them."""
    columns = piece.read(table.positions)
    rows = pa.table([decoded(columns[index]) for index in table.positions], table.schema.names)
    dictionary_columns = [field.name for field in rows.schema if not pa.types.is_floating(field.type)]
    buffer = pa.BufferOutputStream()
    pq.write_table(rows, buffer, use_dictionary=dictionary_columns, write_statistics=False)
    row_group = pq.read_metadata(pa.BufferReader(buffer.getvalue())).row_group(0)
    chunks = list(map(row_group.column, range(row_group.num_columns)))
    dictionary_bytes = sum(c.data_page_offset - c.dictionary_page_offset for c in chunks if c.has_dictionary_page)
    return int(sum(chunk.total_compressed_size for chunk in chunks) - dictionary_bytes)
