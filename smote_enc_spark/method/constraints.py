"""A constraint is a condition that every new row must meet. One that fails it falls back on its base."""

from collections.abc import Collection, Sequence

from smote_enc_spark.errors import (
    InvalidInputError,
)
from smote_enc_spark.method.classes import Classes
from smote_enc_spark.method.engine import Engine


def refuse_broken_constraints(
    engine: Engine, classes: Classes, raised: Collection[int], constraints: Sequence[str]
) -> None:
    """A base that broke one would leave its new rows nothing to fall back on."""
    if not constraints:
        return
    counts = engine.count_breaches(classes, raised, constraints)
    if violations := [f"{text!r} ({count:,} rows)" for text, count in zip(constraints, counts, strict=True) if count]:
        raise InvalidInputError(
            f"Some of the {sum(classes.counts[cls] for cls in raised):,} original rows of the oversampled classes"
            f" violate `constraints`: {', '.join(violations)}. Correct or drop those rows, or relax the constraint."
            " Compare floats with a tolerance, as in abs(total - net - tax) < 0.005."
        )
