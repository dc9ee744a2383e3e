"""Where a Spark table is evaluated: in this process if it fits, and else on Spark."""

from contextlib import ExitStack
from dataclasses import replace

from pyspark.sql import DataFrame

from smote_enc_spark.engines.spark.input import pin_input, trust_caches
from smote_enc_spark.evaluation.design import Design, learn_design
from smote_enc_spark.evaluation.folds import Dataset
from smote_enc_spark.evaluation.spark_folds import SparkDataset
from smote_enc_spark.method.roles import Roles
from smote_enc_spark.parameters import EvaluationOptions
from smote_enc_spark.samplers import Sampler
from smote_enc_spark.sql import columns_read

# A balanced training fold of this many one-hot encoded cells takes 200 MB as float32.
MAX_LOCAL_CELLS = 50_000_000
MAX_LOCAL_ROWS = 2_000_000


def held(df: DataFrame, resources: ExitStack) -> DataFrame:
    resources.enter_context(trust_caches())
    return pin_input(df).frame


def choose(
    df: DataFrame, roles: Roles, kept: list[str], sampler: Sampler, options: EvaluationOptions
) -> tuple[Dataset, Sampler, Design, bool]:
    """The dataset, the sampler fitted to it, its design, and whether scikit-learn trains."""
    constraints = sampler.get_params().get("constraints", ())
    copied = columns_read(constraints, [name for name, role in roles.by_name.items() if role == "passthrough"])
    sampler = replace(sampler, passthrough_cols=copied)
    on_spark = SparkDataset(df, kept + copied, options.group_col, options.time_col)
    is_forced = options.engine in ("sklearn", "arrow")
    may_be_collected = options.engine != "spark" and not (constraints or roles.positions("vector"))
    if may_be_collected and (rows := on_spark.rows.count()) and (is_forced or _fits(rows, len(kept))):
        # Arrow does not carry the marks by which pyspark.ml calls a number nominal.
        marked = [feature.name for feature in roles.nominal if roles.columns[feature.column].marked_nominal]
        here, local = (
            on_spark.collected(),
            replace(sampler, categorical_features=[*sampler.categorical_features, *marked]),
        )
        design = learn_design(here.rows, local)
        if is_forced or _fits(_largest_fold(local), len(design.owners)):
            return here, local, design, True
    design = learn_design(on_spark.rows, sampler)
    fits = options.engine == "auto" and _fits(_largest_fold(sampler), len(design.owners))
    return on_spark, sampler, design, is_forced or fits


def _largest_fold(fitted: Sampler) -> int:
    classes = fitted.summary_.classes
    return max(sum(item.after for item in classes), max(item.before for item in classes) * len(classes))


def _fits(rows: int, width: int) -> bool:
    return rows <= min(MAX_LOCAL_ROWS, MAX_LOCAL_CELLS // width)
