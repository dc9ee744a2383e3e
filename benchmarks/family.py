"""Every sampler and option on one table: through the command, on pandas, and on Spark in a warm session."""

import shlex
import statistics
import sys
import time
from functools import partial

import pandas as pd

from benchmarks.processes import measure
from benchmarks.session import local_session, resample_and_write
from smote_enc_spark.samplers import METHODS, PRESETS, command_flags

NUMBERS = ["amount", "premium", "age", "tenure", "score", "visits"]
CASES = {
    "defaults": ("smote-enc", {}),
    **{name: ("smote-enc", parameters) for name, parameters in PRESETS.items()},
    "smote-nc": ("smote-nc", {}),
    "smote": ("smote", {"feature_cols": NUMBERS}),
    "random-over": ("random-over", {}),
    "random-under": ("random-under", {}),
    **{
        f"{name}={value}": ("smote-enc", {name: value})
        for name, values in {
            "association": ["woe", "residual"],
            "gap": ["feature"],
            "nominal_rule": ["parent", "crossover"],
            "k_neighbors": [50],
            "min_recall": [0.9],
            "max_ratio": [1],
            "weight_col": ["weight"],
            "only_new": [True],
            "lineage": [True],
            "search": ["partitioned"],
            "constraints": [["amount >= 0"]],
            "variant": ["borderline", "adasyn", "svm", "deterministic"],
            "cleaning": ["enn", "tomek"],
        }.items()
        for value in values
    },
}
CASES["max_ratio=1"][1]["sampling_strategy"] = "300%"  # Otherwise nothing is cut.
SPARK_ONLY = {"search", "constraints"}


def seconds(work, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return round(statistics.median(times), 2)


def compare(source, output, repeats):
    samplers = {name: METHODS[kind](label_col="label", id_cols=["id"], **its) for name, (kind, its) in CASES.items()}
    figures, frame = {name: {} for name in CASES}, pd.read_parquet(source)
    command = [sys.executable, "-m", "smote_enc_spark.cli", "resample", "--overwrite"]
    command += ["--input", source, "--output", output / "command"]
    for name, sampler in samplers.items():
        runs = [measure([*command, *shlex.split(command_flags(sampler))]) for _ in range(repeats)]
        figures[name]["command"] = round(statistics.median(run.seconds for run in runs), 2)
        figures[name]["MB"] = max(run.worker_mb for run in runs)
        if SPARK_ONLY.isdisjoint(CASES[name][1]):
            figures[name]["pandas"] = seconds(partial(sampler.fit_resample, frame), repeats)
    with local_session() as spark:
        on_spark = partial(resample_and_write, df=spark.read.parquet(str(source)), output=output / "spark")
        seconds(partial(on_spark, samplers["defaults"]), 3)
        for name, sampler in samplers.items():
            figures[name]["Spark"] = seconds(partial(on_spark, sampler), repeats)
    return figures


def many_classes(sources, output, repeats):
    """`borderline` on tables of many small classes, with the estimate of its search."""
    figures = {name: {} for name in sources}
    sampler = METHODS["smote-enc"](label_col="label", id_cols=["id"], variant="borderline", sampling_strategy="100%")
    for name, source in sources.items():
        figures[name]["pandas"] = seconds(partial(sampler.fit_resample, pd.read_parquet(source)), repeats)
        figures[name]["estimate"] = round(sampler.summary_.cost.core_seconds, 2)
    with local_session() as spark:
        for name in [*list(sources)[:1], *sources]:  # The first run warms the session.
            df = spark.read.parquet(str(sources[name]))
            figures[name]["Spark"] = seconds(partial(resample_and_write, sampler, df, output / "spark"), repeats)
    return figures
