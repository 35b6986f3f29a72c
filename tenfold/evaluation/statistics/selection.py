"""The best model's scores, corrected for selection bias ("luck"). See docs/reference/statistics.md.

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

from tenfold.evaluation.core.arrays import Floats
from tenfold.evaluation.statistics.comparisons import ROUNDING, between_fits
from tenfold.evaluation.statistics.estimate import AppliedMetric, Estimate
from tenfold.evaluation.statistics.intervals import interval_of
from tenfold.evaluation.statistics.variance import SMALL_SKETCH, sketch
from tenfold.spec.job import Selected
from tenfold.spec.scores import Finding, Interval, Score

_DRAWS = 500
"""Bootstrap samples. Each is used with both signs."""
_CLEAR_LEAD = 3.0
"""In standard errors. A model this far behind is no rival."""
_TRAINING_NOISE = 0.05
"""The share of training variance that adds to the luck. Tuned in the coverage study."""
_NOISIER_BY_CHANCE = 1.5
"""Models of one score can differ this many times in variance, with no luck involved."""
_LUCK_THAT_MATTERS = 1 / 8
"""As a share of the width of the interval: a little over half a standard error."""
_UNKNOWN = (
    "The luck of picking the best cannot be measured here: that needs several rows or groups, and "
    "for some metrics several large folds. Set cv.final_test_size, or name the model in a gate."
)
_HIDDEN, _CLUSTERS, _FOLDS = 0, slice(1, SMALL_SKETCH + 1), slice(SMALL_SKETCH + 1, None)
"""Where a model's deviations hold each source of noise."""


class Rival(NamedTuple):
    model: str
    regret: float
    """How far the bootstrap samples in which it wins lower the first metric's value."""
    direction: Floats
    """The noise in the winner's lead over it, divided by that lead's variance."""


class Selection:
    """The choice of `best` among the `estimates` of the job's first metric."""

    def __init__(self, first: AppliedMetric, estimates: Mapping[str, Estimate], best: str) -> None:
        self._first, self._estimates, self._best = first, estimates, best
        self._rivals: dict[bool, list[Rival] | None] = {}

    def score(
        self, applied: AppliedMetric, estimates: Mapping[str, Estimate], own: Score, in_race: float
    ) -> Score:
        """`own` is the winner's score for this metric, and `in_race` its luck in earlier rounds."""
        if own.value is None:
            return own
        luck = self.luck(applied, estimates) + float(np.maximum(in_race, 0.0))
        if not isfinite(luck):
            return Score(
                value=None,
                aggregation=own.aggregation,
                baseline=own.baseline,
                naive=own.naive,
                interval_reason="There is no value.",
                reason=_UNKNOWN,
            )
        if luck == 0:
            return own

        def corrected(value: float) -> float:
            return min(max(value - applied.sign * luck, applied.bounds[0]), applied.bounds[1])

        winner = estimates[self._best]
        moved = replace(winner, value=corrected(winner.value), pooled=corrected(winner.pooled))
        numbers = own.model_dump(include={"value", "mean", "pooled"}, exclude_none=True)
        score = own.model_copy(update={name: corrected(value) for name, value in numbers.items()})
        if own.interval and isinstance(interval := interval_of(applied, moved), Interval):
            # The luck is itself unsure, and may have been none.
            interval.low = min(interval.low, own.interval.low)
            interval.high = max(interval.high, own.interval.high)
            score.interval = interval
        return score

    def luck(self, applied: AppliedMetric, estimates: Mapping[str, Estimate]) -> float:
        """Not finite where there is nothing to resample."""
        by_fold = self._estimates[self._best].components is None
        if self._rivals_by(by_fold) == []:
            return 0.0
        by_fold = by_fold or estimates[self._best].components is None
        rivals, own = self._rivals_by(by_fold), self._of_winner(applied, estimates, by_fold)
        if rivals is None or own is None:
            return np.nan
        luck = 0.0
        for rival in rivals:
            # Noise in a lead is the winner's good luck or the rival's bad luck, and only the first
            # counts. Between equally noisy models that is half. A rival that blew up adds nothing.
            winners_part = float(own @ rival.direction)
            theirs = _deviations(applied, estimates[rival.model], by_fold)
            whole = np.inf if theirs is None else winners_part - float(theirs @ rival.direction)
            luck += 2 * rival.regret * max(0.0, min(winners_part, whole))
        return luck

    def _of_winner(
        self, applied: AppliedMetric, estimates: Mapping[str, Estimate], by_fold: bool
    ) -> Floats | None:
        own = _deviations(applied, estimates[self._best], by_fold)
        if own is not None and not by_fold:
            own[_HIDDEN] = sqrt(_hidden_noise(applied, estimates, estimates[self._best]))
        return own

    def _rivals_by(self, by_fold: bool) -> list[Rival] | None:
        if by_fold not in self._rivals:
            self._rivals[by_fold] = self._find_rivals(by_fold)
        return self._rivals[by_fold]

    def _find_rivals(self, by_fold: bool) -> list[Rival] | None:
        first, winner = self._first, self._estimates[self._best]
        own = self._of_winner(first, self._estimates, by_fold)
        if own is None:
            return None
        close = []
        for model, estimate in self._estimates.items():
            theirs = None if estimate is winner else _deviations(first, estimate, by_fold)
            if theirs is not None:
                noise, lead = own - theirs, abs(winner.value - estimate.value)
                rows, folds = (float(noise[part] @ noise[part]) for part in (_CLUSTERS, _FOLDS))
                # As in a comparison, folds count only for what the rows do not explain.
                unexplained = sqrt(between_fits(folds, rows) / folds) if folds else 0.0
                noise[_FOLDS] *= unexplained
                error = sqrt(noise @ noise)
                if max(ROUNDING * abs(winner.value), lead / _CLEAR_LEAD) < error < np.inf:
                    direction = noise / error / error
                    direction[_FOLDS] *= unexplained
                    close.append((model, lead, error, noise / error, direction))
        if not close:
            return []
        models, leads, errors, noises, directions = zip(*close, strict=True)
        regrets = _regrets(np.array(leads), np.array(errors), np.array(noises))
        return [Rival(*each) for each in zip(models, regrets, directions, strict=True) if each[1]]


