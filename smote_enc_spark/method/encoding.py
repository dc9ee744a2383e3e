"""m, χ, and the number that each level of a nominal feature becomes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from smote_enc_spark.neighbors.arrays import Array


def median_std(deviations: Iterable[float | None]) -> float:
    """The paper's m. Were it 0, levels would vanish from the distance, so it falls back to the columns with spread."""
    known = [deviation for deviation in deviations if deviation is not None]
    spread = [deviation for deviation in known if deviation > 0]
    return float(np.median(known) or np.median(spread)) if spread else 1.0


def chi(observed: Array, everywhere: Array, t: int, s: int) -> Array:
    """χ = (o − e′)/e′, with e′ = e·ir and ir = t/s. As o/e · s/t − 1, equal shares o/e give equal floats."""
    return observed / everywhere * (s / t) - 1


def weight_of_evidence(observed: Array, everywhere: Array, t: int, s: int) -> Array:
    """The log of a level's share of the class over its share of the other rows, with half a row added to each."""
    evidence: Array = np.log((observed + 0.5) / t) - np.log((everywhere - observed + 0.5) / (s - t))
    return evidence


def pearson_residual(observed: Array, everywhere: Array, t: int, s: int) -> Array:
    """(o − e′)/√e′, which is χ·√e′."""
    residual: Array = chi(observed, everywhere, t, s) * np.sqrt(everywhere * (t / s))
    return residual


ASSOCIATIONS: dict[str, Callable[[Array, Array, int, int], Array]] = {
    "chi": chi,
    "woe": weight_of_evidence,
    "residual": pearson_residual,
}


def association(name: str, observed: Array, everywhere: Array, t: int, s: int) -> Array:
    """Each level's association with the class, with the spread that χ has over the class's rows. χ stays as it is."""

    def spread(values: Array) -> float:
        seen = values[observed > 0]
        return float(np.sqrt(np.cov(seen, aweights=observed[observed > 0], ddof=0))) if np.ptp(seen) else 0.0

    values = ASSOCIATIONS[name](observed, everywhere, t, s)
    own_spread, chi_spread = spread(values), spread(chi(observed, everywhere, t, s))
    return values * (chi_spread / own_spread) if own_spread else values


@dataclass(frozen=True)
class ByAssociation:
    """SMOTE-ENC: a level is a number, its association with the class times m."""

    name: str
    gives_numbers: ClassVar[bool] = True

    @property
    def needs_every_level(self) -> bool:
        return self.name != "chi"  # χ is −1 for any level that the class lacks

    def values(self, observed: Array, everywhere: Array, t: int, s: int, m: float) -> Array:
        return association(self.name, observed, everywhere, t, s) * m


@dataclass(frozen=True)
class ByMismatch:
    """SMOTE-NC: a level is a code, its rank in the class, and any two codes are m apart."""

    gives_numbers: ClassVar[bool] = False
    needs_every_level: ClassVar[bool] = False

    def values(self, observed: Array, everywhere: Array, t: int, s: int, m: float) -> Array:
        return np.argsort(np.argsort(-observed, kind="stable")).astype(np.float64)


Encoding = ByAssociation | ByMismatch
