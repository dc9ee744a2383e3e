"""`evaluate`: checks its input, cuts the folds, and gathers the trials into a result."""

import inspect
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from smote_enc_spark.engines import open_engine
from smote_enc_spark.engines.arrow.pieces import Pieces
from smote_enc_spark.errors import InvalidInputError, InvalidParameterError, ResampleWarning, suggest
from smote_enc_spark.evaluation import arrow_folds
from smote_enc_spark.evaluation.design import Design, learn_design
from smote_enc_spark.evaluation.folds import TIMES_SAMPLED, Dataset, Parts, Split, rotations
from smote_enc_spark.evaluation.local_models import LocalTrainer
from smote_enc_spark.evaluation.methods import choose_methods
from smote_enc_spark.evaluation.models import ModelSettings, Trainer
from smote_enc_spark.evaluation.result import Evaluation
from smote_enc_spark.evaluation.scores import Floats, Predictions
from smote_enc_spark.evaluation.trials import Trial, Trials
from smote_enc_spark.evaluation.verdict import chance_limit
from smote_enc_spark.frames import take_input
from smote_enc_spark.method.amounts import find_class
from smote_enc_spark.method.classes import refuse_synthetic_rows
from smote_enc_spark.method.draws import key_limit
from smote_enc_spark.method.engine import Rows
from smote_enc_spark.method.roles import assign_roles
from smote_enc_spark.options import parameter_help
from smote_enc_spark.parameters import EvaluationOptions
from smote_enc_spark.reports.page import Origin
from smote_enc_spark.samplers import SMOTEENC, Sampler, command_flags


def evaluate(df: Any, sampler: Sampler | None = None, *, y: Any = None, **keywords: Any) -> Evaluation:
    """Compares ways of handling imbalance under cross-validation, on any table that `fit_resample` takes.

    Pass a sampler, or its parameters as keywords: `evaluate(df, label_col="y", id_cols=["id"])`. They apply to
    every resampling method that has them. Scores are for `positive_class`, by default the smallest.
    """
    own = {name: value for name, value in keywords.items() if name in EvaluationOptions.parameters()}
    options, parameters = EvaluationOptions(**own), {name: keywords[name] for name in keywords.keys() - own.keys()}
    given, table = SMOTEENC(**parameters) if sampler is None else replace(sampler, **parameters), take_input(df, y)
    given = replace(given, **table.adjust(given.get_params()))
    with _collect_resample_warnings() as messages, ExitStack() as resources:
        evaluation = _evaluate(table.rows, given, options, resources)
    for message in dict.fromkeys(messages):  # Every fold and method repeats them.
        warnings.warn(message, ResampleWarning, stacklevel=2)
    return evaluation


evaluate.__doc__ = f"{inspect.getdoc(evaluate)}\n\n{parameter_help(EvaluationOptions)}"


@contextmanager
def _collect_resample_warnings() -> Iterator[list[str]]:
    """Yield a list that receives the message of each `ResampleWarning`. Other warnings are shown as usual."""
    messages: list[str] = []
    show_default = warnings.showwarning

    def show_warning(message: Warning | str, category: type[Warning], *location: Any, **options: Any) -> None:
        if issubclass(category, ResampleWarning):
            messages.append(str(message))
        else:
            show_default(message, category, *location, **options)

    with warnings.catch_warnings():
        warnings.simplefilter("always", ResampleWarning)
        warnings.showwarning = show_warning
        yield messages


def _evaluate(table: Rows, given: Sampler, options: EvaluationOptions, resources: ExitStack) -> Evaluation:
    engine = open_engine(table)
    given = _without_fold_column([column.name for column in engine.columns()], given, options)
    roles = assign_roles(engine.columns(), given.get_params(), engine.vector_sizes)
    refuse_synthetic_rows(engine, roles, "scores on them would be too good")
    if not roles.features:
        raise InvalidParameterError(
            f"No column is a feature, so a model has nothing to learn from. The roles are {roles.by_name}."
        )
    choose_methods(options.methods, given)  # It refuses an unknown one before any work.
    kept = [
        name for name, role in roles.by_name.items() if role in ("label", "weight", "nominal", "continuous", "vector")
    ]
    template = replace(given, id_cols=(), feature_cols=(), passthrough_cols=(), lineage=False)
    if isinstance(table, Pieces):
        if options.engine == "spark":
            raise InvalidParameterError(
                "engine='spark' needs a Spark table. Pass spark.createDataFrame(table), or drop it."
            )
        dataset: Dataset = arrow_folds.ArrowDataset.of(table, kept, options.group_col, options.time_col)
        design, trains_here = learn_design(dataset.rows, template), True
        ids_repeat: Callable[[Rows, Sequence[str]], bool] = arrow_folds.ids_repeat
    else:
        from smote_enc_spark.evaluation import spark_datasets, spark_folds

        table = spark_datasets.held(table, resources)
        dataset, template, design, trains_here = spark_datasets.choose(table, roles, kept, template, options)
        ids_repeat = spark_folds.ids_repeat

    labels, counts, seed = design.labels, template.class_counts_, template.random_state
    rows, wanted = sum(counts.values()), options.positive_class
    positive = 0 if wanted is None else labels.index(find_class(wanted, labels, "positive_class"))
    if options.time_col:
        periods = dataset.periods(
            design, positive, key_limit(TIMES_SAMPLED / counts[labels[positive]]), options.folds, seed
        )
        parts, splits = resources.enter_context(dataset.in_time(design, periods, rows, seed)), periods.splits
    else:
        parts, splits = (
            resources.enter_context(dataset.stratified(design, options.folds, rows, seed)),
            rotations(options.folds),
        )
    sizes, totals = _sizes(parts, design, splits)
    _check_folds(totals, positive, len(splits), labels[positive])
    settings = ModelSettings(options.model, design, positive, seed, options.n_jobs)
    trainer = LocalTrainer(settings, parts) if trains_here else _spark_trainer(settings)
    trials = list(Trials(parts, totals, choose_methods(options.methods, template), trainer, options.beta).run(splits))

    setup = (
        f"Class {labels[positive]!r} of {template.label_col!r}: {counts[labels[positive]]:,} of {rows:,} rows. "
        f"{_folds_in_words(options, len(splits))}. Model: {options.model} ({'sklearn' if trains_here else 'spark'})."
    )
    if given.id_cols and not (options.group_col or options.time_col) and ids_repeat(table, given.id_cols):
        setup += (
            f" Warning: ids repeat in {', '.join(map(repr, given.id_cols))}, so rows of one id fall in different folds"
            " and the scores may be too good. Keep them together with group_col (--group-col)."
        )
    scored, weights = (by_part[[split.test for split in splits]] for by_part in (sizes, totals))
    return Evaluation(
        origin=Origin.of(
            len(roles.columns), {**options.get_params(), **given.get_params()}, options.flags() + given.flags()
        ),
        **_by_method(trials, design.names, options.beta),
        prevalence=weights[:, positive].sum() / weights.sum(),
        beta=options.beta,
        setup=setup,
        flags={name: command_flags(its) for name, its in choose_methods(options.methods, given).items() if its},
        chance_limit=chance_limit(scored[:, positive], scored.sum(axis=1)) if options.time_col else 1.0,
    )


