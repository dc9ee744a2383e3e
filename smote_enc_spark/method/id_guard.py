"""An id is no feature: refuses an undeclared integer or string column whose values are nearly all distinct.

A part of a column has no more repeats than the whole, so the statistics or the first rows clear most columns cheaply.
"""

from smote_enc_spark.errors import InvalidInputError
from smote_enc_spark.method.classes import Classes
from smote_enc_spark.method.engine import Engine
from smote_enc_spark.method.moments import Moments
from smote_enc_spark.method.roles import Feature
from smote_enc_spark.method.spaces import Statistics

LEAST_ROWS = 1000
DISTINCT_SHARE = 0.99
SCREENED_SHARE = 0.015
LEAST_SCREENED = 50_000


def must_precede_statistics(classes: Classes) -> bool:
    """In a large table, counting the levels of an id would take long."""
    return classes.labelled + classes.unlabelled > 2 * LEAST_SCREENED


def refuse_undeclared_ids(engine: Engine, classes: Classes, statistics: Statistics | None = None) -> None:
    roles, rows = classes.roles, classes.labelled + classes.unlabelled
    suspects = [f for f in roles.features if f.name not in roles.declared and f.kind in ("integer", "text")]
    most_repeats = (1 - DISTINCT_SHARE) * rows
    if statistics:
        suspects = [f for f in suspects if _least_repeats(f, statistics) <= most_repeats]
    elif suspects and rows > LEAST_SCREENED:
        counts = engine.count_distinct(roles, suspects, first_rows=max(LEAST_SCREENED, int(SCREENED_SHARE * rows)))
        suspects = [
            f for f, (known, distinct) in zip(suspects, counts, strict=True) if known - distinct <= most_repeats
        ]
    if not suspects or rows < LEAST_ROWS:
        return
    id_columns = [
        f"{feature.name!r} ({distinct:,} of {known:,} values are distinct)"
        for feature, (known, distinct) in zip(suspects, engine.count_distinct(roles, suspects, None), strict=True)
        if known >= LEAST_ROWS and distinct >= DISTINCT_SHARE * known
    ]
    if id_columns:
        raise InvalidInputError(
            f"These columns look like identifiers: {', '.join(id_columns)}. List each in id_cols (null in synthetic"
            " rows) or passthrough_cols (copied from the base row). If it is a feature, list it in continuous_features"
            " or categorical_features."
        )


def _least_repeats(feature: Feature, statistics: Statistics) -> float:
    if not feature.is_nominal:
        return sum(_least_integer_repeats(moments[feature.slot]) for moments in statistics.moments.values())
    levels = statistics.levels[feature.slot]
    return float(
        sum(rows - 1 for value, rows in zip(levels.values, levels.everywhere, strict=True) if value is not None)
    )


def _least_integer_repeats(moments: Moments) -> float:
    """The squared deviations of d distinct integers add up to (d³ − d) / 12 or more."""
    if not moments.count or moments.squares >= 2**106:  # Beyond 2⁵³, distinct integers may be equal as floats.
        return 0
    spread = float(moments.squares - moments.total**2 / moments.count)
    return max(0, moments.count - float((12 * spread) ** (1 / 3)) - 1)
