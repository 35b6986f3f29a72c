"""What an ensemble would say had it stopped at each of several sizes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np

from tenfold.evaluation.core.data import Data
from tenfold.evaluation.learners.learner import FORESTS
from tenfold.evaluation.learners.outputs import Outputs, from_decision, outputs

Stages = Callable[[Any, Any, Sequence[int], Data], Iterator[Outputs]]
"""From the largest model, some features and ascending sizes, to the outputs at each size."""


class Family(NamedTuple):
    size_parameter: str
    stages: Stages


def _forest(model: Any, features: Any, sizes: Sequence[int], data: Data) -> Iterator[Outputs]:
    """Trees draw their seeds in turn, so a small forest is the start of a large one."""
    features = model._validate_X_predict(features)
    method = "predict" if data.task == "regression" else "predict_proba"
    total: Any = 0.0
    for count, tree in enumerate(model.estimators_, start=1):
        total = total + getattr(tree, method)(features, check_input=False)
        if count in sizes:
            mean = total / count
            if data.task == "regression":
                yield Outputs(mean)
            else:
                yield Outputs(model.classes_[mean.argmax(axis=1)], mean)


def _gradient(model: Any, features: Any, sizes: Sequence[int], data: Data) -> Iterator[Outputs]:
    if data.task == "regression":
        yield from map(Outputs, _at_sizes(model.staged_predict(features), sizes))
        return
    for decision in _at_sizes(model.staged_decision_function(features), sizes):
        flat = decision.ravel() if decision.ndim > 1 and decision.shape[1] == 1 else decision
        if (derived := from_decision(model, flat)) is not None:
            yield derived


def _at_sizes(stages: Iterable[Any], sizes: Sequence[int]) -> Iterator[Any]:
    """Past the point where it stopped early, every size is the same model."""
    count, stage = 0, None
    for count, stage in enumerate(stages, start=1):
        if count in sizes:
            yield stage.copy()
    yield from (np.array(stage) for size in sizes if size > count)


def _adaptive(model: Any, features: Any, sizes: Sequence[int], data: Data) -> Iterator[Outputs]:
    for size in sizes:
        prefix = copy(model)
        prefix.estimators_ = model.estimators_[:size]
        prefix.estimator_weights_ = model.estimator_weights_[:size]
        yield outputs(prefix, features, data)


def _lightgbm(model: Any, features: Any, sizes: Sequence[int], data: Data) -> Iterator[Outputs]:
    if model.booster_.current_iteration() < model.n_estimators:
        raise ValueError("Rounds that found no split left no tree, so trees do not count rounds.")
    return (outputs(model, features, data, num_iteration=size) for size in sizes)


def _xgboost(model: Any, features: Any, sizes: Sequence[int], data: Data) -> Iterator[Outputs]:
    return (outputs(model, features, data, iteration_range=(0, size)) for size in sizes)


def _both_tasks(stem: str, family: Family) -> dict[str, Family]:
    return {f"{stem}Classifier": family, f"{stem}Regressor": family}


FAMILIES = (
    dict.fromkeys(FORESTS, Family("n_estimators", _forest))
    | _both_tasks("GradientBoosting", Family("n_estimators", _gradient))
    | _both_tasks("HistGradientBoosting", Family("max_iter", _gradient))
    | _both_tasks("AdaBoost", Family("n_estimators", _adaptive))
    | _both_tasks("LGBM", Family("n_estimators", _lightgbm))
    | _both_tasks("XGB", Family("n_estimators", _xgboost))
)
