"""SMOTE's generator: base + gap × (partner − base)."""

import numpy as np
import pyarrow as pa

from smote_enc_spark.method.draws import FIRST_FEATURE_DRAW, uniform
from smote_enc_spark.method.generators.base import Generator, Numbers, Parents
from smote_enc_spark.method.generators.rounding import rounded_step
from smote_enc_spark.neighbors.arrays import Array


class GapPerRow(Generator):
    """The new row lies on the line between its parents."""

    def values(self, columns: list[Numbers], parents: Parents) -> tuple[list[pa.Array], Array]:
        return [
            rounded_step(*column, parents.bases, parents.partners, parents.gaps) for column in columns
        ], parents.gaps


class GapPerFeature(Generator):
    """The new row lies anywhere in the box between its parents."""

    has_one_gap = False

    def values(self, columns: list[Numbers], parents: Parents) -> tuple[list[pa.Array], Array]:
        gaps = [parents.gap_limit * uniform(parents.new.keys, FIRST_FEATURE_DRAW + i) for i in range(len(columns))]
        values = [rounded_step(*c, parents.bases, parents.partners, g) for c, g in zip(columns, gaps, strict=True)]
        return values, np.sum(gaps, axis=0) / len(gaps) if gaps else parents.gaps
