"""A single tree's fit is so short that checking its input again is a large part of it."""

from typing import Any

import numpy as np

from tenfold.evaluation.estimators.nesting import is_a

TREES = (
    *("DecisionTreeClassifier", "DecisionTreeRegressor"),
    *("ExtraTreeClassifier", "ExtraTreeRegressor"),
)
_LARGEST = float(np.finfo(np.float32).max)


def unchecked(model: Any, features: Any) -> tuple[Any, dict[str, Any]]:
    """The features and keywords to call it with: past its checks, where they would find nothing."""
    plain = isinstance(features, np.ndarray) and features.dtype == np.float64 and features.size
    if not (plain and is_a(model, *TREES) and model.criterion != "poisson"):
        return features, {}
    if not -_LARGEST < features.min() <= features.max() < _LARGEST:  # Also where there is a NaN.
        return features, {}
    return features.astype(np.float32), {"check_input": False}
