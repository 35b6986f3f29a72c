"""A team's own estimator and transformer. pyproject.toml gives them their names."""

from numbers import Real

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, RegressorMixin, TransformerMixin
from sklearn.linear_model import Ridge
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import validate_data


class ClippedRidge(RegressorMixin, BaseEstimator):
    """Ridge regression that never predicts outside the range that it was trained on."""

    # Optional. With these, a bad value is refused at submission instead of failing a fold.
    _parameter_constraints = {"alpha": [Interval(Real, 0, None, closed="left")]}

    def __init__(self, alpha=1.0):
        self.alpha = alpha

    def fit(self, X, y, sample_weight=None):
        self.ridge_ = Ridge(self.alpha).fit(X, y, sample_weight)
        self.range_ = np.min(y), np.max(y)
        return self

    def predict(self, X):
        return self.ridge_.predict(X).clip(*self.range_)


class Winsorizer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Pulls each column's tails in to the training rows' quantiles."""

    def __init__(self, tail=0.05):
        self.tail = tail

    def fit(self, X, y=None):
        self.bounds_ = np.quantile(validate_data(self, X), [self.tail, 1 - self.tail], axis=0)
        return self

    def transform(self, X):
        return validate_data(self, X, reset=False).clip(*self.bounds_)
