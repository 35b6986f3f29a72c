"""Runs an engine on one unit's models and folds, and scores its predictions."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from time import perf_counter

import numpy as np

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.core.predictions import Predictions
from tenfold.evaluation.engines.base import Batch, Engine, Failure, RunContext
from tenfold.evaluation.engines.fallback import Declined, declined_folds
from tenfold.evaluation.metrics.scoring import score_folds

MOST_WARNINGS = 20


@dataclass(frozen=True)
class TimeBudget:
    """When a packed unit should stop between folds, and hand the rest back."""

    fold_seconds: float
    unit_seconds: float


@dataclass(frozen=True)
class Scored:
    """One model's folds, ascending, with a row of scores for each."""

    batch: Batch
    scores: Floats
    train_scores: Floats | None


@dataclass
class UnitResult:
    reached: int
    """How many of the folds were attempted."""
    seconds_per_fold: float = 0.0
    scored: dict[int, Scored] = field(default_factory=dict)
    failures: dict[int, Failure] = field(default_factory=dict)
    declined: Declined = field(default_factory=list)


def _encodable(message: str) -> str:
    """An estimator's message may hold a lone surrogate, which UTF-8 cannot encode."""
    return message.encode(errors="backslashreplace").decode()


def _score_table(context: RunContext, predictions: Predictions) -> Floats:
    scores = score_folds(context.metrics, predictions, context.data)
    return np.column_stack([scores[metric] for metric in context.metrics])


def _merged(context: RunContext, batches: list[Batch], train_scores: list[Floats]) -> Scored:
    order = np.argsort(np.concatenate([batch.test.folds for batch in batches]), kind="stable")
    chosen = [params for batch in batches for params in batch.chosen_params or ()]
    rounds = [count for batch in batches for count in batch.rounds or ()]
    collected = [value for batch in batches for value in batch.collected or ()]
    warnings = dict.fromkeys(warning for batch in batches for warning in batch.warnings)
    whole = Batch(
        candidate=batches[0].candidate,
        test=Predictions.joined([batch.test for batch in batches]),
        fit_seconds=np.concatenate([batch.fit_seconds for batch in batches])[order],
        own_seconds=sum(batch.own_seconds for batch in batches),
        chosen_params=[chosen[at] for at in order] if chosen else None,
        rounds=[rounds[at] for at in order] if rounds else None,
        warnings=[_encodable(each) for each in warnings][:MOST_WARNINGS],
        collected=[collected[at] for at in order] if collected else None,
    )
    on_train = np.concatenate(train_scores)[order] if train_scores else None
    return Scored(whole, _score_table(context, whole.test), on_train)


def run_unit(
    engine: Engine,
    context: RunContext,
    candidates: Sequence[Candidate],
    folds: Ints,
    budget: TimeBudget | None = None,
) -> UnitResult:
    result = UnitResult(reached=len(folds))
    batches: dict[int, list[Batch]] = defaultdict(list)
    train_scores: dict[int, list[Floats]] = defaultdict(list)
    latest_fold = dict.fromkeys((candidate.index for candidate in candidates), -1)
    started = fold_started = perf_counter()
    for answer in engine.run(context, candidates, folds):
        model = answer.candidate.index
        if isinstance(answer, Failure):
            result.failures.setdefault(model, replace(answer, message=_encodable(answer.message)))
            latest_fold.pop(model, None)
        elif model in latest_fold:
            # Training predictions are scored at once: kept, they would outgrow the table.
            if answer.train is not None:
                train_scores[model].append(_score_table(context, answer.train))
            batches[model].append(replace(answer, train=None))
            latest_fold[model] = int(answer.test.folds[-1])
        if budget and len(level := set(latest_fold.values())) == 1 and -1 not in level:
            moment = perf_counter()
            fold_seconds, fold_started = moment - fold_started, moment
            if fold_seconds > budget.fold_seconds or moment - started > budget.unit_seconds:
                result.reached = int(np.searchsorted(folds, level.pop(), side="right"))
                break
    result.seconds_per_fold = (perf_counter() - started) / result.reached
    for model in latest_fold.keys() & batches.keys():
        result.scored[model] = _merged(context, batches[model], train_scores[model])
    unfailed = (each for each in candidates if each.index in latest_fold)
    answers = {each: [batch.test for batch in batches[each.index]] for each in unfailed}
    result.declined = declined_folds(answers, folds[: result.reached])
    return result
