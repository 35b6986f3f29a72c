"""Nested cross-validation: each training fold chooses its own parameters."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import inf, isnan
from time import perf_counter
from typing import NamedTuple

import numpy as np

from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.core.grids import choices_of
from tenfold.evaluation.core.predictions import Predictions
from tenfold.evaluation.engines.base import Batch, Engine, Failure, ModelGroup, RunContext
from tenfold.evaluation.engines.fallback import declined_folds, first_serving
from tenfold.evaluation.engines.thresholds import at_threshold, best_threshold, label_metric
from tenfold.evaluation.metrics.registry import greater_is_better, metric_named
from tenfold.evaluation.metrics.scoring import mean_of, score_folds, value_of
from tenfold.evaluation.splitters import make_folds, measure
from tenfold.evaluation.statistics.race import Entrant, Race
from tenfold.spec.base import Params
from tenfold.spec.cv import CV
from tenfold.spec.models import ModelSpec
from tenfold.spec.problem import TenfoldError

MOST_PREDICTIONS = 20_000_000
"""Held at once, inside one training fold."""

_Answers = dict[Candidate, list[Predictions]]
_Errors = dict[Candidate, str]


def tuning_metrics(model: ModelSpec, metrics: Sequence[str]) -> list[str]:
    """The job's first metric, and then the one that chooses a threshold, if that is another."""
    if model.tune is None:
        return []
    chooses_threshold = model.threshold == "tune" or model.lists_thresholds(*model.tune.grids)
    for_labels = label_metric(metrics) if chooses_threshold else None
    return list(dict.fromkeys([metrics[0], for_labels or metrics[0]]))


def too_quick_to_race(
    engines: Sequence[Engine], context: RunContext, candidates: Sequence[Candidate]
) -> set[Candidate]:
    """Those whose engine runs many folds at once, for less than rounds would cost."""
    groups = (group for _, group in first_serving(engines, context, candidates))
    return {each for group in groups if group.folds_per_unit for each in group.candidates}


class TuningEngine(Engine):
    name = "tuning"

    def __init__(self, engines: Sequence[Engine]) -> None:
        """The engines that run the combinations, in order. The last must serve any model."""
        self._engines = engines

    def plan(self, context: RunContext, candidates: Sequence[Candidate]) -> list[ModelGroup]:
        return [ModelGroup([each]) for each in candidates if each.spec.tune is not None]

    def run(
        self, context: RunContext, candidates: Sequence[Candidate], folds: Ints
    ) -> Iterator[Batch | Failure]:
        searches = [_Search(self._engines, context, each) for each in candidates]
        for fold in folds.tolist():
            for search in list(searches):
                answer = search.run(fold)
                if isinstance(answer, Failure):
                    searches.remove(search)
                yield answer


class _Merit(NamedTuple):
    gains: list[float]
    """By each of the tuning metrics. Greater is better."""
    threshold: float | None


