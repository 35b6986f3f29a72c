"""A race: models run in rounds, and those that the folds so far show cannot win are stopped.

Every decision is a function of the held-out predictions alone. benchmarks/race_study.py measures
the rule, whose constants were chosen on that study's tuning tables.
"""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from math import ceil, inf, isfinite, sqrt
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.core.predictions import Predictions
from tenfold.evaluation.statistics.comparisons import ROUNDING, between_fits
from tenfold.evaluation.statistics.estimate import AppliedMetric, Estimate, variance_of
from tenfold.evaluation.statistics.summary import Cut, Loaders, estimate_all
from tenfold.evaluation.statistics.variance import ScoreVariance
from tenfold.spec.cv import CV, Bootstrap, FoldOptions, ShuffleSplit

MOST_ROUNDS = 5
"""A round ends when its last fit does, so each leaves slots idle for a moment."""
LEAST_GROWTH = 1.6
FEWEST_ROWS, FEWEST_GROUPS, FEWEST_UNLIKE_FOLDS = 30, 10, 3
"""Tested before any model is stopped."""
LEAST_SHARE = 0.02
MOST_CHANCE = 0.25
"""Of overtaking the leader, for a model that is stopped."""
MOST_REGRET, MOST_REGRET_OF_LABELS = 0.03, 0.015
"""The expected loss from stopping one model, in standard errors of the final score. Scores of
labels have many near-equal rivals, whose small losses add up."""
CLEAR_SHORTFALL = 3.0
"""In standard errors of a stopped model's score so far. If the winner ends this far short of that
score, the model goes on."""
_BY_HALVES = [int(f"{at:08b}"[::-1], 2) for at in range(256)]
"""0, 128, 64, 192, ... More folds than this go in blocks, so that millions are never listed."""
_TAIL = (np.arange(32) + 0.5) / 32


class Entrant(NamedTuple):
    folds_run: int
    load: Callable[[], Predictions]
    may_stop: bool = True
    """If not, it runs every fold at once, and can still lead."""


class Standing(NamedTuple):
    to_run: list[tuple[list[str], Ints]]
    """Models, and their next folds. Empty once the race is over."""
    cuts: list[Cut]


