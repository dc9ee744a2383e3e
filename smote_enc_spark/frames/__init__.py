"""From the kinds of table that callers have to what an engine takes, and from its result back to their kind."""

from typing import Any

from smote_enc_spark.errors import InvalidInputError
from smote_enc_spark.frames.tables import Input, is_from, table_input


def take_input(df: Any, y: Any = None) -> Input:
    if y is not None:
        from smote_enc_spark.frames.features_and_target import features_and_target

        return features_and_target(df, y)
    if found := table_input(df):
        return found
    advice = "Call its collect() first." if is_from(df, "polars") else "With an array, pass the labels too, as y."
    raise InvalidInputError(f"Expected a Spark, pandas, Polars or Arrow table, but got a {type(df).__name__}. {advice}")


__all__ = ["Input", "take_input"]
