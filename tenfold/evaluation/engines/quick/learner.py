"""A learner that skips repeated checks of its input, and predicts in as few passes as it can."""

from typing import Any

import numpy as np
from scipy.special import expit, softmax

from tenfold.evaluation.core.arrays import Floats
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.engines.quick.logistic import fit_logistic
from tenfold.evaluation.engines.quick.preprocessing import quick_preprocessor
from tenfold.evaluation.engines.quick.transformers import is_finite_matrix
from tenfold.evaluation.estimators import sklearn_compat, traits
from tenfold.evaluation.estimators.nesting import is_a
from tenfold.evaluation.learners.learner import Learner
from tenfold.evaluation.learners.outputs import ModelOutputs, ask
from tenfold.evaluation.preprocessing.inputs import Preprocessor
from tenfold.evaluation.preprocessing.sampling import EncodedRows

_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)


class QuickLearner(Learner):
    """Its fitted models predict only for rows of the table that they were fitted on."""

    def new_preprocessor(self) -> Preprocessor:
        return quick_preprocessor(
            self.spec.preprocess, self.data, self.seed, named=self.reads_names
        )

    def _fit_to_the_end(self, estimator: Any, rows: EncodedRows, threads: int) -> None:
        if is_forest := is_a(estimator, *traits.FORESTS):
            sklearn_compat.copy_trees(estimator)
        super()._fit_to_the_end(estimator, rows, threads)
        if is_forest:
            del estimator._make_estimator  # A cycle, which would keep the trees past their fold.

    def fit_estimator(self, estimator: Any, matrix: Any, y: Any, weights: dict[str, Any]) -> None:
        if _is_plain_logistic(estimator, matrix) and y.min() < y.max():
            fit_logistic(estimator, matrix, y, **weights)
        elif _is_plain_ridge(estimator, matrix) and not weights:
            _fit_ridge(estimator, matrix, y)
        else:
            matrix, unchecked = _for_tree(estimator, matrix)
            estimator.fit(matrix, y, **weights, **unchecked)

    def raw_outputs(self, estimator: Any, matrix: Any) -> ModelOutputs:
        return quick_outputs(estimator, matrix, self.data)


def _is_plain_logistic(model: Any, features: Any) -> bool:
    return (
        is_a(model, "LogisticRegression")
        and (model.solver, model.penalty, model.l1_ratio) == ("lbfgs", "deprecated", 0)
        and is_finite_matrix(features)
    )


def _is_plain_ridge(model: Any, features: Any) -> bool:
    return (
        is_a(model, "Ridge")
        and (model.solver, model.fit_intercept, model.positive) == ("auto", True, False)
        and isinstance(model.alpha, int | float)
        and is_finite_matrix(features)
    )


def _fit_ridge(model: Any, features: Floats, y: Floats) -> None:
    from sklearn.linear_model import ridge_regression

    centred = features.copy(order="K")
    centre, level = centred.mean(axis=0), y.mean()
    centred -= centre
    model.coef_ = ridge_regression(centred, y - level, model.alpha, check_input=False)
    model.intercept_, model.n_features_in_ = level - centre @ model.coef_, len(centre)


def _for_tree(model: Any, features: Any) -> tuple[Any, dict[str, Any]]:
    """Features and keywords that take a single tree past checks that would find nothing."""
    is_tree = is_a(model, *traits.TREES) and model.criterion != "poisson"
    if not (is_tree and isinstance(features, np.ndarray) and features.dtype == np.float64):
        return features, {}
    if not (
        features.size and -_LARGEST_FLOAT32 < features.min() <= features.max() < _LARGEST_FLOAT32
    ):
        return features, {}
    return features.astype(np.float32), {"check_input": False}


def quick_outputs(model: Any, features: Any, data: Data, **keywords: Any) -> ModelOutputs:
    """What `outputs` returns, with one output derived from another wherever that is exact."""
    features, unchecked = _for_tree(model, features)
    keywords |= unchecked
    if is_a(model, *traits.LINEAR_REGRESSORS) and is_finite_matrix(features):
        return ModelOutputs(features @ model.coef_ + model.intercept_)
    if data.task == "regression":
        return ModelOutputs(model.predict(features, **keywords))
    is_svc = is_a(model, *traits.KERNEL_SVC)
    if is_svc and len(model.classes_) > 2 and not model.break_ties:
        return _one_against_one(model, features)
    if _is_plain_logistic(model, features):
        scores = features @ model.coef_.T + model.intercept_
        return from_decision(model, scores.ravel() if len(model.coef_) == 1 else scores)
    decision = ask(model, "decision_function", features, **keywords)
    if is_a(model, "LogisticRegression", *traits.GRADIENT_BOOSTING):
        return from_decision(model, decision)
    proba = ask(model, "predict_proba", features, **keywords)
    uniform_vote = is_a(model, "KNeighborsClassifier") and model.weights == "uniform"
    if proba is not None and (uniform_vote or is_a(model, *traits.PREDICTS_LARGEST_PROBA)):
        return ModelOutputs(model.classes_[proba.argmax(axis=1)], proba, decision)
    # An SVC breaks ties in its own way.
    untied_svc = is_svc and len(model.classes_) == 2 and decision.all()
    if decision is not None and (untied_svc or is_a(model, *traits.PREDICTS_LARGEST_DECISION)):
        return ModelOutputs(_best_class(model, decision), proba, decision)
    return ModelOutputs(model.predict(features, **keywords), proba, decision)


def _one_against_one(model: Any, features: Any) -> ModelOutputs:
    pairs, decision = sklearn_compat.svc_scores(model, features)
    proba = ask(model, "predict_proba", features)
    if not pairs.all():  # A tied pair votes one way in the scores, and the other in the labels.
        return ModelOutputs(model.predict(features), proba, decision)
    votes = np.rint(decision)  # Confidence moves a class's votes by less than a third.
    return ModelOutputs(model.classes_[votes.argmax(axis=1)], proba, decision)


def from_decision(model: Any, decision: Floats) -> ModelOutputs:
    """All three outputs of gradient boosting or logistic regression, from its scores."""
    if is_a(model, *traits.GRADIENT_BOOSTING):
        proba = sklearn_compat.boosting_proba(model, decision)
    elif decision.ndim > 1:
        proba = softmax(decision, axis=1)
    else:
        positive = expit(decision)
        proba = np.column_stack([1 - positive, positive])
    return ModelOutputs(_best_class(model, decision), proba, decision)


def _best_class(model: Any, decision: Floats) -> Any:
    if decision.ndim > 1:
        return model.classes_[decision.argmax(axis=1)]
    second = decision >= 0 if is_a(model, "GradientBoostingClassifier") else decision > 0
    return model.classes_[second.astype(np.intp)]
