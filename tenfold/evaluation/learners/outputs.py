"""A fitted estimator's labels, probabilities and scores, and how they map to the job's classes."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.estimators.nesting import may_write
from tenfold.evaluation.preprocessing.inputs import as_input

_ROUNDING = 1e-6


class ModelOutputs(NamedTuple):
    predicted: NDArray[Any]
    proba: Floats | None = None
    decision: Floats | None = None

    def at_threshold(self, threshold: float | None, positive: int | None) -> "ModelOutputs":
        labels = with_threshold(self.predicted, self.proba, threshold, positive)
        return ModelOutputs(labels, self.proba, self.decision)


def ask(estimator: Any, method: str, features: Any, **keywords: Any) -> Any:
    """None, where it lacks the method."""
    if not hasattr(estimator, method):
        return None
    # The same features are put to its other methods too.
    given = as_input(features, estimator) if may_write(estimator) else features
    return getattr(estimator, method)(given, **keywords)


def outputs(estimator: Any, features: Any, data: Data) -> ModelOutputs:
    """In the estimator's own terms: a column for each class that it was trained on."""
    if data.task == "regression":
        return ModelOutputs(estimator.predict(features))
    methods = ("predict", "predict_proba", "decision_function")
    return ModelOutputs(*(ask(estimator, method, features) for method in methods))


def swapped_back(raw: ModelOutputs) -> ModelOutputs:
    """The outputs of a model that was fitted with its two classes swapped."""
    return ModelOutputs(
        1 - raw.predicted,
        None if raw.proba is None else raw.proba[:, ::-1],
        None if raw.decision is None else -raw.decision,
    )


def aligned(raw: ModelOutputs, trained_on: Ints, data: Data) -> ModelOutputs:
    """In the job's terms, given the classes that the training rows held. Refuses non-numbers."""
    for name, values in zip(("predictions", "probabilities", "decision scores"), raw, strict=True):
        if values is not None and not np.isfinite(values).all():
            raise ValueError(f"The model's {name} hold NaN or infinity.")
    predicted = np.ravel(raw.predicted)
    if data.task == "regression":
        return ModelOutputs(predicted.astype(np.float64, copy=False))
    if not ((predicted >= 0) & (predicted < len(data.classes)) & (predicted % 1 == 0)).all():
        raise ValueError("The model predicted a label that is not one of the target's classes.")
    return ModelOutputs(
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
