"""LogisticRegression's default fit, to the bit, without overhead that is most of a small one."""

from math import prod
from typing import Any

import numpy as np

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.engines.quick.lbfgs import Minimizer, is_usable
from tenfold.evaluation.estimators import sklearn_compat


def fit_logistic(
    model: Any, features: Floats, y: Ints, sample_weight: Floats | None = None
) -> None:
    """The features are finite, and there are two or more classes."""
    classes = np.flatnonzero(np.bincount(y))
    weight = _with_class_weights(model, classes, y, sample_weight)
    total = len(y) if weight is None else float(weight.sum())
    if not (0 < total < np.inf and is_usable()):
        model.fit(features, y, sample_weight=sample_weight)
        return
    features, target = (
        np.ascontiguousarray(features),
        np.searchsorted(classes, y).astype(np.float64),
    )
    width, penalty = features.shape[1], 1.0 / (model.C * total)
    of_rows = sklearn_compat.logistic_loss(len(classes))
    shape = (len(classes),) * (len(classes) > 2) + (width + bool(model.fit_intercept),)
    run = Minimizer(prod(shape), model.tol, model.max_iter)
    point, gradient = run.point.reshape(shape, order="F"), np.empty(shape, order="F")
    slopes, intercept = point[..., :width], point[..., width:].T if model.fit_intercept else 0.0
    while run.is_running:
        losses, derivatives = of_rows(target, features @ slopes.T + intercept, weight)
        derivatives /= total
        gradient[..., :width] = derivatives.T @ features + penalty * slopes
        if model.fit_intercept:
            gradient[..., width] = derivatives.sum(axis=0)
        flat = slopes.ravel(order="K")
        run.advance(losses.sum() / total + 0.5 * penalty * (flat @ flat), gradient.ravel(order="F"))
    if not run.has_converged:
        sklearn_compat.warn_of_unconverged_logistic(run.result(), model.max_iter)
    model.classes_, model.n_features_in_ = classes, width
    model.coef_, model.n_iter_ = (
        np.atleast_2d(slopes),
        np.array([min(run.iterations, model.max_iter)], np.int32),
    )
    model.intercept_ = np.zeros(len(model.coef_)) + np.ravel(intercept)


def _with_class_weights(model: Any, classes: Ints, y: Ints, weight: Floats | None) -> Floats | None:
    from sklearn.utils.class_weight import compute_class_weight

    if model.class_weight is None:
        return weight
    weight = np.ones(len(y)) if weight is None else weight
    factors = compute_class_weight(model.class_weight, classes=classes, y=y, sample_weight=weight)
    weighted: Floats = weight * factors[np.searchsorted(classes, y)]
    return weighted
