"""What `scoring` asks for, and which of it the service can compute."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from tenfold_client.errors import cannot_send
from tenfold_client.request.estimators import is_from_library

OF_LABEL_ONE = ("f1", "precision", "recall", "jaccard", "average_precision")
OF_THE_LAST_CLASS = ("positive_likelihood_ratio", "neg_negative_likelihood_ratio")
# Where the service has no score for these, scikit-learn reports 0.
ZERO_IF_UNDEFINED = ("f1", "precision", "recall", "jaccard", "matthews_corrcoef")
TWEEDIE_POWERS = {"PoissonRegressor": 1, "GammaRegressor": 2}


def scorers_of(scoring: Any, estimator: Any) -> dict[str, Any]:
    """By the key that follows `test_`: a scorer's name, or a callable."""
    if scoring is None:
        return {"score": default_scorer(estimator)}
    if isinstance(scoring, str) or callable(scoring):
        return {"score": scoring}
    return dict(scoring) if isinstance(scoring, Mapping) else {name: name for name in scoring}


def default_scorer(estimator: Any) -> Any:
    """What the estimator's own `score` method computes."""
    name = type(estimator).__name__
    if isinstance(estimator, Pipeline):
        return default_scorer(estimator[-1])
    if name in ("GridSearchCV", "LogisticRegressionCV") and estimator.scoring not in (None, "warn"):
        return estimator.scoring
    if isinstance(estimator, GridSearchCV) or name in ("RFE", "RFECV"):
        return default_scorer(estimator.estimator)
    if name in (*TWEEDIE_POWERS, "TweedieRegressor"):
        power = TWEEDIE_POWERS.get(name) or estimator.power
        return metrics.make_scorer(metrics.d2_tweedie_score, power=power)
    usual = getattr(type(estimator), "score", None) in (ClassifierMixin.score, RegressorMixin.score)
    if not (usual or is_from_library(estimator)):
        raise cannot_send(f"{name}'s own score method", "Give scoring.")
    return "accuracy" if is_classifier(estimator) else "r2"


def positive_position(classes: Any) -> int | None:
    """scikit-learn's `pos_label` is 1. Without that label, scorers that still run take the last."""
    if len(classes) != 2:
        return None
    return 0 if classes[0] == 1 else 1


def service_computes(scorer: Any, classes: Any) -> bool:
    if not isinstance(scorer, str):
        return False
    if len(classes) == 2 and scorer in OF_LABEL_ONE:
        return 1 in classes.tolist()
    return scorer not in OF_THE_LAST_CLASS or positive_position(classes) == 1


def train_scores(scorer: str, scores: Any) -> Any:
    return np.nan_to_num(scores) if scorer in ZERO_IF_UNDEFINED else scores
