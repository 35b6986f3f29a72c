"""How an estimator takes a weight for each row, if it can."""

import inspect
from typing import Any

from tenfold.evaluation.estimators.nesting import children, is_a

_PASS_THEM_ON = (
    *("VotingClassifier", "VotingRegressor", "StackingClassifier", "StackingRegressor"),
    *("TransformedTargetRegressor", "CalibratedClassifierCV", "RANSACRegressor"),
)


def weight_argument(estimator: Any) -> str | None:
    """The keyword of `fit` through which weights reach everything that predicts."""
    if is_a(estimator, "Pipeline"):
        name, final = estimator.steps[-1]
        inner = weight_argument(final)
        return inner and f"{name}__{inner}"
    if is_a(estimator, *_PASS_THEM_ON):
        held = [part for name, part in children(estimator) if name not in ("cv", "transformer")]
        reached = all(weight_argument(part) == "sample_weight" for part in held)
    else:
        reached = "sample_weight" in inspect.signature(estimator.fit).parameters
    return "sample_weight" if reached else None
