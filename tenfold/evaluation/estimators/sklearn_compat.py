"""Every use of scikit-learn's private API. Each has a test that says so when it moves.

None is needed to fit a model: they check a request, or save an engine time.
"""

from collections.abc import Callable
from copy import copy
from functools import cache, partial
from typing import Any

import numpy as np

from tenfold.evaluation.core.arrays import Floats

_UNUSED_SEEDS = np.random.RandomState(0)
"""Cyclic coordinate descent draws a seed that it never uses, and a generator is slow to make."""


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


def logistic_loss(classes: int) -> Callable[[Floats, Floats, Floats | None], tuple[Floats, Floats]]:
    """From targets, scores and weights, to each row's loss and its derivatives."""
    from sklearn._loss import HalfBinomialLoss, HalfMultinomialLoss

    loss: Any = HalfMultinomialLoss(n_classes=classes) if classes > 2 else HalfBinomialLoss()
    of_rows: Callable[..., tuple[Floats, Floats]] = loss.loss_gradient
    return of_rows


def warn_of_unconverged_logistic(result: Any, max_iter: int) -> None:
    from sklearn.linear_model._logistic import _LOGISTIC_SOLVER_CONVERGENCE_MSG
    from sklearn.utils.optimize import _check_optimize_result

    _check_optimize_result("lbfgs", result, max_iter, _LOGISTIC_SOLVER_CONVERGENCE_MSG)


def boosting_proba(model: Any, decision: Floats) -> Any:
    """Gradient boosting's probabilities from its scores, without a second pass over its trees."""
    return model._loss.predict_proba(decision)


def svc_scores(model: Any, features: Any) -> tuple[Floats, Floats]:
    """Scores for pairs of classes and for classes, from one pass over the support vectors."""
    pairs = model._decision_function(features)
    return pairs, class_scores(pairs, len(model.classes_))


def class_scores(pairs: Floats, classes: int) -> Floats:
    """An SVC's score for each class, from its scores for pairs of classes."""
    from sklearn.utils.multiclass import _ovr_decision_function

    scores: Floats = _ovr_decision_function(pairs < 0, -pairs, classes)
    return scores


def svm_gamma(model: Any) -> float:
    return float(model._gamma)


def restore_kernel(model: Any, kernel: str, gamma: float, features: Floats) -> None:
    """Turn an SVM fitted on a kernel matrix into the one that `features` would have given."""
    model.kernel, model._gamma, model.support_vectors_ = kernel, gamma, features[model.support_]
    model.shape_fit_, model.n_features_in_ = features.shape, features.shape[1]


def bin_mapper() -> Any:
    """The transformer with which histogram boosting bins its training rows."""
    from sklearn.ensemble._hist_gradient_boosting.binning import _BinMapper

    return _BinMapper


def gram_descent(
    gram: Floats,
    moments: Floats,
    *,
    target_squares: float,
    l1: float,
    l2: float,
    tol: float,
    max_iter: int,
    positive: bool,
) -> tuple[Floats, int]:
    """An elastic net's slopes and its number of sweeps, from X'X, X'y and y'y."""
    from sklearn.linear_model._cd_fast import enet_coordinate_descent_gram

    start, target = np.zeros(len(gram)), np.sqrt([target_squares])
    slopes, _, _, sweeps = enet_coordinate_descent_gram(
        start, l1, l2, gram, moments, target, max_iter, tol, _UNUSED_SEEDS, False, positive
    )
    return slopes, sweeps


def copy_trees(forest: Any) -> None:
    """Makes a forest copy one unfitted tree, where it would clone and set up each anew."""
    first = cache(partial(forest._make_estimator, append=False))

    def make_tree(append: bool, random_state: np.random.RandomState) -> Any:
        tree = copy(first())
        tree.random_state = random_state.randint(np.iinfo(np.int32).max)
        return tree

    forest._make_estimator = make_tree
