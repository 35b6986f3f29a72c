"""Fits one model to many targets at once, sharing each fold's preprocessing and factorisation."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.core.candidates import own_data
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.engines.base import RunContext
from tenfold.evaluation.engines.fitting import prepare_fold, recording_warnings
from tenfold.evaluation.engines.one_form import is_dense, taken_apart
from tenfold.evaluation.engines.quick.learner import QuickLearner
from tenfold.evaluation.engines.swapped_columns import is_column_by_column
from tenfold.evaluation.estimators.build import build_estimator
from tenfold.evaluation.preprocessing.auto import plan_of
from tenfold.spec.models import ModelSpec

VALUES_AT_ONCE = 4_000_000

_PLAIN_OPTIONS = {"estimator", "params", "name", "preprocess", "features", "exclude"}
_SHARED_WITH_PARAMETERS = {
    "Ridge": {"alpha", "fit_intercept", "random_state"},
    "LinearRegression": {"fit_intercept"},
    "GaussianNB": {"var_smoothing"},
    "MultinomialNB": {"alpha"},
    "BernoulliNB": {"alpha"},
}


def most_at_once(data: Data, spec: ModelSpec) -> int | None:
    """How many targets to give `predict`, or None if it does not serve this model."""
    spec = taken_apart(spec, data)
    allowed = _SHARED_WITH_PARAMETERS.get(str(spec.estimator))
    is_plain = spec.model_dump(exclude_defaults=True).keys() <= _PLAIN_OPTIONS
    if allowed is None or not (is_plain and spec.params.keys() <= allowed):
        return None
    if not isinstance(alpha := spec.params.get("alpha", 1), int | float) or alpha <= 0:
        return None
    if data.weight is not None or not is_column_by_column(spec):
        return None
    if not is_dense(spec.preprocess, own_data(spec, data)):
        return None
    if spec.preprocess == "auto" and plan_of(own_data(spec, data)).target_encoded:
        return None
    return max(1, VALUES_AT_ONCE // (max(len(data), len(data.features)) * (len(data.classes) or 1)))


def predict(
    context: RunContext, spec: ModelSpec, targets: NDArray[Any]
) -> tuple[NDArray[Any], Floats | None]:
    """Held-out predictions and probabilities, by target and row. No row is tested twice."""
    spec = taken_apart(spec, context.data)
    classes, estimator = len(context.data.classes), build_estimator(spec)
    preprocessor = QuickLearner(spec, context.data, context.seed).preprocessor
    predicted, proba = np.zeros_like(targets), np.zeros((*targets.shape, classes))
    for number in range(context.folds.count):
        fold = prepare_fold(context, preprocessor, number)
        train, test = (np.asarray(side.features, np.float64) for side in (fold.train, fold.test))
        trained, rows = targets[:, fold.train.rows], fold.test.rows
        if classes:
            joint = _joint_log_likelihood(estimator, train, trained, test, classes)
            odds = np.exp(joint - joint.max(axis=0))
            predicted[:, rows] = joint.argmax(axis=0)
            proba[:, rows] = np.moveaxis(odds / odds.sum(axis=0), 0, -1)
        else:
            with recording_warnings():
                estimator.fit(train, trained.T)
            predicted[:, rows] = estimator.predict(test).T
    return predicted, proba if classes else None


def _joint_log_likelihood(
    model: Any, train: Floats, targets: Ints, test: Floats, classes: int
) -> Floats:
    """By class, target and test row."""
    member = (targets == np.arange(classes)[:, None, None]).reshape(-1, len(train)).astype(float)
    counts = member.sum(axis=1, keepdims=True)
    likelihood = _LIKELIHOODS[type(model).__name__](model, train, member, counts.clip(1), test)
    with np.errstate(divide="ignore"):
        likelihood += np.log(counts)
    return likelihood.reshape(classes, len(targets), len(test))


def _gaussian(model: Any, train: Floats, member: Floats, counts: Floats, test: Floats) -> Floats:
    centre, smoothing = train.mean(axis=0), model.var_smoothing * train.var(axis=0).max()
    train, test = train - centre, test - centre
    mean = member @ train / counts
    variance = (member @ train**2 / counts - mean**2).clip(0) + smoothing
    constant = (mean**2 / variance + np.log(variance)).sum(axis=1, keepdims=True)
    return np.asarray((mean / variance) @ test.T - (0.5 / variance) @ (test**2).T - constant / 2)


def _multinomial(model: Any, train: Floats, member: Floats, _: Floats, test: Floats) -> Floats:
    totals = member @ train + model.alpha
    return np.asarray(np.log(totals / totals.sum(axis=1, keepdims=True)) @ test.T)


def _bernoulli(model: Any, train: Floats, member: Floats, counts: Floats, test: Floats) -> Floats:
    chance = (member @ (train > 0) + model.alpha) / (counts + 2 * model.alpha)
    return np.asarray(np.log(chance) @ (test > 0).T + np.log1p(-chance) @ (test <= 0).T)


_LIKELIHOODS: dict[str, Callable[[Any, Floats, Floats, Floats, Floats], Floats]] = {
    "GaussianNB": _gaussian,
    "MultinomialNB": _multinomial,
    "BernoulliNB": _bernoulli,
}
