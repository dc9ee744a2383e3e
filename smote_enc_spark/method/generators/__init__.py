"""Generators give a new row its continuous values, and nominal rules its levels. To add one, list it here."""

from smote_enc_spark.method.generators.base import Generator, NominalRule
from smote_enc_spark.method.generators.crossover import Crossover
from smote_enc_spark.method.generators.interpolation import GapPerFeature, GapPerRow
from smote_enc_spark.method.generators.nominal_rules import FromAnyParent, FromBase, FromNearerParent, Vote

GENERATORS: dict[str, dict[str, Generator]] = {
    "interpolation": {"row": GapPerRow(), "feature": GapPerFeature()},
    "crossover": {"row": Crossover()},
}
"""By the parameters `generator` and `gap`."""
NOMINAL_RULES: dict[str, NominalRule] = {
    "base": FromBase(),
    "vote": Vote(),
    "parent": FromNearerParent(),
    "crossover": FromAnyParent(),
}
