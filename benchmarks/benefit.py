"""Does resampling give a better classifier? Every method and learner on the same folds of nine public tables."""

import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import pandas as pd
from imblearn.over_sampling import SMOTENC
from sklearn.utils.class_weight import compute_sample_weight
from threadpoolctl import threadpool_limits

from benchmarks.benefit_learners import LEARNERS, scores
from benchmarks.benefit_tables import DEVELOPMENT, splits
from benchmarks.paper_output import markdown
from benchmarks.paper_tables import LABEL
from smote_enc_spark import SMOTEENC
from smote_enc_spark.samplers import PRESETS

BASELINE, RECOMMENDED = "no resampling", "smote-enc-crossover"
MEASURES = {"average_precision": "Average precision", "f1": "F1", "brier": "Brier"}


def ours(train, seed, **parameters):
    rows = SMOTEENC(label_col=LABEL, random_state=seed, **parameters).fit_resample(train)
    return rows.sort_values(list(train.columns), ignore_index=True), None  # A forest's draws depend on the order.


def imbalanced_learn(train, seed, gain=None):
    features = train.drop(columns=LABEL)
    strategy = {True: (1 + gain) * int(train[LABEL].sum())} if gain else "auto"
    sampler = SMOTENC(list(features.select_dtypes(object)), sampling_strategy=strategy, random_state=seed)
    rows, labels = sampler.fit_resample(features, train[LABEL])
    return rows.assign(**{LABEL: labels}), None


def mgs_grf(train, seed):
    """With as many neighbours as continuous columns, which is its default."""
    from mgs_grf import MGSGRFOverSampler  # It has no release for Python 3.13.

    numbers, levels = list(train.select_dtypes("number")), list(train.select_dtypes(object))
    columns = numbers + levels
    sampler = MGSGRFOverSampler(len(numbers), list(range(len(numbers), len(columns))), random_state=seed)
    values, labels = sampler.fit_resample(train[columns].to_numpy(), train[LABEL].to_numpy(int))
    rows = pd.DataFrame(values, columns=columns).astype(dict.fromkeys(numbers, float))
    return rows.assign(**{LABEL: labels == 1}), None


METHODS = {
    BASELINE: lambda train, seed: (train, None),
    "class weights": lambda train, seed: (train, compute_sample_weight("balanced", train[LABEL])),
    "imbalanced-learn's SMOTENC": imbalanced_learn,
    "imbalanced-learn's SMOTENC, 300%": partial(imbalanced_learn, gain=3),
    "mgs-grf": mgs_grf,
    "smote-enc-published": partial(ours, **PRESETS["smote-enc-published"]),
    "smote-enc": ours,
    RECOMMENDED: partial(ours, **PRESETS[RECOMMENDED]),
    "crossover, 100%": partial(ours, **{**PRESETS[RECOMMENDED], "sampling_strategy": "100%"}),
}


def trial(data: Path, kept: Path, table: str, seed: int) -> pd.DataFrame:
    """A row for each fold, method and learner. It is kept in a file, so that a stopped run can go on."""
    path = kept / f"{table}.{seed}.csv"
    if not path.exists():
        with threadpool_limits(1):
            rows = [
                {"table": table, "seed": seed, "fold": fold, "method": method, **found}
                for fold, (train, test) in enumerate(splits(data, table, seed))
                for method, resample in METHODS.items()
                for found in scores(train, *resample(train, seed), test, seed)
            ]
        pd.DataFrame(rows).to_csv(path, index=False)
        print(f"  {table}, seed {seed}", file=sys.stderr, flush=True)
    return pd.read_csv(path)


def run(data: Path, kept: Path, tables: list[str], seeds: int) -> pd.DataFrame:
    kept.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        trials = [pool.submit(trial, data, kept, table, seed) for seed in range(seeds) for table in tables]
        results = pd.concat(one.result() for one in trials)
    results.to_csv(kept.with_suffix(".csv"), index=False)
    shutil.rmtree(kept)  # so that the next run measures the code as it is then
    return results


def report(results: pd.DataFrame) -> str:
    """Errors are over the tables, and within a table over the seeds."""
    by_seed = results.groupby(["method", "learner", "table", "seed"])[list(MEASURES)].mean()
    changes = by_seed - by_seed.loc[BASELINE]
    changes = changes.reorder_levels(by_seed.index.names).sort_index()
    by_table = changes.groupby(["method", "learner", "table"]).mean()
    others = [method for method in METHODS if method != BASELINE]
    parts = [
        markdown(
            [f"{title}, change from {BASELINE}", *LEARNERS],
            [
                [method, *(_cell(by_table.loc[method, name][measure], measure) for name in LEARNERS)]
                for method in others
            ],
        )
        for measure, title in MEASURES.items()
    ]
    precision, gains = by_seed["average_precision"], changes["average_precision"]
    rows = [
        [f"{table}{'' if table in DEVELOPMENT else ' (held out)'}"]
        + [
            f"{precision[BASELINE, name, table].mean():.1f}, {_cell(gains[RECOMMENDED, name, table])}"
            for name in LEARNERS
        ]
        for table in sorted(set(results["table"]))
    ]
    for part, is_in in (("development", True), ("held-out", False)):
        its = by_table[by_table.index.get_level_values("table").isin(DEVELOPMENT) == is_in]["average_precision"]
        rows += (
            [[f"mean of the {part} tables", *(_cell(its[RECOMMENDED, name]) for name in LEARNERS)]] if len(its) else []
        )
    parts.append(markdown([f"Average precision with {BASELINE}, and its change by {RECOMMENDED}", *LEARNERS], rows))
    leads = by_table["average_precision"]
    rivals = [method for method in METHODS if method != RECOMMENDED]
    rows = [[rival, *(_cell(leads[RECOMMENDED, name] - leads[rival, name]) for name in LEARNERS)] for rival in rivals]
    return "\n\n".join([*parts, markdown([f"Average precision, lead of {RECOMMENDED} over", *LEARNERS], rows)])


def _cell(values: pd.Series, measure: str = "") -> str:
    decimals = 2 if measure == "brier" else 1
    return f"{values.mean():+.{decimals}f} ± {values.sem():.{decimals}f}"
