"""Asking a fitted estimator about some rows, in as few passes as give the same answers."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.estimators.nesting import is_a
from tenfold.evaluation.learners.logistic import is_plain_logistic, logistic_decision
from tenfold.evaluation.learners.trees import TREES, unchecked

# Their `predict` is the largest of their probabilities, or of their decision scores.
_BY_PROBA = (
    *(*TREES, "BaggingClassifier", "LGBMClassifier"),
    *("RandomForestClassifier", "ExtraTreesClassifier", "CalibratedClassifierCV"),
)
_BY_DECISION = (
    *("LogisticRegression", "LogisticRegressionCV", "LinearSVC", "SGDClassifier", "Perceptron"),
    *("HistGradientBoostingClassifier", "GradientBoostingClassifier", "AdaBoostClassifier"),
)
_ROUNDING = 1e-6


class Outputs(NamedTuple):
    predicted: NDArray[Any]
    proba: Floats | None = None
    decision: Floats | None = None


def outputs(model: Any, features: Any, data: Data, **keywords: Any) -> Outputs:
    """In the model's own terms: a column for each class that it was trained on."""
    features, skipping = unchecked(model, features)

    def ask(method: str) -> Any:
        offered = hasattr(model, method)
        return getattr(model, method)(features, **keywords, **skipping) if offered else None

    if data.task == "regression":
        return Outputs(ask("predict"))
    if is_a(model, "SVC", "NuSVC") and len(model.classes_) > 2 and not model.break_ties:
        return _one_against_one(model, features)._replace(proba=ask("predict_proba"))
    direct = is_plain_logistic(model, features)
    decision = logistic_decision(model, features) if direct else ask("decision_function")
    if decision is not None and (derived := from_decision(model, decision)) is not None:
        return derived
    proba = ask("predict_proba")
    uniform_vote = is_a(model, "KNeighborsClassifier") and model.weights == "uniform"
    if proba is not None and (uniform_vote or is_a(model, *_BY_PROBA)):
        return Outputs(model.classes_[proba.argmax(axis=1)], proba, decision)
    # An SVC breaks ties in its own way.
    two_class_svc = is_a(model, "SVC", "NuSVC") and len(model.classes_) == 2
    if decision is not None and (is_a(model, *_BY_DECISION) or (two_class_svc and decision.all())):
        return Outputs(_best_class(model, decision), proba, decision)
    return Outputs(ask("predict"), proba, decision)


def _one_against_one(model: Any, features: Any) -> Outputs:
    """An SVC's labels and scores from one pass over its support vectors."""
    from sklearn.utils.multiclass import _ovr_decision_function

    pairs = model._decision_function(features)
    decision = _ovr_decision_function(pairs < 0, -pairs, len(model.classes_))
    if not pairs.all():  # A tied pair votes one way in the scores, and the other in the labels.
        return Outputs(model.predict(features), decision=decision)
    votes = np.rint(decision)  # Confidence moves a class's votes by less than a third.
    return Outputs(model.classes_[votes.argmax(axis=1)], decision=decision)


def from_decision(model: Any, decision: Floats) -> Outputs | None:
    """All three outputs, for the models whose probabilities are a function of their scores."""
    if is_a(model, "HistGradientBoostingClassifier", "GradientBoostingClassifier"):
        proba = model._loss.predict_proba(decision)
    elif is_a(model, "LogisticRegression") and decision.ndim > 1:
        proba = softmax(decision, axis=1)
    elif is_a(model, "LogisticRegression"):
        positive = expit(decision)
        proba = np.column_stack([1 - positive, positive])
    else:
        return None
    return Outputs(_best_class(model, decision), proba, decision)


def _best_class(model: Any, decision: Floats) -> Any:
    if decision.ndim > 1:
        return model.classes_[decision.argmax(axis=1)]
    second = decision >= 0 if is_a(model, "GradientBoostingClassifier") else decision > 0
    return model.classes_[second.astype(np.intp)]


def swapped_back(raw: Outputs) -> Outputs:
    """The outputs of a model that was fitted with its two classes swapped."""
    return Outputs(
        1 - raw.predicted,
        None if raw.proba is None else raw.proba[:, ::-1],
        None if raw.decision is None else -raw.decision,
    )


def aligned(raw: Outputs, trained_on: Ints, data: Data) -> Outputs:
    """In the job's terms, given the classes that the training rows held. Refuses non-numbers."""
    for name, values in zip(("predictions", "probabilities", "decision scores"), raw, strict=True):
        if values is not None and not np.isfinite(values).all():
            raise ValueError(f"The model's {name} hold NaN or infinity.")
    predicted = np.ravel(raw.predicted)
    if data.task == "regression":
        return Outputs(predicted.astype(np.float64, copy=False))
    if not ((predicted >= 0) & (predicted < len(data.classes)) & (predicted % 1 == 0)).all():
        raise ValueError("The model predicted a label that is not one of the target's classes.")
    return Outputs(
        predicted.astype(np.int64, copy=False),
        None if raw.proba is None else _aligned_proba(raw.proba, trained_on, data),
        None if raw.decision is None else _aligned_decision(raw.decision, trained_on, data),
    )


def _aligned_proba(proba: Floats, trained_on: Ints, data: Data) -> Floats:
    if np.abs(proba - 0.5).max() > 0.5 + _ROUNDING:
        raise ValueError("The model's probabilities do not lie between 0 and 1.")
    full = np.zeros((len(proba), len(data.classes)))
    full[:, trained_on] = proba if len(trained_on) > 1 else 1.0
    return full


def _aligned_decision(decision: Floats, trained_on: Ints, data: Data) -> Floats:
    if len(data.classes) == 2:
        if len(trained_on) == 1:
            return np.full(len(decision), 1.0 if trained_on[0] else -1.0)
        return np.asarray(decision, dtype=np.float64).reshape(len(decision))
    full = np.full((len(decision), len(data.classes)), -np.inf)
    if len(trained_on) == 2:
        decision = np.column_stack([-decision, decision])
    full[:, trained_on] = decision if len(trained_on) > 1 else 1.0
    return full


def with_threshold(
    predicted: NDArray[Any], proba: Floats | None, threshold: float | None, positive: int | None
) -> NDArray[Any]:
    """The positive class from this probability up; without a threshold, the model's own labels."""
    if threshold is None or proba is None or positive is None:
        return predicted
    return np.where(proba[:, positive] >= threshold, positive, 1 - positive)
