"""Every use of scikit-learn's private API. Each has a test that says so when it moves.

None is needed to fit a model: they check a request, or save an engine time.
"""

from typing import Any

import numpy as np

from tenfold.evaluation.core.arrays import Floats, Ints


def constraint_types() -> tuple[Any, Any]:
    """`Interval` and `StrOptions`, with which rules for a parameter are written."""
    from sklearn.utils._param_validation import Interval, StrOptions

    return Interval, StrOptions


def constraints_of(cls: type) -> dict[str, list[Any]]:
    return getattr(cls, "_parameter_constraints", {})


def check_parameter(cls: type, rules: dict[str, list[Any]], name: str, value: Any) -> None:
    """Raise what `fit` would raise about this value."""
    from sklearn.utils._param_validation import validate_parameter_constraints

    validate_parameter_constraints(rules, {name: value}, cls.__name__)


def gives_frames(transformer: Any) -> bool:
    """Whether `set_output` has been told to replace its arrays."""
    config = getattr(transformer, "_sklearn_output_config", {})
    return bool(config.get("transform", "default") != "default")


def check_logistic_solver(solver: str, penalty: str | None, dual: bool) -> None:
    from sklearn.linear_model._logistic import _check_solver

    _check_solver(solver, penalty, dual)


def check_linear_svc(model: Any) -> None:
    from sklearn.svm._base import _get_liblinear_solver_type

    _get_liblinear_solver_type(model.multi_class, model.penalty, model.loss, model.dual)


def fit_logistic(
    model: Any, features: Floats, y: Ints, sample_weight: Floats | None = None
) -> None:
    """Fit with the default solver and penalty, past checks that take a tenth of a small fit."""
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


def boosting_proba(model: Any, decision: Floats) -> Any:
    """Gradient boosting's probabilities from its scores, without a second pass over its trees."""
    return model._loss.predict_proba(decision)


def svc_scores(model: Any, features: Any) -> tuple[Floats, Floats]:
    """Scores for pairs of classes and for classes, from one pass over the support vectors."""
    from sklearn.utils.multiclass import _ovr_decision_function

    pairs = model._decision_function(features)
    return pairs, _ovr_decision_function(pairs < 0, -pairs, len(model.classes_))
