"""LogisticRegression's own solver, called directly: on a small fold, the checks around it take a
third of the time. Anything but its default penalty and solver goes the ordinary way.
"""

from typing import Any

import numpy as np

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.estimators.nesting import is_a


def is_plain_logistic(model: Any, features: Any) -> bool:
    return (
        is_a(model, "LogisticRegression")
        and (model.solver, model.penalty, model.l1_ratio) == ("lbfgs", "deprecated", 0)
        and isinstance(features, np.ndarray)
        and features.dtype == np.float64
        and features.size > 0
        and bool(np.isfinite(features.sum()))
    )


def fit_logistic(
    model: Any, features: Floats, y: Ints, sample_weight: Floats | None = None
) -> None:
    from sklearn.linear_model._logistic import _logistic_regression_path

    model.classes_ = np.flatnonzero(np.bincount(y))
    model.n_features_in_ = width = features.shape[1]
    solutions, _, model.n_iter_ = _logistic_regression_path(
        np.ascontiguousarray(features),
        y,
        classes=model.classes_,
        Cs=[model.C],
        fit_intercept=model.fit_intercept,
        max_iter=model.max_iter,
        tol=model.tol,
        class_weight=model.class_weight,
        sample_weight=sample_weight,
        check_input=False,
    )
    solution = np.atleast_2d(solutions[0])
    model.coef_ = solution[:, :width]
    model.intercept_ = solution[:, width] if model.fit_intercept else np.zeros(len(solution))


def logistic_decision(model: Any, features: Floats) -> Floats:
    scores: Floats = features @ model.coef_.T + model.intercept_
    return scores.ravel() if len(model.coef_) == 1 else scores
