"""Training rows that hold too few of a class for an estimator's own defaults."""

import warnings
from typing import Any

import numpy as np

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.estimators.nesting import is_a, walk


class OnlyClass:
    """Stands in for a classifier whose training rows hold one class, as most refuse to fit.

    It offers the outputs that the classifier would, so that all of a model's folds are alike.
    """

    def __init__(self, classifier: Any, code: int) -> None:
        self._code = code
        for method in ("predict_proba", "decision_function"):
            if hasattr(classifier, method):
                setattr(self, method, self._certainty)
        warnings.warn(
            "A fold's training rows hold one class, so it is predicted for every row of that fold.",
            stacklevel=1,
        )

    def predict(self, features: Any) -> Ints:
        return np.full(features.shape[0], self._code)

    def _certainty(self, features: Any) -> Floats:
        return np.ones((features.shape[0], 1))


def skip_impossible_early_stopping(classifier: Any) -> None:
    """For a class with one row. Histogram boosting stops early on large tables by default, and
    its stratified split needs two rows of each class."""
    for part, _ in walk(classifier):
        if is_a(part, "HistGradientBoostingClassifier") and part.early_stopping == "auto":
            part.early_stopping = False


def forget_absent_classes(classifier: Any, present: int) -> None:
    """`num_class` counts the job's classes, and these training rows hold fewer."""
    if is_a(classifier, "LGBMClassifier", "XGBClassifier") and classifier.get_params().get(
        "num_class"
    ):
        binary = "binary" if is_a(classifier, "LGBMClassifier") else "binary:logistic"
        two = {"num_class": 1, "objective": binary}
        classifier.set_params(**{"num_class": present} if present > 2 else two)