class Race:
    def __init__(self, data: Data, folds: Folds, cv: CV, metric: str) -> None:
        self._data, self._folds, self._cv, self._metric = data, folds, cv, metric
        is_shuffled = isinstance(cv, FoldOptions) and cv.shuffle
        self._folds_are_alike = is_shuffled or isinstance(cv, ShuffleSplit | Bootstrap)

    @cached_property
    def order(self) -> Ints:
        """Folds that follow the table's order, or time, are taken from all along it."""
        folds = np.arange(self._folds.count)
        if self._folds_are_alike:
            return folds
        blocks = np.array_split(folds, min(len(folds), len(_BY_HALVES)))
        # From the last, which for a forecast trains on the most rows.
        halving = (at * len(blocks) // len(_BY_HALVES) for at in _BY_HALVES)
        return np.concatenate([blocks[-1 - at] for at in dict.fromkeys(halving)])

    @cached_property
    def ends(self) -> list[int]:
        """How many folds have run by the end of each round."""
        count, group = self._folds.count, self._data.group
        first = max(ceil(LEAST_SHARE * count), 1 if self._folds_are_alike else FEWEST_UNLIKE_FOLDS)
        while first < count:
            rows = np.unique(self._folds.tests(np.sort(self.order[:first]))[0])
            few_groups = group is not None and len(np.unique(group[rows])) < FEWEST_GROUPS
            if len(rows) >= FEWEST_ROWS and not (few_groups and first < FEWEST_UNLIKE_FOLDS):
                break
            first += ceil(first / 4)
        growth = max(LEAST_GROWTH, (count / first) ** (1 / (MOST_ROUNDS - 1)))
        ends = {round(first * growth**passed) for passed in range(MOST_ROUNDS - 1)}
        return [*sorted(end for end in ends if end < count), count]

    def standing(self, entrants: Mapping[str, Entrant], any_failed: bool = False) -> Standing:
        """`entrants` are those that have not failed. Models that a failed one stopped go on."""
        running, cuts, count = dict(entrants), list[Cut](), self._folds.count
        for end in self.ends:
            raced = [each for each in running.values() if each.may_stop]
            if end == count or len(running) < 2 or not raced:
                break
            if any(each.folds_run < end for each in running.values()):
                return Standing(self._to_run(running, end), cuts)
            seen = np.sort(self.order[:end])
            loaders = {name: partial(_on, seen, each) for name, each in running.items()}
            if any_failed or all(each.folds_run == end for each in raced):
                stopped = self._beaten(loaders, end / count)
            else:  # This round has been judged before.
                stopped = {name for name, each in running.items() if each.folds_run == end}
            running = {n: e for n, e in running.items() if not (e.may_stop and n in stopped)}
            if len(running) < len(loaders):
                cuts.append(Cut(end / count, loaders, list(running)))
        to_run = self._to_run(running, count) or self._to_run(self._recalled(entrants, cuts), count)
        return Standing(to_run, cuts)

    def _recalled(self, entrants: Mapping[str, Entrant], cuts: list[Cut]) -> dict[str, Entrant]:
        """Early folds cannot show a leader's rare, heavy errors. Those that it stopped may win."""
        whole = {n: e.load for n, e in entrants.items() if e.folds_run == self._folds.count}
        if not cuts or len(whole) == len(entrants):
            return {}
        applied, finals = self._estimates(whole)
        best = max((applied.sign * each.value for each in finals.values()), default=-inf)
        recalled = {}
        for cut in cuts:
            stopped = {
                n: load for n, load in cut.loaders.items() if not (n in whole or n in cut.kept)
            }
            for name, each in self._estimates(stopped)[1].items() if stopped else ():
                if applied.sign * each.value - best > CLEAR_SHORTFALL * sqrt(_own_variance(each)):
                    recalled[name] = entrants[name]
        return recalled

    def _to_run(self, running: Mapping[str, Entrant], end: int) -> list[tuple[list[str], Ints]]:
        alike: dict[tuple[int, int], list[str]] = {}
        for name, each in running.items():
            if each.folds_run < (own_end := end if each.may_stop else self._folds.count):
                alike.setdefault((each.folds_run, own_end), []).append(name)
        return [(names, np.sort(self.order[slice(*span)])) for span, names in alike.items()]

    @np.errstate(all="ignore")
    def _estimates(self, loaders: Loaders) -> tuple[AppliedMetric, dict[str, Estimate]]:
        """Of the models that have a score."""
        [(applied, estimates)] = estimate_all(
            self._data, self._folds, self._cv, [self._metric], loaders
        ).items()
        return applied, {name: each for name, each in estimates.items() if isfinite(each.value)}

    @np.errstate(all="ignore")
    def _beaten(self, loaders: Loaders, share: float) -> set[str]:
        applied, scored = self._estimates(loaders)
        if not scored:
            return set()
        leader = max(scored.values(), key=lambda each: applied.sign * each.value)
        return {name for name, each in scored.items() if _cannot_win(applied, leader, each, share)}


def _on(folds: Ints, entrant: Entrant) -> Predictions:
    held = entrant.load()
    return held.select(np.searchsorted(held.folds, folds))


def _cannot_win(applied: AppliedMetric, leader: Estimate, other: Estimate, share: float) -> bool:
    """Whether the folds to come are unlikely to reverse the lead, and by little if they do."""
    lead = abs(leader.value - other.value)
    if lead <= ROUNDING * abs(leader.value) or not (noise := _of_lead(applied, leader, other)):
        return False
    # The share of the final lead that has been seen cannot change any more.
    spread = sqrt(noise.variance * (1 - share))
    if spread == 0:
        return True
    chance = float(stdtr(noise.degrees, -lead / spread))
    if not 0 < chance <= MOST_CHANCE:
        return chance == 0
    regret = chance * float(np.mean(-spread * stdtrit(noise.degrees, chance * _TAIL) - lead))
    own = _own_variance(leader)
    of_labels = applied.metric.task == "classification" and applied.metric.needs == "prediction"
    return regret <= (MOST_REGRET_OF_LABELS if of_labels else MOST_REGRET) * sqrt(own * share)


def _own_variance(score: Estimate) -> float:
    return score.components.testing if score.components else score.variance / score.folds_used


def _of_lead(applied: AppliedMetric, a: Estimate, b: Estimate) -> ScoreVariance | None:
    """From the paired rows, groups or blocks of time; for a metric that has none, from folds."""
    by_fold = np.nan
    if a.fold_scores is not None and b.fold_scores is not None:
        by_fold = variance_of(a.fold_scores - b.fold_scores)
    if rows := a.sums and b.sums and applied.components(a.sums.less(b.sums), with_tails=False):
        fits = between_fits(by_fold * applied.design.fold_share, rows.testing)
        degrees = min(rows.degrees, max(1.0, min(a.effective_n, b.effective_n) - 1))
        noise = ScoreVariance(rows.testing, degrees)
        return noise.plus(ScoreVariance(fits, a.folds_used - 1)) if fits else noise
    if isfinite(by_fold) and a.folds_used >= FEWEST_UNLIKE_FOLDS:
        return ScoreVariance(by_fold / a.folds_used, a.folds_used - 1)
    return None
