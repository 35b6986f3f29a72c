"""Driving an engine through one unit of work."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from time import perf_counter

import numpy as np

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.core.predictions import Predictions
from tenfold.evaluation.engines.base import Batch, Engine, Failure, RunContext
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
    """How many of the folds were attempted. Those among them with no score were declined."""
    seconds_per_fold: float = 0.0
    scored: dict[int, Scored] = field(default_factory=dict)
    failures: dict[int, Failure] = field(default_factory=dict)


def _encodable(said: str) -> str:
    """An estimator's words may hold a lone surrogate, which no store or response can."""
    return said.encode(errors="backslashreplace").decode()


def _score_table(work: RunContext, predictions: Predictions) -> Floats:
    scores = score_folds(work.metrics, predictions, work.data)
    return np.column_stack([scores[metric] for metric in work.metrics])


def _merged(work: RunContext, batches: list[Batch], train_scores: list[Floats]) -> Scored:
    order = np.argsort(np.concatenate([batch.test.folds for batch in batches]), kind="stable")
    chosen = [params for batch in batches for params in batch.chosen_params or ()]
    warnings = dict.fromkeys(warning for batch in batches for warning in batch.warnings)
    whole = Batch(
        candidate=batches[0].candidate,
        test=Predictions.joined([batch.test for batch in batches]),
        fit_seconds=np.concatenate([batch.fit_seconds for batch in batches])[order],
        chosen_params=[chosen[at] for at in order] if chosen else None,
        warnings=[_encodable(each) for each in warnings][:MOST_WARNINGS],
    )
    on_train = np.concatenate(train_scores)[order] if train_scores else None
    return Scored(whole, _score_table(work, whole.test), on_train)


def run_unit(
    engine: Engine,
    work: RunContext,
    candidates: Sequence[Candidate],
    folds: Ints,
    patience: TimeBudget | None = None,
) -> UnitResult:
    result = UnitResult(reached=len(folds))
    batches: dict[int, list[Batch]] = defaultdict(list)
    train_scores: dict[int, list[Floats]] = defaultdict(list)
    latest_fold = dict.fromkeys((candidate.index for candidate in candidates), -1)
    started = fold_started = perf_counter()
    for answer in engine.run(work, candidates, folds):
        model = answer.candidate.index
        if isinstance(answer, Failure):
            result.failures.setdefault(model, replace(answer, message=_encodable(answer.message)))
            latest_fold.pop(model, None)
        elif model in latest_fold:
            # Training predictions are scored at once: kept, they would outgrow the table.
            if answer.train is not None:
                train_scores[model].append(_score_table(work, answer.train))
            batches[model].append(replace(answer, train=None))
            latest_fold[model] = int(answer.test.folds[-1])
        if patience and len(level := set(latest_fold.values())) == 1 and -1 not in level:
            moment = perf_counter()
            fold_seconds, fold_started = moment - fold_started, moment
            if fold_seconds > patience.fold_seconds or moment - started > patience.unit_seconds:
                result.reached = int(np.searchsorted(folds, level.pop(), side="right"))
                break
    result.seconds_per_fold = (perf_counter() - started) / result.reached
    for model in latest_fold.keys() & batches.keys():
        result.scored[model] = _merged(work, batches[model], train_scores[model])
    return result
