"""Row keys from content hashes, equal to those of the Spark engine, for rows that are all in one process."""

import numpy as np

from smote_enc_spark.method.xxhash import SPARK_SEED, hash_int, hash_long
from smote_enc_spark.neighbors.arrays import Array, ramps, run_starts


def row_keys(contents: Array, seed: int, tie_breakers: Array | None = None) -> Array:
    """Spark's xxhash64 of the seed, each content hash and its number, from 1, among equal ones."""
    occurrences = np.ones(1, dtype=np.int64)
    if not (starts := run_starts(np.sort(contents))).all():
        order = np.lexsort([contents] if tie_breakers is None else [tie_breakers, contents])
        occurrences = np.empty(len(contents), dtype=np.int64)
        occurrences[order] = ramps(np.diff(np.flatnonzero(starts), append=len(contents))) + 1
    seeded = hash_long(np.array([seed], dtype=np.int64), SPARK_SEED)
    return hash_int(occurrences, hash_long(contents, seeded)).view(np.int64)
