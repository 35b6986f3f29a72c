"""CatBoost's estimators, made to behave like scikit-learn's. Importing this imports CatBoost.

CatBoost's own predict on every core, cannot be cloned with a list among their parameters, and
refuse a category column unless it is listed and has no gaps.
"""

from copy import deepcopy
from inspect import signature
from typing import Any, Self

import catboost
import numpy as np
import pandas as pd

_PARAMETERS = frozenset(signature(catboost.CatBoostClassifier).parameters)


class _Conventional(catboost.CatBoost):  # type: ignore[misc]
    def __getattr__(self, name: str) -> Any:
        if name not in _PARAMETERS:
            raise AttributeError(name)
        return self.get_params().get(name)

    def __sklearn_clone__(self) -> Self:
        return type(self)(**deepcopy(self.get_params()))

    def set_params(self, **params: Any) -> Self:
        """None is the default, as in the constructor. CatBoost would pass it on, and fail."""
        super().set_params(**params)
        for name in [name for name, value in params.items() if value is None]:
            del self._init_params[name]
        return self

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, eval_set: Any = None, **how: Any
    ) -> Any:
        """`eval_set` is features, a target and weights."""
        categories = self._categories_in(X)
        if self.cat_features is not None:
            self.set_params(cat_features=categories)
        if isinstance(self.class_weights, dict):  # CatBoost would order its classes by the keys.
            self.set_params(class_weights=[self.class_weights.get(c, 1) for c in np.unique(y)])

        def pool(features: Any, target: Any, weight: Any) -> Any:
            labelled = _with_labels(features, categories)
            return catboost.Pool(labelled, target, categories, weight=weight, thread_count=1)

        return super().fit(pool(X, y, sample_weight), eval_set=eval_set and pool(*eval_set), **how)

    def predict(self, X: Any) -> Any:
        return super().predict(self._pool(X), thread_count=1).ravel()

    def get_feature_importance(self, *arguments: Any, **keywords: Any) -> Any:
        """`fit` ends by calling this."""
        return super().get_feature_importance(*arguments, **{"thread_count": 1} | keywords)

    def _pool(self, features: Any) -> Any:
        categories = self.get_cat_feature_indices()
        labelled = _with_labels(features, categories)
        return catboost.Pool(labelled, cat_features=categories, thread_count=1)

    def _categories_in(self, features: Any) -> list[int]:
        names = list(getattr(features, "columns", ()))
        listed = {names.index(c) if isinstance(c, str) else c for c in self.cat_features or ()}
        kinds = enumerate(getattr(features, "dtypes", ()))
        return sorted(listed.union(at for at, kind in kinds if kind == "category"))


class CatBoostClassifier(_Conventional, catboost.CatBoostClassifier):  # type: ignore[misc]
    def predict_proba(self, X: Any) -> Any:
        return super().predict_proba(self._pool(X), thread_count=1)


class CatBoostRegressor(_Conventional, catboost.CatBoostRegressor):  # type: ignore[misc]
    pass


def _with_labels(features: Any, categories: list[int]) -> Any:
    """With text in these columns. Missing is a level of its own."""
    if not categories:
        return features
    frame = pd.DataFrame(features).copy()
    for at in categories:
        codes, levels = pd.factorize(frame.iloc[:, at])
        whole = (int(v) if isinstance(v, float) and v.is_integer() else v for v in levels)
        labels = np.array([*map(str, whole), ""], dtype=object)
        frame.isetitem(at, pd.Series(labels[codes], frame.index, dtype=object))
    return frame
