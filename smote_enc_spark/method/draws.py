"""Random draws that depend on a row's key alone, so that no partitioning or retry can change them."""

import numpy as np

from smote_enc_spark.neighbors.arrays import Array, scramble

# Fewer bits than a float64 holds, so that gap × difference cannot round up to the whole difference.
UNIFORM_BITS = 48
# What each of a new row's draws is for.
PARTNER_DRAW, GAP_DRAW, FIRST_FEATURE_DRAW = range(3)


def derive(keys: Array, counter: Array | int) -> Array:
    """A new key from each key and a counter."""
    steps = np.atleast_1d(counter).astype(np.uint64) + np.uint64(1)
    return scramble(keys.view(np.uint64) + steps * np.uint64(0x9E3779B97F4A7C15)).view(np.int64)


def uniform(keys: Array, draw: int) -> Array:
    """Each key's `draw`-th number in [0, 1)."""
    return (derive(keys, draw).view(np.uint64) >> np.uint64(64 - UNIFORM_BITS)) * 2.0**-UNIFORM_BITS


def allot(amount: int, weights: Array, weight_before: Array, total_weight: int) -> Array:
    """Share `amount` among rows in proportion to their integer weights: exact in sum, and within 1 for each row.

    The weights' prefix sums are scaled to `amount`, and each row gets the whole numbers between its two.
    """
    fits = amount * total_weight < 2**63
    before = weight_before.astype(np.int64 if fits else object)
    shares: Array = (before + weights) * amount // total_weight - before * amount // total_weight
    return shares.astype(np.int64)


def allot_in_order(amount: int, weights: Array) -> Array:
    """`allot` for a whole class, in the order of its keys."""
    return allot(amount, weights, np.cumsum(weights) - weights, int(weights.sum()))


def key_limit(share: float) -> int:
    """Keys are uniform, so those up to this one are a random sample, and the same one on every read."""
    return min(int(share * 2**64), 2**64 - 1) - 2**63
