"""The best model's scores, less the luck of having been picked. docs/statistics.md has the reasons.

Tsamardinos and others (2018) pick a winner on each bootstrap sample of the held-out predictions,
and score it on the rows left out. To first order a sample adds some amount to each model's value,
and the rows left out subtract the same amount. Influence values give those amounts for all samples
in one matrix product.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from math import isfinite, sqrt
from typing import NamedTuple

import numpy as np

from tenfold.evaluation.arrays import Floats
from tenfold.evaluation.statistics.comparisons import ROUNDING
from tenfold.evaluation.statistics.estimate import Estimate, Measure
from tenfold.evaluation.statistics.intervals import interval_of
from tenfold.evaluation.statistics.totals import SMALL_SKETCH, sketch
from tenfold.spec.scores import Interval, Score

_DRAWS = 500
"""Each is used with both signs."""
_CLEAR_LEAD = 3.0
"""In standard errors. A model this far behind is no rival."""
_TRAINING_NOISE = 0.2
"""The share of it that adds to the luck. Chosen on the tuning problems of the coverage study."""
_UNCORRECTED = (
    "This is the model's own score, luck included: the correction needs several rows or groups, "
    "and for this metric several large folds. Set cv.final_test_size."
)


class Rival(NamedTuple):
    model: str
    stake: float
    """What the draws that it wins take from the first metric's value."""
    direction: Floats
    """The noise in the winner's lead over it, divided by that lead's variance."""


class Selection:
    """The choice of `best` among the `estimates` of the job's first metric."""

    def __init__(self, first: Measure, estimates: Mapping[str, Estimate], best: str) -> None:
        self._first, self._estimates, self._best = first, estimates, best
        self._rivals: dict[bool, list[Rival] | None] = {}

    def score(self, measure: Measure, estimates: Mapping[str, Estimate], own: Score) -> Score:
        """`own` is the winner's score for this measure."""
        if own.value is None:
            return own
        luck = self._luck(measure, estimates)
        if luck is None:
            return own.model_copy(update={"reason": f"{_UNCORRECTED} {own.reason or ''}".strip()})
        if luck == 0:
            return own

        def corrected(value: float) -> float:
            return min(max(value - measure.sign * luck, measure.bounds[0]), measure.bounds[1])

        winner = estimates[self._best]
        moved = replace(winner, value=corrected(winner.value), pooled=corrected(winner.pooled))
        numbers = own.model_dump(include={"value", "mean", "pooled"}, exclude_none=True)
        score = own.model_copy(update={name: corrected(value) for name, value in numbers.items()})
        if own.interval and isinstance(interval := interval_of(measure, moved), Interval):
            # The luck is itself unsure, and may have been none.
            interval.low = min(interval.low, own.interval.low)
            interval.high = max(interval.high, own.interval.high)
            score.interval = interval
        return score

    def _luck(self, measure: Measure, estimates: Mapping[str, Estimate]) -> float | None:
        """None where there is nothing to resample."""
        winner = estimates[self._best]
        by_fold = winner.totals is None or self._estimates[self._best].totals is None
        if by_fold not in self._rivals:
            self._rivals[by_fold] = self._find_rivals(by_fold)
        rivals = self._rivals[by_fold]
        if not rivals:
            return None if rivals is None else 0.0
        own = _deviations(measure, winner, by_fold)
        if own is None:
            return None
        luck = 0.0
        for rival in rivals:
            # Noise in a lead is the winner's good luck or the rival's bad luck, and only the first
            # counts. Between equally noisy models that is half. A rival that blew up adds nothing.
            winners_part = float(own @ rival.direction)
            theirs = _deviations(measure, estimates[rival.model], by_fold)
            whole = np.inf if theirs is None else winners_part - float(theirs @ rival.direction)
            luck += 2 * rival.stake * max(0.0, min(winners_part, whole))
        return luck if isfinite(luck) else None

    def _find_rivals(self, by_fold: bool) -> list[Rival] | None:
        first, winner = self._first, self._estimates[self._best]
        own = _deviations(first, winner, by_fold)
        if own is None:
            return None
        close = []
        for model, estimate in self._estimates.items():
            if (theirs := _deviations(first, estimate, by_fold)) is not None:
                noise, lead = own - theirs, abs(winner.value - estimate.value)
                error = sqrt(noise @ noise)
                if max(ROUNDING * abs(winner.value), lead / _CLEAR_LEAD) < error < np.inf:
                    close.append((model, lead, error, noise))
        if not close:
            return []
        models, leads, errors, noises = zip(*close, strict=True)
        sketches = np.array([sketch(noise, SMALL_SKETCH) for noise in noises])
        stakes = _stakes(np.array(leads), np.array(errors), sketches)
        return [
            Rival(model, stake, noise / error**2)
            for model, stake, error, noise in zip(models, stakes, errors, noises, strict=True)
            if stake > 0
        ]


def _stakes(leads: Floats, errors: Floats, sketches: Floats) -> list[float]:
    """For each rival, the mean over draws of how far it trails out of the bag where it wins."""
    gains = _multipliers()[:, : sketches.shape[1]] @ sketches.T
    gains *= errors / np.sqrt(np.square(gains).mean(axis=0))
    gains = np.vstack([gains, -gains])
    picked = (gains - leads).argmax(axis=1)
    gain, lead = gains[np.arange(len(gains)), picked], leads[picked]
    shortfalls = np.where(gain > lead, lead + gain, 0.0)
    return list(map(float, np.bincount(picked, shortfalls, len(leads)) / len(gains)))


@cache
def _multipliers() -> Floats:
    return np.random.default_rng(0).standard_normal((_DRAWS, SMALL_SKETCH))


def _deviations(measure: Measure, estimate: Estimate, by_fold: bool) -> Floats | None:
    """Independent parts of the value's error, with good luck positive."""
    design = measure.design
    if by_fold:
        if estimate.fold_scores is None or not isfinite(estimate.value):
            return None
        parts = np.zeros(design.by_fold.count)
        parts[measure.counted] = estimate.fold_scores - estimate.value
        parts, scale = sketch(parts, SMALL_SKETCH), design.fold_share / (estimate.folds_used - 1)
    elif estimate.totals is None or estimate.noise is None:
        return None
    else:
        parts = estimate.totals.by_cluster
        scale = (1 + 1 / estimate.noise.degrees) / design.predictions**2
    scale *= 1 + _TRAINING_NOISE * design.tested_rows / design.train_rows
    return parts * (measure.sign * sqrt(scale))
