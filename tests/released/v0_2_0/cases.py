"""The inputs and sampler configurations from which release 0.2.0 produced the fixtures in this directory."""

import json

import pandas as pd
import pyarrow as pa

from tests.released.rows import digest, table_rows

# The columns of `table_rows` without the array, so that both engines give the same rows.
ARROW_SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "amount": pa.float64(),
        "ratio": pa.float32(),
        "visits": pa.int32(),
        "fee": pa.decimal128(9, 2),
        "city": pa.string(),
        "member": pa.bool_(),
        "opened": pa.date32(),
        "y": pa.string(),
    }
)
COMMON_PARAMETERS = {"label_col": "y", "id_cols": ["id"]}
WITHOUT_NOMINAL = {"passthrough_cols": ["city", "member"]}
CROSSOVER = {"generator": "crossover", "k_neighbors": 15, "sampling_strategy": "300%"}
# Case name: (the sampler's constructor, its parameters besides `COMMON_PARAMETERS`).
ROW_CASES = {
    "smote-enc": ("SMOTEENC", {}),
    "smote-enc lineage": ("SMOTEENC", {"lineage": True}),
    "smote-nc": ("SMOTENC", {}),
    "smote": ("SMOTE", WITHOUT_NOMINAL),
    "random-over": ("RandomOverSampler", {}),
    "random-under": ("RandomUnderSampler", {}),
    "crossover": ("SMOTEENC", CROSSOVER),
    "nominal crossover": ("SMOTEENC", {"nominal_rule": "crossover"}),
    "published": ("SMOTEENC.published", {}),
    "max_ratio": ("SMOTEENC", {"sampling_strategy": "100%", "max_ratio": 1.5}),
    "weight_col added": ("SMOTEENC", {"weight_col": "weight"}),
    "weight_col scaled": ("RandomUnderSampler", {"weight_col": "visits"}),
    "only_new": ("SMOTEENC", {"only_new": True}),
    "constraints": ("SMOTEENC", {"constraints": ["round(ratio * 1024) = ratio * 1024 or visits < 6"]}),
}


def make_arrow_table():
    rows = [dict(zip(ARROW_SCHEMA.names, (*row[:-2], row[-1]), strict=True)) for row in table_rows()]
    return pa.Table.from_pylist(rows, ARROW_SCHEMA)


def make_features_and_target():
    frame = make_arrow_table().to_pandas().dropna(subset="y")
    return frame.drop(columns=["id", "y"]), frame["y"]


def compute_digest(result):
    """Return the digest of a Spark, pandas or Arrow table, or of a pair of features and target."""
    if isinstance(result, tuple):
        result = pd.concat(result, axis=1)
    if isinstance(result, pd.DataFrame):
        result = pa.Table.from_pandas(result, preserve_index=False)
    return digest([row.values() for row in result.to_pylist()] if isinstance(result, pa.Table) else result.collect())


def get_fitted_attributes(sampler):
    """Return the public fitted attributes as JSON values. Notes are omitted, because their wording may change."""
    summary = sampler.summary_
    attributes = {
        name: getattr(sampler, name)
        for name in ("class_counts_", "sampling_strategy_", "median_std_", "scales_", "encodings_")
    }
    attributes |= {name: getattr(summary, name) for name in ("method", "roles", "plan", "engine", "unlabelled")}
    attributes["classes"] = [[item.label, item.before, item.added, item.removed, item.k] for item in summary.classes]
    attributes["n_features_in_"] = getattr(sampler, "n_features_in_", None)
    attributes["feature_names_in_"] = list(getattr(sampler, "feature_names_in_", []))
    return normalize_json(attributes)


def normalize_json(value):
    return json.loads(json.dumps(value))
