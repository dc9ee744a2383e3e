"""Awkward point sets, and their neighbours found the slow and obvious way."""

import numpy as np


def with_outliers(rng, size):
    points = rng.normal(size=size)
    points[rng.integers(len(points), size=5), rng.integers(size[1], size=5)] = [1e12, -1e30, 1e100, 1e-200, 1e149]
    return points


def far_clusters(rng, size):
    return rng.normal(size=size) * 1e-3 + rng.integers(3, size=(size[0], 1)) * 1e9


SHAPES = {
    "normal": lambda rng, size: rng.normal(size=size),
    "ties": lambda rng, size: rng.integers(4, size=size).astype(float),
    "duplicates": lambda rng, size: rng.normal(size=(size[0] // 7 + 1, size[1]))[
        rng.zipf(1.3, size[0]) % (size[0] // 7 + 1)
    ],
    "all equal": lambda rng, size: np.full(size, 3.3),
    "huge offset": lambda rng, size: 1.7e15 + rng.integers(-29, 29, size=size),
    "far clusters": far_clusters,
    "outliers": with_outliers,
    "tiny": lambda rng, size: rng.normal(size=size) * 1e-120,
    "mixed scales": lambda rng, size: rng.lognormal(0, 4, size=size) * 10.0 ** rng.integers(-6, 6, size=size[1]),
    "near ties": lambda rng, size: rng.integers(3, size=size) + rng.normal(size=size) * 1e-9,
}


def distances_from(point, points, nominal=0, m=0.0):
    steps = points - point
    if nominal:
        steps[:, -nominal:] = np.where(steps[:, -nominal:] == 0, 0, m)
    return (steps**2).sum(axis=1)


def nearest(points, rows, k, nominal=0, m=0.0):
    """Neighbours and their squared distances. Ties go to the rows that follow the base, wrapping round."""
    found, distances = [], []
    for row in rows:
        distance = distances_from(points[row], points, nominal, m)
        order = np.lexsort(((np.arange(len(points)) - row) % len(points), distance))[1 : k + 1]
        found.append(order)
        distances.append(distance[order])
    return np.array(found), np.array(distances)
