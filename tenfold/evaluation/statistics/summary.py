"""A job's scores, ranks, comparisons and findings, from its held-out predictions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from math import isfinite, isnan
from typing import NamedTuple

import numpy as np

from tenfold.evaluation.core.data import Data
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.core.predictions import Predictions
from tenfold.evaluation.metrics.held_out import HeldOut
from tenfold.evaluation.metrics.registry import metric_named
from tenfold.evaluation.statistics.baselines import Baselines, no_better_than_baseline
from tenfold.evaluation.statistics.comparisons import ALL_PAIRS_UP_TO, ROUNDING, compare_all
from tenfold.evaluation.statistics.design import ResamplingDesign
from tenfold.evaluation.statistics.estimate import AppliedMetric, Estimate
from tenfold.evaluation.statistics.intervals import interval_of
from tenfold.evaluation.statistics.naive import naive_forecast, no_better_than_naive
from tenfold.evaluation.statistics.selection import Selection, selection_bias
from tenfold.evaluation.statistics.variance import SMALL_SKETCH
from tenfold.spec.cv import CV
from tenfold.spec.job import Selected
from tenfold.spec.scores import Comparison, Finding, Interval, Score

_VALUES_KEPT = 4_000_000
"""Up to this many predictions, over all models, are read only once."""
_SUMS_KEPT = 2_000_000
"""Over all models and metrics. Past this, models are paired on sketches of their sums."""
_SUMS_OF_A_GRID = 4_096
"""For each of many regressions, whose fits can be quicker than pairing them row by row."""
_LUCK_OF_A_CUT = 2.0
"""Resampling shows half of it, as those kept share some luck. Found by simulating equal models."""

Loaders = Mapping[str, Callable[[], Predictions]]
Load = Callable[[], HeldOut]


@dataclass(frozen=True)
class Summary:
    scores: dict[str, dict[str, Score]] = field(default_factory=dict)
    ranks: dict[str, int | None] = field(default_factory=dict)
    """By the first metric. Equal values share a rank; a model without a value has none."""
    comparisons: list[Comparison] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    selected: Selected | None = None


class Cut(NamedTuple):
    """A round of a race that stopped some models."""

    share: float
    """Of the job's folds, that had run."""
    loaders: Loaders
    """Of each model that was running, for those folds."""
    kept: Sequence[str]


@np.errstate(all="ignore")  # What does not exist is NaN here, and null in the summary.
def summarise(
    data: Data,
    folds: Folds,
    cv: CV,
    metrics: Sequence[str],
    loaders: Loaders,
    cuts: Sequence[Cut] = (),
) -> Summary:
    """Each of `loaders` loads one model's predictions for every fold, in the splitter's order."""
    if not loaders:
        return Summary()
    design, loads = _open(data, folds, cv, loaders)
    applied = [_applied(name, design, loads) for name in metrics]
    stopped = len({model for cut in cuts for model in cut.loaders} - loaders.keys())
    baselines, kept = Baselines(design), _sums_kept(data, len(loads) + stopped, len(metrics))
    forecast = naive_forecast(design)
    naive = {each: each.value(forecast) if forecast else np.nan for each in applied}
    estimates: dict[AppliedMetric, dict[str, Estimate]] = {each: {} for each in applied}
    scores: dict[str, dict[str, Score]] = {model: {} for model in loaders}
    for model, load in loads.items():
        for each in applied:
            estimates[each][model] = estimate = each.estimate(load, kept)
            scores[model][each.name] = _score(each, estimate, baselines.value(each), naive[each])

    first = applied[0]
    ranks = _ranks({model: first.sign * each.value for model, each in estimates[first].items()})
    best = min(ranks, key=lambda model: ranks[model] or np.inf)
    comparisons = [
        pair for each in applied for pair in compare_all(each, estimates[each], best, stopped)
    ]
    findings = [no_better_than_baseline(best, first, estimates[first], baselines)]
    findings.append(no_better_than_naive(best, first, scores[best][first.name]))
    selected, ranked = None, sum(rank is not None for rank in ranks.values())
    if len(loads) + stopped > 1 and ranked:
        selection = Selection(first, estimates[first], best)
        in_race = [_luck_at(cut, data, folds, cv, metrics) for cut in cuts]
        corrected = {
            each.name: selection.score(
                each, estimates[each], scores[best][each.name], sum(at[each.name] for at in in_race)
            )
            for each in applied
        }
        selected = Selected(model=best, scores=corrected)
        if cv.final_test_size is None:
            own = scores[best][first.name]
            findings.append(selection_bias(selected, first.name, own, ranked + stopped))
    return Summary(scores, ranks, comparisons, [each for each in findings if each], selected)


def _luck_at(
    cut: Cut, data: Data, folds: Folds, cv: CV, metrics: Sequence[str]
) -> dict[str, float]:
    """The luck of outlasting the models stopped here, which those that are left cannot show.

    It is the luck of leading them all less that of leading the ones kept, on the folds so far.
    """
    estimates = estimate_all(data, folds, cv, metrics, cut.loaders)
    first, of_first = next(iter(estimates.items()))
    ranks = _ranks({model: first.sign * of_first[model].value for model in cut.kept})
    leader = min(ranks, key=lambda model: ranks[model] or np.inf)
    among_all = Selection(first, of_first, leader)
    among_kept = Selection(first, {model: of_first[model] for model in cut.kept}, leader)
    weight = _LUCK_OF_A_CUT * cut.share
    return {
        each.name: weight * (among_all.luck(each, found) - among_kept.luck(each, found))
        for each, found in estimates.items()
    }


