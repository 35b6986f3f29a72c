"""The forms that a score's variance takes, from sums of influence values to a t distribution.

A row's influence value is its first-order effect on the score.
"""

from dataclasses import dataclass
from functools import lru_cache
from math import sqrt
from typing import NamedTuple, Self

import numpy as np
from scipy.special import stdtr, stdtrit

from tenfold.evaluation.core.arrays import Floats

LEVEL = 0.95
SMALL_SKETCH = 256
"""A sketch of this width gives a standard error to within about 4%."""


class ScoreVariance(NamedTuple):
    """The variance of a score or of a difference, with the degrees of freedom for its t."""

    variance: float
    degrees: float

    def quantile(self, level: float = LEVEL) -> float:
        return float(stdtrit(self.degrees, (1 + level) / 2))

    def margin(self, level: float = LEVEL) -> float:
        return self.quantile(level) * sqrt(self.variance)

    def plus(self, other: "ScoreVariance") -> "ScoreVariance":
        """With Satterthwaite's degrees of freedom."""
        total = self.variance + other.variance
        unsure = sum((part.variance / total) ** 2 / part.degrees for part in (self, other))
        return ScoreVariance(total, min(1 / unsure, self.degrees) if unsure else self.degrees)

    def p_value(self, difference: float) -> float:
        return float(2 * stdtr(self.degrees, -abs(difference) / sqrt(self.variance)))


class VarianceComponents(NamedTuple):
    testing: float
    """The variance from which clusters happened to be tested."""
    training: float
    """That from which were trained on, if a fit is as noisy as a test on as many rows."""
    degrees: float
    kurtosis_degrees: float
    """Satterthwaite's degrees of freedom: few where a few clusters make most of the variance."""

    def total(self) -> ScoreVariance:
        """Nadeau and Bengio's correction, applied to the variance between clusters."""
        return ScoreVariance(self.testing + self.training, self.degrees)


@dataclass(frozen=True, eq=False)
class InfluenceSums:
    """A model's influence values summed by cluster: all that a paired comparison needs."""

    by_cluster: Floats
    by_fold_cluster: Floats | None
    """For each pair of a fold and a cluster, where a cluster is tested more than once."""

    def less(self, other: Self) -> Self:
        ours, theirs = self.by_fold_cluster, other.by_fold_cluster
        in_folds = None if ours is None or theirs is None else ours - theirs
        return type(self)(self.by_cluster - other.by_cluster, in_folds)

    def sketched(self, width: int) -> Self:
        in_folds = None if self.by_fold_cluster is None else sketch(self.by_fold_cluster, width)
        return type(self)(sketch(self.by_cluster, width), in_folds)


def sketch(values: Floats, width: int) -> Floats:
    """At most `width` sums of the values, under fixed random signs: a count sketch.

    It is linear, and on average keeps the dot product of any two arrays of one length.
    """
    if len(values) <= width:
        return values
    signs, whole = _signs(len(values)), len(values) - len(values) % width
    sums: Floats = np.einsum("ij,ij->j", *(a[:whole].reshape(-1, width) for a in (values, signs)))
    sums[: len(values) - whole] += values[whole:] * signs[whole:]
    return sums


@lru_cache(maxsize=4)
def _signs(count: int) -> np.typing.NDArray[np.int8]:
    return np.random.default_rng(count).integers(2, size=count, dtype=np.int8) * 2 - 1