def _regrets(leads: Floats, errors: Floats, noises: Floats) -> list[float]:
    """For each rival, the mean over draws of how far it trails out of the bag where it wins."""
    gains = _multipliers()[:, : noises.shape[1]] @ noises.T
    gains *= errors / np.sqrt(np.square(gains).mean(axis=0))
    gains = np.vstack([gains, -gains])
    picked = (gains - leads).argmax(axis=1)
    gain, lead = gains[np.arange(len(gains)), picked], leads[picked]
    shortfalls = np.where(gain > lead, lead + gain, 0.0)
    return list(map(float, np.bincount(picked, shortfalls, len(leads)) / len(gains)))


@cache
def _multipliers() -> Floats:
    return np.random.default_rng(0).standard_normal((_DRAWS, 2 * SMALL_SKETCH + 1))


def _deviations(applied: AppliedMetric, estimate: Estimate, by_fold: bool) -> Floats | None:
    """Independent parts of the value's error, with good luck positive."""
    design = applied.design
    if not isfinite(estimate.value) or (by_fold and estimate.fold_scores is None):
        return None
    parts = np.zeros(_FOLDS.start + min(design.by_fold.count, SMALL_SKETCH))
    if not by_fold:
        if estimate.sums is None or estimate.components is None:
            return None
        sums = sketch(estimate.sums.by_cluster, SMALL_SKETCH)
        scale = sqrt(1 + 1 / estimate.components.degrees) / design.predictions
        parts[_CLUSTERS][: len(sums)] = sums * scale
    if estimate.fold_scores is not None:
        gaps = np.zeros(design.by_fold.count)
        gaps[applied.counted] = estimate.fold_scores - estimate.value
        scale = sqrt(design.fold_share / (estimate.folds_used - 1))
        parts[_FOLDS] = sketch(gaps, SMALL_SKETCH) * scale
    parts *= applied.sign * sqrt(1 + _TRAINING_NOISE * design.tested_rows / design.train_rows)
    return parts


def _hidden_noise(
    applied: AppliedMetric, estimates: Mapping[str, Estimate], winner: Estimate
) -> float:
    """Luck that spares a model errors also hides its noise: a perfect score shows none.

    So the winner is taken to be as noisy as the models that score within its interval.
    """
    interval = interval_of(applied, winner)
    if winner.components is None or not isinstance(interval, Interval):
        return 0.0
    alike = [
        each.components.testing * each.effective_n / winner.effective_n
        for each in estimates.values()
        if each.components and interval.low <= each.value <= interval.high
    ]
    return max(0.0, sum(alike) / len(alike) - _NOISIER_BY_CHANCE * winner.components.testing)


def selection_bias(selected: Selected, metric: str, own: Score, among: int) -> Finding | None:
    """Raised where luck moved the winner's score by a fair part of its interval."""
    corrected = selected.scores[metric]
    if own.value is None or corrected.value is None:
        return None
    width = own.interval.high - own.interval.low if own.interval else 0.0
    if abs(own.value - corrected.value) <= _LUCK_THAT_MATTERS * width:
        return None
    return Finding(
        code="selection_bias",
        message=(
            f"{selected.model!r} is the best of {among:,} models partly by luck: its {metric} is "
            f"{own.value:.4g} on the folds that picked it, and about {corrected.value:.4g} without "
            "that luck. Report the scores in selected."
        ),
    )
