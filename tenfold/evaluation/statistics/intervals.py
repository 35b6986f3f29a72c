"""An interval for the score of the model fitted on all rows. docs/statistics.md has the reasons."""

from math import sqrt
from typing import NamedTuple

from scipy.special import stdtrit

from tenfold.evaluation.arrays import Floats
from tenfold.evaluation.statistics.design import Design
from tenfold.evaluation.statistics.estimate import Estimate, Measure
from tenfold.spec.scores import Interval

LEVEL = 0.95
_TRAINING_SHARE = 0.5


class Spread(NamedTuple):
    variance: float
    degrees: float

    def quantile(self, level: float = LEVEL) -> float:
        return float(stdtrit(self.degrees, (1 + level) / 2))

    def margin(self, level: float = LEVEL) -> float:
        return self.quantile(level) * sqrt(self.variance)


def corrected_spread(fold_scores: Floats, design: Design) -> Spread:
    """Nadeau and Bengio's, which allows for the training rows that folds share."""
    folds = len(fold_scores)
    factor = 1 / folds + design.test_rows / design.train_rows
    return Spread(float(fold_scores.var(ddof=1)) * factor, folds - 1)


def interval_of(measure: Measure, estimate: Estimate) -> Interval | str:
    """The interval, or why there is none."""
    if estimate.pulls is None:
        return "No interval."
    noise = measure.noise(estimate.pulls)
    if noise is None:
        return "One cluster."
    margin = Spread(noise.testing + _TRAINING_SHARE * noise.training, noise.clusters - 1).margin()
    low, high = estimate.value - margin, estimate.value + margin
    return Interval(
        low=max(low, measure.metric.low),
        high=min(high, measure.metric.high),
        level=LEVEL,
        method="row_influence",
    )
