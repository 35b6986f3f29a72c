"""For engines that fit on each fold: preprocessing a fold once for several models."""

import json
import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np

from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.core.predictions import Predictions
from tenfold.evaluation.engines.base import Batch, RunContext
from tenfold.evaluation.engines.bins import SharedBins
from tenfold.evaluation.engines.quick.steps import QuickSteps
from tenfold.evaluation.learners.learner import FittedModel, Learner
from tenfold.evaluation.learners.outputs import ModelOutputs
from tenfold.evaluation.preprocessing.inputs import Preprocessor, RawFeatures, TrainSet

_BEFORE_THE_FIT = {"preprocess", "resample", "early_stopping"}
_AFTER_THE_FIT = {"name", "threshold"}


def by_columns(candidates: Iterable[Candidate]) -> list[list[Candidate]]:
    return _grouped(candidates, _columns)


def by_fit(candidates: Sequence[Candidate]) -> list[list[Candidate]]:
    """Groups that differ only in their thresholds, and so need one fit."""
    if all(each.spec.threshold is None for each in candidates):
        return [[each] for each in candidates]
    return _grouped(candidates, lambda each: repr(each.spec.model_dump(exclude=_AFTER_THE_FIT)))


def by_preprocessing(
    candidates: Iterable[Candidate], shared: Callable[[Candidate], Hashable | None] = lambda _: ()
) -> list[list[Candidate]]:
    """Groups with equal columns, preprocessing and `shared`. None from that leaves a model out."""

    def key(candidate: Candidate) -> Hashable | None:
        if (common := shared(candidate)) is None:
            return None
        preprocess = json.dumps(candidate.spec.model_dump(include=_BEFORE_THE_FIT))
        return _columns(candidate), preprocess, common

    return _grouped(candidates, key)


def _columns(candidate: Candidate) -> Hashable:
    return tuple(candidate.spec.features or ()), frozenset(candidate.spec.exclude or ())


def _grouped(
    candidates: Iterable[Candidate], key: Callable[[Candidate], Hashable | None]
) -> list[list[Candidate]]:
    groups: dict[Hashable, list[Candidate]] = {}
    for candidate in candidates:
        if (found := key(candidate)) is not None:
            groups.setdefault(found, []).append(candidate)
    return list(groups.values())


@dataclass(frozen=True)
class PreparedRows:
    rows: Ints
    features: Any


@dataclass(frozen=True)
class PreparedFold:
    number: int
    train: PreparedRows
    scored: Sequence[PreparedRows]
    """The test rows, then the training rows if they are scored."""
    train_set: TrainSet
    preprocessor: Preprocessor
    """Fitted."""
    seconds: float
    warnings: Sequence[str]
    bins: SharedBins

    def fit(self, learner: Learner, threads: int = 1) -> FittedModel:
        with self.bins.serving(learner.spec.estimator):
            return learner.fit_preprocessed(
                self.train_set, self.preprocessor, self.train.features, threads
            )

    @property
    def test(self) -> PreparedRows:
        return self.scored[0]

    def batch(
        self,
        candidate: Candidate,
        answers: Sequence[ModelOutputs],
        seconds: float,
        warned: Sequence[str],
    ) -> Batch:
        """`answers` has the outputs for each of `scored`."""
        test, *train = (
            self._predictions(side.rows, answer)
            for side, answer in zip(self.scored, answers, strict=True)
        )
        distinct = tuple(dict.fromkeys([*self.warnings, *warned]))
        return Batch(
            candidate, test, np.array([seconds]), next(iter(train), None), warnings=distinct
        )

    def _predictions(self, rows: Ints, answer: ModelOutputs) -> Predictions:
        if len(answer.predicted) != len(rows):
            raise ValueError(
                f"The model made {len(answer.predicted)} predictions for {len(rows)} rows."
            )
        return Predictions(np.array([self.number]), np.array([0, len(rows)]), rows, *answer)


def prepare_fold(context: RunContext, preprocess: Preprocessor, fold: int) -> PreparedFold:
    started = perf_counter()
    train, test = context.folds.split(fold)
    train_set, fitted = TrainSet.of(context.data, train), copy(preprocess)
    if context.shared_steps and isinstance(fitted, QuickSteps):
        fitted.shared = context.shared_steps
    with recording_warnings() as warned:
        train_side = PreparedRows(train, fitted.fit_transform(train_set))
        # A target encoder, say, gives its training rows other values in a fit than after it.
        scored = [
            PreparedRows(rows, fitted.transform(RawFeatures(context.data, rows)))
            for rows in ([test, train] if context.train_scores else [test])
        ]
    seconds = perf_counter() - started
    bins = SharedBins(context.spare_bytes // (1 + 8 * getattr(train_side.features, "size", 0)))
    return PreparedFold(fold, train_side, scored, train_set, fitted, seconds, warned, bins)


@contextmanager
def recording_warnings() -> Iterator[list[str]]:
    """Run scikit-learn on parameters that are already checked, and collect its warnings."""
    from sklearn import config_context

    warned: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        with config_context(skip_parameter_validation=True):
            yield warned
    warned.extend(f"{each.category.__name__}: {each.message}" for each in caught)
