"""What `scoring` asks for. The service computes it, or scikit-learn does from the predictions."""

from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import _safe_indexing

from tenfold_client.errors import cannot_send
from tenfold_client.request.offer import is_a
from tenfold_client.scikit.departures import NEED_LABEL_ONE
from tenfold_client.scikit.model import Model
from tenfold_client.scikit.target import Target

OF_THE_LAST_CLASS = ("positive_likelihood_ratio", "neg_negative_likelihood_ratio")
# Where the service has no score for these, scikit-learn reports 0.
ZERO_IF_UNDEFINED = ("f1", "precision", "recall", "jaccard", "matthews_corrcoef")
LABELS_OR_RANKS = {
    *("accuracy", "balanced_accuracy", "matthews_corrcoef", *OF_THE_LAST_CLASS),
    *("roc_auc", "roc_auc_ovr", "roc_auc_ovo", "roc_auc_ovr_weighted", "roc_auc_ovo_weighted"),
    *(a + b for a in ZERO_IF_UNDEFINED[:4] for b in ("", "_macro", "_micro", "_weighted")),
    "average_precision",
}
# Their `score` is their own, and means this.
OWN_SCORES = {
    "accuracy": ("DummyClassifier", "KNeighborsClassifier", "CatBoostClassifier"),
    "r2": ("DummyRegressor", "CatBoostRegressor"),
}
TWEEDIE_POWERS = {"PoissonRegressor": 1, "GammaRegressor": 2, "TweedieRegressor": None}
MADE_SCORER = type(metrics.get_scorer("r2"))


class Scoring:
    def __init__(self, scoring: Any, model: Model, target: Target) -> None:
        self._model, self._target, self._is_default = model, target, scoring is None
        # scikit-learn scores in the widest float dtype among the predictions and a numeric y.
        self._dtype_of_y = None if model.is_classifier else target.values.dtype.name
        if scoring is None:
            scoring = _default_scorer(model)
        if isinstance(scoring, str) or callable(scoring):
            scoring = {"score": scoring}
        self._score = metrics.check_scoring(model.estimator, scoring)
        self.scorers = scoring if isinstance(scoring, Mapping) else {name: name for name in scoring}
        """By the key that follows `test_`."""
        # Some estimators answer a column with a column, and a metric of one's own may mind.
        is_own = any(not isinstance(each, str) for each in self.scorers.values())
        if is_own and np.ndim(target.given) != 1:
            raise cannot_send("a y of shape (n, 1) with make_scorer", "Make y flat.")
        for scorer in self.scorers.values():
            if type(scorer) not in (str, MADE_SCORER):
                remedy = "It is handed the fitted model. Wrap a metric in make_scorer instead."
                raise cannot_send(f"the scorer {scorer!r:.80}", remedy)
            if type(scorer) is MADE_SCORER and "predict_log_proba" in _method_of(scorer):
                raise cannot_send("a scorer of predict_log_proba", "Score the probabilities.")
            reads_labels = model.is_classifier and _method_of(scorer) == "predict"
            is_widened = isinstance(scorer, str) and self._dtype_of_y == "float64"
            if not (reads_labels or is_widened or scorer in LABELS_OR_RANKS):
                model.require_output_dtype()

    def service_names(self) -> dict[str, str]:
        """By key, the metrics that give these scores. Empty unless all have one."""
        target, scorers = self._target, self.scorers.values()
        of_y = self._dtype_of_y
        is_double = of_y == "float64" or (
            self._model.output_dtype == "float64" and of_y != "float32"
        )
        # scikit-learn's scorers share their predictions, even if they are of different classes.
        one_is_first = len(target.classes) == 2 and target.classes[0] == 1
        may_mix = one_is_first and sum(_method_of(each) != "predict" for each in scorers) > 1
        is_exact = not may_mix and all(
            _service_has(each, target) and (is_double or each in LABELS_OR_RANKS)
            for each in scorers
        )
        return dict(self.scorers) if is_exact else {}

    def score_here(self, test: Any, outputs: dict[str, Any]) -> dict[str, float]:
        target, y = self._target, _safe_indexing(self._target.given, test)
        is_borrowed = self._is_default and self._model.words & {
            "CatBoostRegressor",
            *TWEEDIE_POWERS,
        }
        if is_borrowed and len(np.unique(y)) < 2:
            raise cannot_send("this estimator's score of a fold with one y", "Give scoring.")
        fitted = (_Classifier if self._model.is_classifier else _Regressor)()
        fitted.classes_ = target.classes
        for name, values in outputs.items():
            setattr(fitted, name, _answering(name, values))
        try:
            scores: dict[str, float] = self._score(fitted, None, y)
        except Exception as error:
            raise cannot_send("a scorer that fails", f"{type(error).__name__}: {error}") from error
        if not all(isinstance(each, Real) for each in scores.values()):
            raise cannot_send("a scorer that gives no number", "Let it return one.")
        return {key: np.asarray(each).item() for key, each in scores.items()}


