"""Estimates the peak memory of a run on Arrow, and chooses the number of threads with which it fits."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from smote_enc_spark.engines.arrow.engine import ArrowEngine
from smote_enc_spark.engines.arrow.pieces import Pieces
from smote_enc_spark.engines.arrow.system_limits import machine_bytes as machine_bytes
from smote_enc_spark.engines.arrow.threads import cores
from smote_enc_spark.errors import ResampleError, SparkRequiredError
from smote_enc_spark.method.amounts import STRAY_ROWS, Amounts, decide_additions
from smote_enc_spark.method.classes import Classes, count_labels
from smote_enc_spark.method.roles import assign_roles
from smote_enc_spark.neighbors.metric import MAX_BUCKETS

USABLE_SHARE = 0.6
PIECES_PER_THREAD = 3  # one in progress, and two results that `in_parallel` buffers
BYTES_PER_KEY = 64  # with its hash, its class, and the orders that sort them
COPIES_OF_A_POINT = 6  # as features, encoded, rotated, in the tree's order, and twice on the way
MAX_TEXT_BYTES = 2**30  # of one column's held rows; Arrow's limit is twice that
MOST_INPUTS_PER_LEVEL_COLUMN = 51  # as a model sees it, one-hot encoded


@dataclass(frozen=True)
class Workload:
    """The sizes that determine a run's memory and output. All rows count as wide as those of the largest piece."""

    classes: Classes
    amounts: Amounts
    row_count: int
    max_piece_rows: int
    column_bytes: list[float]
    """The mean size of a value, by column."""


def refuse_above_limit(needed: float) -> None:
    if needed > (limit := USABLE_SHARE * machine_bytes()):
        raise SparkRequiredError(
            f"the work may take {needed / 2**30:,.1f} GB of memory, and {limit / 2**30:,.1f} GB is the most"
        )


def measure_workload(table: Pieces, parameters: Mapping[str, Any], adds_rows: bool) -> Workload:
    """Read the label column and the largest piece of `table`."""
    engine = ArrowEngine(table)
    roles = assign_roles(engine.columns(), parameters, engine.vector_sizes)
    if not table.rows:
        return Workload(Classes(roles, (), (), 0), Amounts(), 0, 0, [0.0])
    largest = max(table.pieces, key=lambda piece: piece.rows)
    refuse_above_limit(PIECES_PER_THREAD * largest.rows * 8 * len(table.schema))
    column_bytes = [column.nbytes / largest.rows for column in largest.read(table.positions).values()]
    counts, unlabelled_count, _ = count_labels(engine, roles.label)
    classes = Classes(roles, tuple(counts), tuple(counts.values()), unlabelled_count)
    amounts = _compute_additions(classes, parameters) if adds_rows and counts else Amounts()
    return Workload(classes, amounts, table.rows, largest.rows, column_bytes)


def choose_thread_count(workload: Workload, parameters: Mapping[str, Any], trains: bool) -> int:
    """Return the most threads, up to `cores()`, with which the run fits in memory.

    `trains` is for an evaluation, which also holds the table and a model's inputs.
    Raises `SparkRequiredError` if the run does not fit with one thread.
    """
    if _count_materialized_rows(workload, trains) * max(workload.column_bytes) > MAX_TEXT_BYTES:
        raise SparkRequiredError("one column of the oversampled classes holds over 1 GB")
    limit = USABLE_SHARE * machine_bytes()
    for thread_count in range(cores(), 1, -1):
        if estimate_peak_bytes(workload, parameters, trains, thread_count) <= limit:
            return thread_count
    refuse_above_limit(estimate_peak_bytes(workload, parameters, trains, 1))
    return 1


def estimate_peak_bytes(workload: Workload, parameters: Mapping[str, Any], trains: bool, thread_count: int) -> float:
    roles, counts, row_count = workload.classes.roles, workload.classes.counts, workload.row_count
    row_bytes, materialized_rows = sum(workload.column_bytes), _count_materialized_rows(workload, trains)
    result_rows = sum(counts) + sum(workload.amounts.added.values())
    buffered_rows = PIECES_PER_THREAD * min(row_count, thread_count * workload.max_piece_rows)

    is_smote = "k_neighbors" in parameters
    indexed_rows = materialized_rows * is_smote
    if is_smote and (parameters["cleaning"] or parameters["variant"] != "regular"):
        indexed_rows += result_rows if parameters["cleaning"] else row_count
    hashed_rows = row_count if parameters["max_ratio"] or not is_smote else materialized_rows
    nominal_width = 1 if "association" in parameters else 1 + MAX_BUCKETS
    point_bytes = 8 * (len(roles.continuous) + len(roles.nominal) * nominal_width)

    total = buffered_rows * max(row_bytes, 8 * len(roles.columns)) + 3 * materialized_rows * row_bytes
    total += 8 * row_count + BYTES_PER_KEY * (hashed_rows + indexed_rows)
    total += COPIES_OF_A_POINT * point_bytes * indexed_rows + 16 * parameters.get("k_neighbors", 0) * materialized_rows
    if trains:
        input_count = 2 * len(roles.continuous) + MOST_INPUTS_PER_LEVEL_COLUMN * len(roles.nominal)
        training_rows = max(result_rows, max(counts, default=0) * len(counts))
        total += 3 * row_count * row_bytes + 3 * 4 * input_count * training_rows
    return float(total)


def _count_materialized_rows(workload: Workload, trains: bool) -> int:
    """Count the original rows of the oversampled classes. An evaluation may oversample all but the largest."""
    counts = workload.classes.counts
    oversampled_rows = sum(counts[class_index] for class_index in workload.amounts.added)
    return max(oversampled_rows, sum(sorted(counts)[:-1])) if trains else oversampled_rows


def _compute_additions(classes: Classes, parameters: Mapping[str, Any]) -> Amounts:
    """Return no additions if the targets are invalid. The fit reports that, after it has validated the labels."""
    k, min_rows = (parameters["k_neighbors"], 2) if "k_neighbors" in parameters else (STRAY_ROWS, 1)
    try:
        return decide_additions(classes, parameters, k, min_rows)
    except ResampleError:
        return Amounts()
