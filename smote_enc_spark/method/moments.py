"""Means and deviations from integer sums, which come out the same in whatever order the rows are added.

A float64 is a whole number below 2⁵⁶ times a power of two. Cut into four 14-bit limbs, that number and its square
can be summed in 64-bit integers without rounding, for each power of two apart.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Context, Decimal
from fractions import Fraction

LIMBS = 4
LIMB_BITS = 14


@dataclass(frozen=True)
class Moments:
    count: int = 0
    total: Fraction = Fraction(0)
    squares: Fraction = Fraction(0)

    @classmethod
    def of_limbs(cls, count: int, shift: int, sums: Sequence[int], square_sums: Sequence[int]) -> "Moments":
        """From the limb sums of `count` values that were multiplied by 2 to the power `shift`."""
        total, squares = (sum(s << (LIMB_BITS * i) for i, s in enumerate(limbs)) for limbs in (sums, square_sums))
        unit = Fraction(2) ** -shift
        return cls(count, total * unit, squares * unit**2)

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(self.count + other.count, self.total + other.total, self.squares + other.squares)

    @property
    def mean(self) -> float:
        return float(self.total / self.count) if self.count else 0.0

    @property
    def std(self) -> float | None:
        """The sample standard deviation (ddof 1), or None for fewer than two values."""
        if self.count < 2:
            return None
        variance = (self.squares - self.total**2 / self.count) / (self.count - 1)
        # In decimal, because the variance of finite floats need not be a finite float.
        context = Context(prec=40)
        return float(context.sqrt(context.divide(Decimal(variance.numerator), Decimal(variance.denominator))))
