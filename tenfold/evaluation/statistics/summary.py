"""A job's scores, ranks, comparisons and findings, from its held-out predictions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from math import isfinite, isnan, sqrt

import numpy as np

from tenfold.evaluation.data import Data
from tenfold.evaluation.folds import Folds
from tenfold.evaluation.metrics.registry import metric_named
from tenfold.evaluation.metrics.sample import Sample
from tenfold.evaluation.predictions import Predictions
from tenfold.evaluation.scoring import mean_of
from tenfold.evaluation.statistics import findings
from tenfold.evaluation.statistics.baselines import Baselines
from tenfold.evaluation.statistics.comparisons import ROUNDING, compare, with_holm
from tenfold.evaluation.statistics.design import Design
from tenfold.evaluation.statistics.estimate import Estimate, Measure, variance_of
from tenfold.evaluation.statistics.intervals import interval_of
from tenfold.spec.cv import CV
from tenfold.spec.scores import Comparison, Finding, Interval, Score

ALL_PAIRS_UP_TO = 10
"""With more models than this, each is compared with the best alone."""

HeldOut = Mapping[str, Callable[[], Predictions]]


@dataclass(frozen=True)
class Summary:
    scores: dict[str, dict[str, Score]] = field(default_factory=dict)
    ranks: dict[str, int | None] = field(default_factory=dict)
    """By the first metric. Equal values share a rank; a model without a value has none."""
    comparisons: list[Comparison] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


def summarise(
    data: Data, folds: Folds, cv: CV, metrics: Sequence[str], held_out: HeldOut
) -> Summary:
    """Each of `held_out` loads one model's predictions for every fold, in the splitter's order."""
    if not held_out:
        return Summary()
    with np.errstate(all="ignore"):
        return _Summariser(data, folds, cv, metrics, held_out).summary()


class _Summariser:
    def __init__(
        self, data: Data, folds: Folds, cv: CV, metrics: Sequence[str], held_out: HeldOut
    ) -> None:
        self.held_out, self.models = held_out, list(held_out)
        first = held_out[self.models[0]]()
        self.design = design = Design(data, folds, cv, first)
        self.few = len(self.models) <= ALL_PAIRS_UP_TO
        self.kept = {self.models[0]: Sample.of(design.by_fold, first)}
        self.measures = [self._measure(name) for name in metrics]
        needs_proba = any(each.metric.needs != "prediction" for each in self.measures)
        self.baselines = Baselines(design, needs_proba)

    def summary(self) -> Summary:
        ranks = _ranks({model: self._merit(model) for model in self.models})
        best = min(self.models, key=lambda model: ranks[model] or np.inf)
        self.kept[best] = self._sample(best)
        baselines = [self.baselines.of(measure) for measure in self.measures]
        scores: dict[str, dict[str, Score]] = {model: {} for model in self.models}
        families: list[list[Comparison]] = [[] for _ in self.measures]
        opponents: dict[str, list[Estimate]] = {}
        for model in self.models if self.few else dict.fromkeys([best, *self.models]):
            sample = self._sample(model)
            estimates = [
                measure.estimate(sample, partial(self._sample, model)) for measure in self.measures
            ]
            for at, (measure, own) in enumerate(zip(self.measures, estimates, strict=True)):
                scores[model][measure.name] = _score(measure, sample, own, baselines[at][0])
                families[at] += [
                    compare(measure, (opponent, model), theirs[at], own)
                    for opponent, theirs in opponents.items()
                ]
            if self.few or model == best:
                opponents[model] = estimates
        for family in families:
            with_holm(family)
        found = self._findings(best, opponents[best][0], baselines[0]) if ranks[best] else []
        return Summary(scores, ranks, [each for family in families for each in family], found)

    def _sample(self, model: str) -> Sample:
        return self.kept.get(model) or Sample.of(self.design.by_fold, self.held_out[model]())

    def _measure(self, name: str) -> Measure:
        metric, design = metric_named(name), self.design

        def needs_pooling(model: str) -> bool:
            """A model that has no score either way does not move the others."""
            sample = self._sample(model)
            undefined = isnan(design.value(metric, sample, pool=False))
            return undefined and not isnan(design.pooled(metric, sample))

        pool = design.must_pool(metric)
        if not pool and metric.model_may_undefine:
            pool = any(map(needs_pooling, self.models))
        return Measure(name, metric, design, pool)

    def _merit(self, model: str) -> float:
        return self.measures[0].sign * self.measures[0].value(self._sample(model))

    def _findings(self, best: str, own: Estimate, baseline: tuple[float, Sample]) -> list[Finding]:
        sample, rivals = self._sample(best), len(self.models)
        found = [
            findings.no_better_than_baseline(best, self.measures[0], sample, own, baseline, rivals),
            findings.heavy_tailed_errors(best, self.design, sample),
        ]
        return [finding for finding in found if finding]


def _ranks(merits: Mapping[str, float]) -> dict[str, int | None]:
    ranks: dict[str, int | None] = dict.fromkeys(merits)
    scored = sorted(
        (m for m in merits if not isnan(merits[m])), key=merits.__getitem__, reverse=True
    )
    rank, leading = 0, np.inf
    for place, model in enumerate(scored, start=1):
        if leading - merits[model] > ROUNDING * abs(merits[model]):
            rank, leading = place, merits[model]
        ranks[model] = rank
    return ranks


def _number(value: float) -> float | None:
    return value if isfinite(value) else None


def _score(measure: Measure, sample: Sample, own: Estimate, baseline: float) -> Score:
    metric, defined = measure.metric, own.fold_scores
    if isnan(mean := mean_of(defined)):
        defined = defined[~np.isnan(defined)]
        mean = np.nan if isnan(own.value) else mean_of(defined)
    if isnan(own.value):
        interval: Interval | str = "There is no value."
        reason = f"{measure.name} does not exist where {metric.undefined_when}."
        if not metric.can_score(sample):
            reason = f"{measure.name} needs outputs that this model did not give."
    else:
        interval, reason = interval_of(measure, own), metric.remark(sample) or ""
    return Score(
        value=_number(own.value),
        aggregation="pooled" if measure.pool else "mean",
        mean=_number(mean),
        std=None if isnan(mean) else _number(sqrt(variance_of(defined))),
        pooled=None if isnan(own.value) else _number(own.pooled),
        folds_used=0 if isnan(mean) else len(defined),
        baseline=_number(baseline),
        interval=interval if isinstance(interval, Interval) else None,
        interval_reason=interval if isinstance(interval, str) else None,
        reason=reason or None,
    )
