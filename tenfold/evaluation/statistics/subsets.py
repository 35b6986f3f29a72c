"""A score on some of a job's held-out rows, with its interval and its gap to the other rows."""

from dataclasses import replace
from math import isfinite

import numpy as np

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.metrics.base import Metric
from tenfold.evaluation.metrics.held_out import HeldOut
from tenfold.evaluation.statistics.comparisons import ROUNDING
from tenfold.evaluation.statistics.design import ResamplingDesign
from tenfold.evaluation.statistics.estimate import AppliedMetric
from tenfold.evaluation.statistics.intervals import FEWEST_TAIL_DEGREES, interval_of
from tenfold.evaluation.statistics.variance import LEVEL, ScoreVariance
from tenfold.spec.diagnostics import Gap
from tenfold.spec.scores import Interval

_FEWEST_ROWS = 2.0


class Subset:
    """The predictions at the ascending positions `at`."""

    def __init__(self, whole: ResamplingDesign, held_out: HeldOut, at: Ints) -> None:
        self.at, self.whole = at, whole
        starts = np.searchsorted(at, held_out.truth.offsets)
        self.held_out = held_out.take(at, np.unique(starts))
        self.design = whole.within(self.held_out.truth, at, np.diff(starts) > 0)


class SubsetScore:
    """Pooled over the subset; but a ranking metric is the mean over its share of each fold."""

    def __init__(self, subset: Subset, name: str, metric: Metric) -> None:
        self._subset = subset
        self._applied = AppliedMetric(name, metric, subset.design, pool=not metric.ranks)
        self._estimate = self._applied.estimate(lambda: subset.held_out, sums_kept=0)
        self.value = self._estimate.value if isfinite(self._estimate.value) else None

    def interval(self) -> Interval | None:
        if self.value is None:
            return None
        # A subset's share of a fold is small, and the spread of such scores is mostly its rows'.
        found = interval_of(self._applied, replace(self._estimate, variance=0.0))
        return found if isinstance(found, Interval) else None

    def _errors(self) -> Floats:
        """What each of the whole job's clusters adds to the error of this score."""
        subset = self._subset
        errors = np.zeros(subset.whole.predictions)
        errors[subset.at] = self._applied.influence(subset.held_out) / len(subset.at)
        return subset.whole.by_cluster(errors)

    def gap_to(self, rest: "SubsetScore", training_noise: float = 0.0) -> Gap | None:
        """`training_noise` is the variance that fitting adds, as a share of that between rows."""
        if self.value is None or rest.value is None or not isfinite(self.value - rest.value):
            return None
        gap = Gap(difference=self.value - rest.value)
        if (noise := self._gap_variance(rest)) is None:
            return gap
        noise = noise._replace(variance=noise.variance * (1 + training_noise))
        if abs(gap.difference) <= ROUNDING * abs(self.value):
            gap.p_value = 1.0
        elif noise.variance > 0:
            gap.p_value = noise.p_value(gap.difference)
        if noise.variance > 0:
            width, margin = self._applied.bounds[1] - self._applied.bounds[0], noise.margin()
            gap.interval = Interval(
                low=max(gap.difference - margin, -width),
                high=min(gap.difference + margin, width),
                level=LEVEL,
                method=f"{self._subset.whole.cluster_name}_t",
            )
        return gap

    def _gap_variance(self, rest: "SubsetScore") -> ScoreVariance | None:
        """None where either side has too few independent rows, groups or blocks of time."""
        sides = (self._estimate, rest._estimate)
        components = [side.components for side in sides if side.components]
        sizes = np.array([side.effective_n for side in sides])
        if len(components) < 2 or sizes.min() < _FEWEST_ROWS:
            return None
        ours, theirs = self._errors(), rest._errors()
        own = np.array([each.testing for each in components])
        # A few rows that happen to hold no error show no spread. If there is no gap, they vary as
        # the other side's do.
        least = np.maximum((own * sizes)[::-1] / sizes, [side.step_variance for side in sides])
        variances = np.where(sizes <= sizes[::-1], np.maximum(own, least), own)
        variance = float(variances.sum() - 2 * ours @ theirs)
        degrees = min(sizes.min() - 1, *(each.degrees for each in components))
        # Where a few wild rows make most of the variance, it is itself unsure.
        tail = max(FEWEST_TAIL_DEGREES, min(each.kurtosis_degrees for each in components))
        degrees = min(degrees, tail)
        return ScoreVariance(variance, degrees) if isfinite(variance) else None