def estimate_all(
    data: Data, folds: Folds, cv: CV, metrics: Sequence[str], loaders: Loaders
) -> dict[AppliedMetric, dict[str, Estimate]]:
    """Each model's estimate for each metric. The loaders may hold only some of the folds."""
    design, loads = _open(data, folds, cv, loaders)
    found: dict[AppliedMetric, dict[str, Estimate]]
    found = {_applied(name, design, loads): {} for name in metrics}
    kept = _sums_kept(data, len(loads), len(metrics))
    for model, load in loads.items():
        for applied, estimates in found.items():
            estimates[model] = applied.estimate(load, kept)
    return found


def _sums_kept(data: Data, models: int, metrics: int) -> int:
    """How many influence sums to keep for each model and metric, for paired comparisons."""
    kept = max(SMALL_SKETCH, _SUMS_KEPT // (models * metrics)) if models > 1 else 0
    is_grid = models > ALL_PAIRS_UP_TO and data.task == "regression"
    return min(kept, _SUMS_OF_A_GRID) if is_grid else kept


@np.errstate(all="ignore")
def best_model(data: Data, folds: Folds, cv: CV, metric: str, loaders: Loaders) -> str | None:
    """The first model that `summarise` would rank first, without its intervals and tests."""
    if not loaders:
        return None
    design, loads = _open(data, folds, cv, loaders)
    applied = _applied(metric, design, loads)
    ranks = _ranks({model: applied.sign * applied.value(load()) for model, load in loads.items()})
    return next((model for model, rank in ranks.items() if rank == 1), None)


@np.errstate(all="ignore")
def compare_pair(
    data: Data, folds: Folds, cv: CV, metric: str, a: Predictions, b: Predictions
) -> Comparison:
    """As a job with these two models, named `a` and `b`, would compare them."""
    design, loads = _open(data, folds, cv, {"a": lambda: a, "b": lambda: b})
    applied = _applied(metric, design, loads)
    estimates = {name: applied.estimate(load, _SUMS_KEPT // 2) for name, load in loads.items()}
    return compare_all(applied, estimates, "a")[0]


def _open(
    data: Data, folds: Folds, cv: CV, loaders: Loaders
) -> tuple[ResamplingDesign, dict[str, Load]]:
    """The design, and a loader for each model. Only the last model's working arrays are kept."""
    first = next(iter(loaders))
    of_first = loaders[first]()
    design = ResamplingDesign(data, folds, cv, of_first)

    @lru_cache(maxsize=_VALUES_KEPT // (design.predictions * max(1, len(data.classes))))
    def read(model: str) -> Predictions:
        return of_first if model == first else loaders[model]()

    @lru_cache(maxsize=1)
    def load(model: str) -> HeldOut:
        return HeldOut.of(design.by_fold, read(model))

    return design, {model: partial(load, model) for model in loaders}


def _applied(name: str, design: ResamplingDesign, loads: Mapping[str, Load]) -> AppliedMetric:
    metric = metric_named(name)
    unsteady = design.by_fold.count > 1 and design.test_rows < metric.fewest_fold_rows
    pool = unsteady or design.must_pool(metric, (load() for load in loads.values()))
    return AppliedMetric(name, metric, design, pool)


def _ranks(merits: Mapping[str, float]) -> dict[str, int | None]:
    ranks: dict[str, int | None] = dict.fromkeys(merits)
    scored = [model for model, merit in merits.items() if not isnan(merit)]
    rank, leading = 0, np.inf
    for place, model in enumerate(sorted(scored, key=lambda model: -merits[model]), start=1):
        if leading - merits[model] > ROUNDING * abs(merits[model]):
            rank, leading = place, merits[model]
        ranks[model] = rank
    return ranks


def _number(value: float) -> float | None:
    return value if isfinite(value) else None


def _score(applied: AppliedMetric, estimate: Estimate, baseline: float, naive: float) -> Score:
    metric, held_out = applied.metric, estimate.held_out()
    score = Score(
        value=_number(estimate.value),
        aggregation="pooled" if applied.pool else "mean",
        baseline=_number(baseline),
        naive=_number(naive),
    )
    if score.value is None:
        score.interval_reason = "There is no value."
        score.reason = f"{applied.name} does not exist where {metric.undefined_when}."
        if not metric.can_score(held_out):
            score.reason = f"{applied.name} needs outputs that this model did not give."
        return score
    interval = interval_of(applied, estimate)
    filled = {
        "mean": _number(estimate.mean),
        "std": _number(estimate.variance**0.5),
        "pooled": _number(estimate.pooled),
        "folds_used": estimate.folds_used,
        "reason": " ".join(filter(None, [_partial(applied, estimate), metric.remark(held_out)]))
        or None,
        "interval" if isinstance(interval, Interval) else "interval_reason": interval,
    }
    return score.model_copy(update=filled)


def _partial(applied: AppliedMetric, estimate: Estimate) -> str | None:
    folds = applied.design.by_fold.count
    if applied.pool or estimate.folds_used == folds:
        return None
    return f"It rests on {estimate.folds_used:,} of the {folds:,} folds: the others lack a class."
