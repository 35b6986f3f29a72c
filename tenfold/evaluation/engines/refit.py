"""Fits every model on every training fold. It serves any estimator."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import ceil
from time import perf_counter

from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.engines.base import Batch, Engine, Failure, ModelGroup, RunContext
from tenfold.evaluation.engines.fitting import (
    PreparedFold,
    by_preprocessing,
    prepare_fold,
    recording_warnings,
)
from tenfold.evaluation.learners.learner import Learner

MAX_GROUP_SIZE = 32
UNITS_PER_SLOT = 2


class RefitEngine(Engine):
    """With the plain `Learner`, which a collector always gets, it defines the answer."""

    name = "refit"

    def __init__(self, learner: type[Learner] = Learner) -> None:
        self._learner = learner

    def plan(self, context: RunContext, candidates: Sequence[Candidate]) -> list[ModelGroup]:
        slots = context.slots
        wanted = ceil(UNITS_PER_SLOT * slots / context.folds.count) if slots > 1 else 1
        groups = []
        for alike in by_preprocessing(candidates):
            share = ceil(wanted * len(alike) / len(candidates))
            count = min(len(alike), max(share, ceil(len(alike) / MAX_GROUP_SIZE)))
            # Dealt in turn, as a grid's cost tends to rise along it.
            groups += [ModelGroup(alike[first::count]) for first in range(count)]
        return groups

    def run(
        self, context: RunContext, candidates: Sequence[Candidate], folds: Ints
    ) -> Iterator[Batch | Failure]:
        new_learner = Learner if context.collect else self._learner
        learners: dict[Candidate, Learner] = {}
        for candidate in candidates:
            try:
                learners[candidate] = new_learner(candidate.spec, context.data, context.seed)
            except Exception as error:
                yield _failure(candidate, int(folds[0]), error)
        groups = by_preprocessing(learners, lambda each: learners[each].reads_names)
        for fold in map(int, folds):
            if not learners:
                return
            for group in groups:
                running = {each: learners[each] for each in group if each in learners}
                for result in _run_fold(context, running, fold) if running else ():
                    if isinstance(result, Failure):
                        del learners[result.candidate]
                    yield result


def _run_fold(
    context: RunContext, learners: dict[Candidate, Learner], number: int
) -> Iterator[Batch | Failure]:
    """The learners share their preprocessing, which is fitted once."""
    try:
        fold = prepare_fold(context, next(iter(learners.values())).preprocessor, number)
    except Exception as error:
        yield from [_failure(candidate, number, error) for candidate in learners]
        return
    for candidate, learner in learners.items():
        try:
            yield _fit(context, candidate, learner, fold, fold.seconds / len(learners))
        except Exception as error:
            yield _failure(candidate, number, error)


def _fit(
    context: RunContext,
    candidate: Candidate,
    learner: Learner,
    fold: PreparedFold,
    shared_seconds: float,
) -> Batch:
    started = perf_counter()
    with recording_warnings() as warned:
        model = fold.fit(learner, context.threads)
        seconds = perf_counter() - started + shared_seconds
        answers = [model.predict_preprocessed(side.features) for side in fold.scored_sides(context)]
    batch = fold.batch(candidate, answers, seconds, warned)
    if context.collect is None:
        return batch
    return replace(batch, collected=[context.collect(model, context.data, fold.test.rows)])


def _failure(candidate: Candidate, fold: int, error: Exception) -> Failure:
    if isinstance(error, MemoryError):
        raise error
    return Failure(candidate, fold, f"{type(error).__name__}: {error}")