def _by_method(trials: list[Trial], features: list[str], beta: float) -> dict[str, Any]:
    groups = {trial.method: [other for other in trials if other.method == trial.method] for trial in trials}
    predictions = {method: [trial.outcome.predictions for trial in group] for method, group in groups.items()}
    scores = [
        {"method": trial.method, "fold": trial.fold}
        | trial.outcome.predictions.measures(trial.threshold, beta)
        | {"threshold": max(trial.threshold, 0.0)}
        for group in groups.values()
        for trial in group
    ]
    importances = {method: np.mean([t.outcome.importances for t in group], axis=0) for method, group in groups.items()}
    return {
        "scores": pd.DataFrame(scores),
        "importances": pd.DataFrame(importances, features),
        "roc_curves": {name: np.mean([p.roc_curve() for p in its], axis=0) for name, its in predictions.items()},
        "precision_curves": {
            name: np.mean([p.precision_curve() for p in its], axis=0) for name, its in predictions.items()
        },
        "reliability_curves": {name: Predictions.pooled(its).reliability_curve() for name, its in predictions.items()},
    }


def _without_fold_column(columns: list[str], sampler: Sampler, options: EvaluationOptions) -> Sampler:
    """The sampler, for which a row's time or group is no feature."""
    option, name = ("time_col", options.time_col) if options.time_col else ("group_col", options.group_col)
    if name is None or name in (*sampler.id_cols, *sampler.passthrough_cols):
        return sampler
    if name not in columns:
        raise InvalidParameterError(f"{option} names {name!r}, which is no column. {suggest(name, columns)}")
    if name in (sampler.label_col, sampler.weight_col):
        raise InvalidParameterError(
            f"{option} is the {'label' if name == sampler.label_col else 'weight'} column. Name another."
        )
    if sampler.feature_cols == (name,):
        raise InvalidParameterError(
            f"{option} is no feature, so feature_cols must name another column besides {name!r}."
        )
    roles = ("feature_cols", "categorical_features", "continuous_features")
    others: dict[str, Any] = {role: [c for c in getattr(sampler, role) if c != name] for role in roles}
    return replace(sampler, passthrough_cols=[*sampler.passthrough_cols, name], **others)


def _sizes(parts: Parts, design: Design, splits: list[Split]) -> tuple[Floats, Floats]:
    """The rows and the weight of each class, in each part of the table."""
    counts, totals = np.zeros((2, max(split.test for split in splits) + 1, len(design.labels)))
    groups = parts.sizes()
    if unusable := sum(count - fit for *_, count, _, fit in groups):
        raise InvalidInputError(
            f"The weights in {design.weight_col!r} are missing, negative or infinite in {unusable:,} labelled rows."
            " Fill them in, or leave those rows out."
        )
    for part, target, count, total, _ in groups:
        counts[part, target], totals[part, target] = count, total
    return counts, totals


def _check_folds(totals: Floats, positive: int, folds: int, label: object) -> None:
    is_usable = (totals[:, positive] > 0) & (totals[:, positive] < totals.sum(axis=1))
    if not is_usable.all():
        raise InvalidParameterError(
            f"With folds={folds}, {int((~is_usable).sum())} of the table's {len(totals)} splits have no rows of class"
            f" {label!r}, or none of the other classes. Reduce `folds`, or change positive_class."
        )


def _folds_in_words(options: EvaluationOptions, folds: int) -> str:
    if options.time_col:
        fewer = " (it has too few distinct values for more)" if folds < options.folds else ""
        return f"{folds} folds by {options.time_col!r}{fewer}, each trained on the past"
    return f"{folds} stratified folds{f', grouped by {options.group_col!r}' if options.group_col else ''}"


def _spark_trainer(settings: ModelSettings) -> Trainer:
    if settings.model == "boosting" and (classes := len(settings.design.labels)) > 2:
        raise InvalidParameterError(
            f"Spark's boosting takes two classes, and here are {classes}. Use the forest or logistic."
        )
    from smote_enc_spark.evaluation.spark_models import SparkTrainer  # pyspark.ml is not available everywhere

    return SparkTrainer(settings)
