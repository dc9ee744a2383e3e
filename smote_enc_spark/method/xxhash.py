"""XXH64 on arrays, with a seed for each value, as Spark's `xxhash64` chains it through a row.

Seeds and hashes are uint64. Each function returns a new array.
"""

import numpy as np

from smote_enc_spark.neighbors.arrays import Array

SPARK_SEED = np.array([42], dtype=np.uint64)
P1, P2, P3, P4, P5 = np.array(
    [0x9E3779B185EBCA87, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9, 0x85EBCA77C2B2AE63, 0x27D4EB2F165667C5], np.uint64
)
STRIPE_BYTES = 32


def hash_long(values: Array, seeds: Array) -> Array:
    return _avalanche(_take_long(seeds + (P5 + np.uint64(8)), values.view(np.uint64)))


def hash_int(values: Array, seeds: Array) -> Array:
    return _avalanche(_take_int(seeds + (P5 + np.uint64(4)), values.astype(np.uint32).astype(np.uint64)))


def hash_bytes(data: Array, starts: Array, lengths: Array, seeds: Array) -> Array:
    """Of the runs of the uint8 `data` that begin at `starts`."""
    data = np.concatenate([data, np.zeros(8, np.uint8)])
    longs, ints = (np.ndarray(len(data) - 7, kind, data.data, strides=1) for kind in ("<u8", "<u4"))
    at, ends = starts.astype(np.int64), starts.astype(np.int64) + lengths
    seeds = np.broadcast_to(seeds, len(at))
    state: Array = seeds + P5
    if len(long := np.flatnonzero(lengths >= STRIPE_BYTES)):
        state[long] = _stripes(longs, at[long], lengths[long] // STRIPE_BYTES, seeds[long])
        at += lengths // STRIPE_BYTES * STRIPE_BYTES
    state += lengths.astype(np.uint64)
    for words, take in (longs, _take_long), (ints, _take_int), (data, _take_byte):
        rows = np.flatnonzero(ends - at >= words.itemsize)
        while len(rows):
            state[rows] = take(state[rows], words[at[rows]].astype(np.uint64))
            at[rows] += words.itemsize
            rows = rows[ends[rows] - at[rows] >= words.itemsize]
    return _avalanche(state)


def _stripes(longs: Array, starts: Array, counts: Array, seeds: Array) -> Array:
    lanes = np.stack([seeds + P1 + P2, seeds + P2, seeds, seeds - P1])
    rows, offsets = np.arange(len(starts)), 8 * np.arange(4)[:, None]
    for stripe in range(counts.max()):
        rows = rows[counts[rows] > stripe]
        words = longs[starts[rows] + stripe * STRIPE_BYTES + offsets]
        lanes[:, rows] = _rotate(lanes[:, rows] + words * P2, 31) * P1
    state: Array = np.sum(
        [_rotate(lane.copy(), bits) for lane, bits in zip(lanes, (1, 7, 12, 18), strict=True)], axis=0
    )
    for lane in lanes:
        state = (state ^ _rotate(lane * P2, 31) * P1) * P1 + P4
    return state


def _take_long(state: Array, words: Array) -> Array:
    mixed = _rotate(words * P2, 31)
    mixed *= P1
    mixed ^= state
    return _scaled(_rotate(mixed, 27), P1, P4)


def _take_int(state: Array, words: Array) -> Array:
    return _scaled(_rotate(state ^ words * P1, 23), P2, P3)


def _take_byte(state: Array, words: Array) -> Array:
    mixed: Array = _rotate(state ^ words * P5, 11) * P1
    return mixed


# These three work in place, to spare an array at each step.
def _scaled(state: Array, factor: np.uint64, addend: np.uint64) -> Array:
    state *= factor
    state += addend
    return state


def _rotate(values: Array, bits: int) -> Array:
    high = values >> np.uint64(64 - bits)
    values <<= np.uint64(bits)
    values |= high
    return values


def _avalanche(state: Array) -> Array:
    for shift, prime in (33, P2), (29, P3):
        state ^= state >> np.uint64(shift)
        state *= prime
    state ^= state >> np.uint64(32)
    return state