class _Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Stands in for a fold's model: a scorer from `make_scorer` asks only for its predictions."""


class _Regressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    pass


def _answering(name: str, values: Any) -> Callable[[Any], Any]:
    def method(X: Any) -> Any:
        return values.copy()

    method.__name__ = name
    return method


def _method_of(scorer: Any) -> Any:
    return metrics.get_scorer(scorer)._response_method


def _service_has(scorer: Any, target: Target) -> bool:
    if not isinstance(scorer, str) or (scorer in NEED_LABEL_ONE and target.lacks_label_one):
        return False
    return scorer not in OF_THE_LAST_CLASS or target.classes[0] != 1


def _default_scorer(model: Model) -> Any:
    """What the estimator's `score` method computes."""
    if model.search is not None and (scoring := model.search.scoring) is not None:
        if isinstance(scoring, str) or callable(scoring):
            return scoring
        named = scoring if isinstance(scoring, Mapping) else {name: name for name in scoring}
        return named[model.search.refit]
    first, *others = map(_own_scorer, model.finals)
    if any(each != first for each in others) or model.searched & {"scoring", "power"}:
        raise cannot_send("a search whose candidates have different scores", "Give it scoring.")
    return first


def _own_scorer(estimator: Any) -> Any:
    usual = {ClassifierMixin.score: "accuracy", RegressorMixin.score: "r2"}
    if name := usual.get(getattr(type(estimator), "score", None)):
        return name
    for name, classes in OWN_SCORES.items():
        if is_a(estimator, *classes):
            return name
    if is_a(estimator, "Pipeline"):
        return _own_scorer(estimator[-1])
    if is_a(estimator, "RFE", "RFECV", "RANSACRegressor"):
        return "r2" if estimator.estimator is None else _own_scorer(estimator.estimator)
    if is_a(estimator, "LogisticRegressionCV"):
        return "accuracy" if estimator.scoring in (None, "warn") else estimator.scoring
    if is_a(estimator, *TWEEDIE_POWERS):
        power = TWEEDIE_POWERS[type(estimator).__name__] or estimator.power
        return metrics.make_scorer(metrics.d2_tweedie_score, power=power)
    raise cannot_send(f"{type(estimator).__name__}'s own score method", "Give scoring.")


def choosing_metric(model: Model, target: Target) -> list[str]:
    """What must come first among the job's metrics, if anything."""
    if model.search is None:
        return []
    scorer = _default_scorer(model)
    # Where a candidate leaves a likelihood ratio undefined in a fold, the service pools its folds.
    if not _service_has(scorer, target) or scorer in OF_THE_LAST_CLASS:
        raise cannot_send(f"a search that chooses by {scorer!r:.80}", "Name another scorer.")
    metrics.get_scorer(scorer)  # The service has names that scikit-learn would refuse.
    return [scorer]