class _Search:
    """One tuned model."""

    def __init__(self, engines: Sequence[Engine], context: RunContext, tuned: Candidate) -> None:
        self._engines, self._context, self._tuned = engines, context, tuned
        spec, tune = tuned.spec, tuned.spec.tune
        if tune is None or tune.cv is None:
            raise ValueError(f"{tuned.name} has no inner splits: its request is not resolved.")
        own_seed = spec.params.get("random_state")
        self._cv: CV = tune.cv
        self._races, self._undefined_as_zero = tune.race, tune.undefined_as_zero
        self._choices = choices_of(tune, own_seed if isinstance(own_seed, int) else context.seed)
        self._tunes_threshold = spec.threshold == "tune"
        self._trials = [self._trial(at, choice) for at, choice in enumerate(self._choices)]

    def _trial(self, index: int, choice: Params) -> Candidate:
        spec = self._tuned.spec.with_choice(choice)
        threshold = None if self._tunes_threshold else spec.threshold
        spec = spec.model_copy(update={"tune": None, "threshold": threshold})
        return replace(self._tuned, index=index, spec=spec)

    def run(self, fold: int) -> Batch | Failure:
        context, started = self._context, perf_counter()
        try:
            merits, failures = self._try_all(context.folds.split(fold)[0])
        except TenfoldError as error:
            return Failure(self._tuned, fold, f"In tune.cv, inside this training fold: {error}")
        if not merits:
            lacking = " or ".join(tuning_metrics(self._tuned.spec, context.metrics))
            cause = next(iter(failures), f"{lacking} has no value on the inner folds.")
            tried = "combination in tune.grid" if any(self._choices) else "threshold"
            return Failure(self._tuned, fold, f"No {tried} has a score. {cause}")
        best = max(sorted(merits), key=lambda at: merits[at].gains)
        winner, chosen = self._trials[best], self._choices[best]
        if self._tunes_threshold:
            found = {"threshold": merits[best].threshold}
            winner = replace(winner, spec=winner.spec.model_copy(update=found))
            chosen = chosen | found
        searched = perf_counter() - started
        answer = next(self._engines[-1].run(context, [winner], np.array([fold])))
        if isinstance(answer, Failure):
            return replace(answer, candidate=self._tuned)
        passed_over = [f"FitFailedWarning: A combination was passed over. {e}" for e in failures]
        return replace(
            answer,
            candidate=self._tuned,
            fit_seconds=answer.fit_seconds + searched,
            chosen_params=[chosen],
            warnings=[*answer.warnings, *passed_over],
        )

    def _try_all(self, train: Ints) -> tuple[dict[int, _Merit], list[str]]:
        """The merit of each combination that has one, and what went wrong."""
        data = self._context.data.take(train)
        folds = make_folds(self._cv, data)
        inner = replace(
            self._context, data=data, folds=folds, train_scores=False, slots=1, collect=None
        )
        held = measure(self._cv, data).test_rows * (2 + 2 * len(data.classes))
        step = max(1, MOST_PREDICTIONS // held)
        merits, failures = {}, []
        for start in range(0, len(self._trials), step):
            trials = self._trials[start : start + step]
            if self._races:
                answers, errors = self._race(inner, trials)
            else:
                answers, errors = _run_all(self._engines, inner, trials, np.arange(folds.count))
            failures += [f"{self._choices[trial.index]}: {why}" for trial, why in errors.items()]
            for trial, parts in answers.items():
                if merit := self._merit(Predictions.joined(parts), data):
                    merits[trial.index] = merit
        return merits, failures

    def _race(self, inner: RunContext, trials: Sequence[Candidate]) -> tuple[_Answers, _Errors]:
        """The answers of the combinations that were not stopped."""
        race = Race(inner.data, inner.folds, self._cv, inner.metrics[0])
        quick = too_quick_to_race(self._engines, inner, trials)
        by_name = {str(each.index): each for each in trials}
        answers: _Answers = {each: [] for each in trials}
        errors: _Errors = {}

        def entrant(trial: Candidate) -> Entrant:
            ran = sum(len(part.folds) for part in answers[trial])
            return Entrant(ran, partial(self._so_far, answers[trial], inner), trial not in quick)

        while True:
            entrants = {name: entrant(each) for name, each in by_name.items() if each not in errors}
            if not (to_run := race.standing(entrants, any_failed=bool(errors)).to_run):
                break
            for names, folds in to_run:
                more, failed = _run_all(self._engines, inner, [by_name[n] for n in names], folds)
                errors |= failed
                for trial, parts in more.items():
                    answers[trial] += parts
        whole = (by_name[n] for n, each in entrants.items() if each.folds_run == inner.folds.count)
        return {trial: answers[trial] for trial in whole}, errors

    def _so_far(self, parts: list[Predictions], inner: RunContext) -> Predictions:
        """At their best threshold, if one is to be chosen and the first metric feels it."""
        held, metric = Predictions.joined(parts), label_metric(inner.metrics[:1])
        if not (self._tunes_threshold and metric):
            return held
        threshold = best_threshold(metric, held, inner.data)
        return held if threshold is None else at_threshold(held, threshold, inner.data)

    def _merit(self, held: Predictions, data: Data) -> _Merit | None:
        metrics, threshold = tuning_metrics(self._tuned.spec, self._context.metrics), None
        if self._tunes_threshold:
            if (threshold := best_threshold(metrics[-1], held, data)) is None:
                return None
            if len(self._trials) == 1:
                return _Merit([], threshold)
            held = at_threshold(held, threshold, data)
        gains = [
            self._value(name, held, data) * (1 if greater_is_better(name) else -1)
            for name in metrics
        ]
        if isnan(gains[0]):
            return None
        return _Merit([-inf if isnan(each) else each for each in gains], threshold)

    def _value(self, metric: str, held: Predictions, data: Data) -> float:
        # Only where 0 is the worst score: a fold without one must not help.
        if self._undefined_as_zero and metric_named(metric).low == 0 and greater_is_better(metric):
            return mean_of(np.nan_to_num(score_folds([metric], held, data)[metric]))
        return value_of(metric, held, data, self._cv)


def _run_all(
    engines: Sequence[Engine], context: RunContext, trials: Sequence[Candidate], wanted: Ints
) -> tuple[_Answers, _Errors]:
    """Each combination's predictions on these inner folds, or else its error."""
    answers: _Answers = {trial: [] for trial in trials}
    errors: _Errors = {}

    def run(engine: Engine, group: Sequence[Candidate], folds: Ints) -> None:
        for answer in engine.run(context, group, folds):
            if isinstance(answer, Failure):
                errors.setdefault(answer.candidate, answer.message)
                answers.pop(answer.candidate, None)
            elif answer.candidate in answers:
                answers[answer.candidate].append(answer.test)

    for engine, group in first_serving(engines[:-1], context, trials):
        run(engine, group.candidates, wanted)
    for lacking, folds in declined_folds(answers, wanted):
        run(engines[-1], lacking, folds)
    return answers, errors
