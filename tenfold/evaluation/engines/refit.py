"""Fits every model on every training fold. It serves any estimator."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from math import ceil
from time import perf_counter
from typing import NamedTuple

from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.engines.base import (
    MAX_GROUP_SIZE,
    Batch,
    Engine,
    Failure,
    ModelGroup,
    RunContext,
)
from tenfold.evaluation.engines.fitting import (
    PreparedFold,
    by_fit,
    by_preprocessing,
    prepare_fold,
    recording_warnings,
)
from tenfold.evaluation.learners.learner import Learner


class RefitEngine(Engine):
    """With the plain `Learner`, which a collector always gets, it defines the answer."""

    name = "refit"

    def __init__(self, learner: type[Learner] = Learner) -> None:
        self._learner = learner

    def plan(self, context: RunContext, candidates: Sequence[Candidate]) -> list[ModelGroup]:
        # Enough for the first round. After it, the dispatcher divides folds by measured cost.
        wanted = ceil(context.slots / context.folds.count)
        groups = []
        for alike in by_preprocessing(candidates):
            fits, share = by_fit(alike), ceil(wanted * len(alike) / len(candidates))
            count = min(len(fits), max(share, ceil(len(fits) / MAX_GROUP_SIZE)))
            groups += [ModelGroup([*chain(*hand)]) for hand in _dealt(fits, count)]
        return groups

    def run(
        self, context: RunContext, candidates: Sequence[Candidate], folds: Ints
    ) -> Iterator[Batch | Failure]:
        new_learner = Learner if context.collect else self._learner
        fits: dict[Candidate, _SharedFit] = {}
        for served in by_fit(candidates):
            try:
                spec = served[0].spec.model_copy(update={"threshold": None})
                fits[served[0]] = _SharedFit(new_learner(spec, context.data, context.seed), served)
            except Exception as error:
                yield from [_failure(each, int(folds[0]), error) for each in served]
        groups = by_preprocessing(fits, lambda each: fits[each].learner.reads_names)
        contexts = [replace(context, data=fits[group[0]].learner.data) for group in groups]
        for fold in map(int, folds):
            if not fits:
                return
            for group, own in zip(groups, contexts, strict=True):
                running = [fits[each] for each in group if each in fits]
                for result in _run_fold(own, running, fold) if running else ():
                    if isinstance(result, Failure):
                        fits.pop(result.candidate, None)
                    yield result


def _dealt(fits: list[list[Candidate]], count: int) -> list[list[list[Candidate]]]:
    """Groups of one size, with like shares of each parameter's values, as those decide the cost."""
    if count == 1:
        return [fits]
    hands: list[list[list[Candidate]]] = [[] for _ in range(count)]
    held = [Counter[object]() for _ in hands]
    for fit in fits:
        spec, fewest = fit[0].spec, min(map(len, hands))
        values = [spec.estimator, *map(repr, spec.params.items())]
        free = (at for at, hand in enumerate(hands) if len(hand) == fewest)
        _, at = min((sum(held[at][value] for value in values), at) for at in free)
        hands[at].append(fit)
        held[at].update(values)
    return hands


class _SharedFit(NamedTuple):
    """A learner without a threshold, and the models that differ from it only by theirs."""

    learner: Learner
    candidates: Sequence[Candidate]


def _run_fold(
    context: RunContext, fits: Sequence[_SharedFit], number: int
) -> Iterator[Batch | Failure]:
    """The learners share their preprocessing, which is fitted once."""
    try:
        fold = prepare_fold(context, fits[0].learner.preprocessor, number)
    except Exception as error:
        yield from [_failure(each, number, error) for fit in fits for each in fit.candidates]
        return
    for fit in fits:
        try:
            yield from _fit(context, fit, fold, fold.seconds / len(fits))
        except Exception as error:
            yield from [_failure(each, number, error) for each in fit.candidates]


def _fit(
    context: RunContext, fit: _SharedFit, fold: PreparedFold, shared_seconds: float
) -> list[Batch]:
    started, data = perf_counter(), context.data
    with recording_warnings() as warned:
        model = fold.fit(fit.learner, context.threads)
        seconds = (perf_counter() - started + shared_seconds) / len(fit.candidates)
        answers = [model.predict_preprocessed(side.features) for side in fold.scored]
    own_seconds = perf_counter() - started if len(fit.candidates) == 1 else 0.0
    batches = []
    for candidate in fit.candidates:
        own = [each.at_threshold(candidate.spec.cutoff, data.positive) for each in answers]
        batch = replace(fold.batch(candidate, own, seconds, warned), own_seconds=own_seconds)
        if candidate.spec.early_stopping:
            batch = replace(batch, rounds=[model.rounds])
        if context.collect is not None:
            fitted = model.at_threshold(candidate.spec.cutoff)
            batch = replace(batch, collected=[context.collect(fitted, data, fold.test.rows)])
        batches.append(batch)
    return batches


def _failure(candidate: Candidate, fold: int, error: Exception) -> Failure:
    if isinstance(error, MemoryError):
        raise error
    return Failure(candidate, fold, f"{type(error).__name__}: {error}")
