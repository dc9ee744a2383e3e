"""`describe`: a report on what a resampling made."""

from typing import Any

import pandas as pd

from smote_enc_spark.engines.arrow.pieces import Pieces
from smote_enc_spark.errors import InvalidInputError, NotFittedError
from smote_enc_spark.frames import take_input
from smote_enc_spark.reports.arrow_profile import ArrowComparison
from smote_enc_spark.reports.changes import class_change
from smote_enc_spark.reports.embedding import embed
from smote_enc_spark.reports.page import Origin
from smote_enc_spark.reports.profile import Comparison
from smote_enc_spark.reports.resampling import Report
from smote_enc_spark.samplers import Sampler, command_flags

MAX_CLASSES = 6


def describe(sampler: Sampler, original: Any, balanced: Any) -> Report:
    """Compares `original` with `balanced`, which `sampler.fit_resample` made of it.

    Pass the saved result if there is one: the report reads it three times, and a lazy result is made anew each time.
    """
    if not hasattr(sampler, "summary_"):
        raise NotFittedError("The sampler has not run yet. Call its fit_resample first, and pass the result.")
    classes = sorted(sampler.summary_.classes, key=lambda item: (not (item.added or item.removed), item.before))
    compared = min(sum(bool(item.added or item.removed) for item in classes), MAX_CLASSES)
    model, notes, tables = (
        sampler.model_,
        sampler.summary_.notes,
        [take_input(one).rows for one in (original, balanced)],
    )
    if isinstance(tables[0], Pieces) != isinstance(tables[1], Pieces):
        raise InvalidInputError("One table is on Spark and the other in memory. Pass both as the same kind.")
    if isinstance(tables[0], Pieces):
        comparison: Comparison = ArrowComparison.of(model, classes, compared, *tables)
    else:
        from smote_enc_spark.reports.spark_profile import SparkComparison

        comparison = SparkComparison.of(model, classes, compared, *tables)
    flags = command_flags(type(sampler)(**model.parameters))
    origin = Origin.of(len(comparison.roles.columns), model.parameters, [flags])
    if not (features := comparison.features):
        return Report(origin, classes, notes, [], pd.DataFrame())
    counts, sample, unseen = comparison.level_counts(), comparison.sample(), comparison.unseen_values()
    changes = [
        class_change(
            sampler,
            item,
            features,
            counts[counts["class"] == number],
            sample[sample["class"] == number],
            {f.name: unseen.get((number, at), 0.0) for at, f in enumerate(features) if not f.is_nominal},
        )
        for number, item in enumerate(classes[:compared])
    ]
    return Report(origin, classes, notes, changes, embed(sample, [item.label for item in classes], features))
