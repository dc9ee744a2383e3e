"""Sends addresses to tasks in turn. Left to Spark's hash, a few addresses would leave some tasks idle."""

from functools import cache

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from smote_enc_spark.neighbors.arrays import Array

SPARK_SEED = 42
TRIALS_PER_TASK = 32


def routed(pieces: DataFrame, tasks: int) -> DataFrame:
    numbers = routing_numbers(tasks)
    route = F.expr(f"array({', '.join(map(str, numbers))})[int(pmod(address, {len(numbers)}))]")
    return pieces.repartition(tasks, route)


@cache
def routing_numbers(tasks: int) -> tuple[int, ...]:
    """For each task an int that Spark hashes to it. Under another hash the tasks would only be less even."""
    trials = np.arange(TRIALS_PER_TASK * tasks, dtype=np.uint32)
    return tuple(np.unique(_murmur3(trials) % tasks, return_index=True)[1].tolist())


def _murmur3(numbers: Array) -> Array:
    """Spark's `hash` of an int."""
    mixed = _rotated(numbers * np.uint32(0xCC9E2D51), 15) * np.uint32(0x1B873593)
    state = _rotated(mixed ^ np.uint32(SPARK_SEED), 13) * np.uint32(5) + np.uint32(0xE6546B64)
    state ^= np.uint32(numbers.itemsize)
    for shift, factor in (16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1):
        state = (state ^ (state >> np.uint32(shift))) * np.uint32(factor)
    return state.view(np.int32)


def _rotated(words: Array, bits: int) -> Array:
    rotated: Array = (words << np.uint32(bits)) | (words >> np.uint32(32 - bits))
    return rotated
