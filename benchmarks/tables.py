"""Seeded benchmark tables, each with a unique `id` and a 0/1 `label` of which 5% are 1.

ledger   10 continuous columns driven by 4 factors, on very different scales, and 8 nominal. Trees prune well.
dense    24 independent continuous columns and 4 nominal. Trees prune almost nothing.
nominal  10 nominal columns. Most rows have duplicates.
numeric  The continuous columns of ledger alone.
claims   As tables come: money, counts, nulls, codes, text, a flag and a date.
classes  ledger, with 2,000 rows of label 0 and the others in classes of 20.
awkward  40% are 1. Half of all rows are one point, the rest are heavily skewed, and each carries a kilobyte of binary.
"""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

MINORITY = 0.05
FILE_ROWS = 250_000
LEVELS = {
    "ledger": (2, 3, 5, 8, 12, 30, 200, 2000),
    "dense": (3, 5, 12, 40),
    "nominal": (2, 2, 3, 3, 3, 4, 4, 5, 6, 8),
    "numeric": (),
}
MAJORITY_ROWS, CLASS_ROWS = 2000, 20
LEDGER_SCALES = np.array([120, 900, 15, 40, 3, 1, 25, 8, 60, 0.1])


def table(folder, shape, rows):
    """The path of a table, which is written on first use."""
    path = Path(folder) / f"{shape}-{rows}"
    if not (path / "_SUCCESS").exists():
        path.mkdir(parents=True, exist_ok=True)
        for frame in parts(shape, rows):
            frame.to_parquet(path / f"{frame['id'][0]:012}.parquet", index=False, store_schema=False)
        (path / "_SUCCESS").touch()
    return path


def parts(shape, rows):
    make = {"awkward": _awkward_rows, "claims": _claims_rows, "classes": _classes_rows}.get(
        shape, partial(_rows, shape)
    )
    return map(make, np.array_split(np.arange(rows), -(-rows // FILE_ROWS)))


def _rows(shape, ids):
    rng = np.random.default_rng(ids[0])
    rare = rng.binomial(1, MINORITY, len(ids)).astype("int32")
    frame = pd.DataFrame(_numbers(shape, rng, rare[:, None])).add_prefix("x")
    if shape in ("ledger", "numeric"):
        frame[["x2", "x6"]] = frame[["x2", "x6"]].round().astype("int32")
    for column, count in enumerate(LEVELS[shape]):
        # Zipf frequencies, which a fixed random factor for each level tilts in the minority.
        zipf = np.arange(1.0, count + 1) ** -1.3
        tilted = zipf * np.exp(0.6 * np.random.default_rng(column).standard_normal(count))
        quantiles = rng.random(len(ids))
        usual, in_minority = (np.searchsorted(w.cumsum() / w.sum(), quantiles) for w in (zipf, tilted))
        names = [f"c{column}_{level}" for level in range(count)]
        frame[f"c{column}"] = pd.Categorical.from_codes(np.choose(rare, [usual, in_minority]), names)
    frame.insert(0, "id", ids)
    return frame.assign(label=rare)


def _numbers(shape, rng, rare):
    if shape == "nominal":
        return np.empty((len(rare), 0))
    if shape == "dense":
        return rng.standard_normal((len(rare), 24)) + 0.3 * rare
    loadings = np.random.default_rng(1234).standard_normal((4, 10))
    factors = rng.standard_normal((len(rare), 4)) + rare / 2
    values = (factors @ loadings + rng.standard_normal((len(rare), 10))) / 2
    values[:, :3] = np.exp(0.6 * values[:, :3])  # amounts are skewed
    return values * LEDGER_SCALES


def _classes_rows(ids):
    return _rows("ledger", ids).assign(label=np.maximum(0, (ids - MAJORITY_ROWS) // CLASS_ROWS + 1))


def _claims_rows(ids):
    rng, size = np.random.default_rng(ids[0]), len(ids)
    rare = rng.binomial(1, MINORITY, size)
    age = rng.normal(45 - 6 * rare, 13).clip(18, 90).astype("int32")
    premium = np.exp(rng.normal(6.8 - age / 90, 0.3))
    return pd.DataFrame(
        {
            "id": ids,
            "filed": (np.datetime64("2022-01-01") + rng.integers(1000, size=size)).astype(object),
            "amount": (premium * np.exp(rng.normal(1 + rare, 1))).round(2) * (rng.random(size) > 0.1),
            "premium": premium.round(2),
            "age": age,
            "tenure": rng.integers(age - 17),
            "score": np.where(rng.random(size) < 0.15, np.nan, rng.normal(680 - 40 * rare, 60).round()),
            "visits": rng.poisson(1 + rare),
            "branch_id": rng.zipf(1.4, size) % 400,
            "product": rng.choice(["car", "home", "travel", "pet", "boat"], size, p=[0.5, 0.3, 0.1, 0.07, 0.03]),
            "channel": np.where(rng.random(size) < 0.3 + 0.2 * rare, "web", rng.choice(["agent", "phone", None], size)),
            "witness": rng.random(size) < 0.4 - 0.2 * rare,
            "label": rare,
        }
    )


def _awkward_rows(ids):
    rng = np.random.default_rng(ids[0])
    differs = rng.integers(2, size=(len(ids), 1))
    frame = pd.DataFrame(np.exp(4 * differs * rng.standard_normal((len(ids), 3)))).add_prefix("x")
    documents = [np.random.default_rng(seed).bytes(1024) for seed in range(16)]
    return frame.assign(
        id=ids,
        kind=pd.Categorical.from_codes(differs[:, 0] * rng.zipf(2, len(ids)) % 50, [f"kind_{n}" for n in range(50)]),
        document=pd.Categorical.from_codes(rng.integers(len(documents), size=len(ids)), documents),
        label=rng.binomial(1, 0.4, len(ids)),
    )
