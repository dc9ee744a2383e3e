"""Array types and the ragged-array idioms that the kernels share."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def ramps(lengths: Array) -> Array:
    """0, 1, …, n − 1 for each n of `lengths`, end to end."""
    ends = np.cumsum(lengths)
    steps: Array = np.arange(ends[-1] if len(ends) else 0) - np.repeat(ends - lengths, lengths)
    return steps


def run_starts(*columns: Array) -> Array:
    """True where a row differs from the one before it in any column."""
    starts = np.zeros(len(columns[0]), dtype=bool)
    starts[:1] = True
    for column in columns:
        starts[1:] |= column[1:] != column[:-1]
    return starts


def rows_by_value(values: Array) -> Iterator[tuple[int, Array]]:
    """Each distinct value, with the ascending positions that hold it."""
    order = np.argsort(values, kind="stable")
    starts = np.flatnonzero(run_starts(values[order]))
    yield from zip(values[order[starts]].tolist(), np.split(order, starts[1:]), strict=False)


def rare_positions(flags: Array) -> tuple[Array, Array]:
    """`nonzero` for a matrix of flags that are seldom true. It passes over them eight at a time."""
    flat = flags.ravel()
    whole = len(flat) - len(flat) % 8
    words = flat[:whole].view(np.uint64)
    (marked,) = (words != 0).nonzero()
    (places,) = np.concatenate([words[marked].view(bool), flat[whole:]]).nonzero()
    positions = (np.concatenate([marked, [len(words)]])[places >> 3] << 3) | (places & 7)
    rows = positions // flags.shape[1]
    return rows, positions - rows * flags.shape[1]


def slices(length: int, step: int) -> Iterator[slice]:
    return (slice(start, min(start + step, length)) for start in range(0, length, step))


def scramble(values: Array) -> Array:
    """The SplitMix64 finaliser: a one-to-one mixing of unsigned 64-bit integers."""
    mixed: Array = values ^ (values >> np.uint64(30))
    mixed *= np.uint64(0xBF58476D1CE4E5B9)
    mixed ^= mixed >> np.uint64(27)
    mixed *= np.uint64(0x94D049BB133111EB)
    mixed ^= mixed >> np.uint64(31)
    return mixed
