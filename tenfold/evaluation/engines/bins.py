"""One binning of a fold's training rows for all its boosters.

Binning is a fifth to a half of a short fit, and no booster's `fit` accepts rows that are binned
already. So for the length of a fit, the library's call that bins them is wrapped: given the same
rows and settings as before, it returns the same bins. Nothing else changes, so no number does.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import numpy as np

from tenfold.evaluation.estimators import sklearn_compat, traits

MOST_KEPT = 4
_SHAPE_ONLY_TREES = (
    *("learning_rate", "num_leaves", "max_depth", "min_split_gain"),
    *("reg_alpha", "reg_lambda", "subsample", "subsample_freq", "colsample_bytree"),
)
"""LightGBM's bins may depend on any other parameter: `min_child_samples` drops columns, and a
`min_child_weight` of 0 may raise it."""


class SharedBins:
    def __init__(self, spare_copies: int) -> None:
        """Each binning that is kept may hold on to a copy of the rows."""
        self._most = min(MOST_KEPT, 1 + spare_copies)
        self._kept: list[tuple[Any, Any]] = []

    @contextmanager
    def serving(self, estimator: str | None) -> Iterator[None]:
        wrap: Callable[..., Any]
        if estimator in traits.XGBOOST:
            owner, name, wrap = import_module("xgboost").XGBModel, "_create_dmatrix", self._xgboost
        elif estimator in traits.LIGHTGBM:
            owner, name, wrap = import_module("lightgbm.sklearn"), "Dataset", self._lightgbm
        elif estimator in traits.HISTOGRAM_BOOSTING:
            owner, name, wrap = sklearn_compat.bin_mapper(), "fit_transform", self._histogram
        else:
            yield
            return
        original = getattr(owner, name)
        setattr(owner, name, lambda *given, **named: wrap(original, *given, **named))
        try:
            yield
        finally:
            setattr(owner, name, original)

    def _xgboost(self, make: Any, model: Any, **named: Any) -> Any:
        is_watched = named["ref"] is not None  # By early stopping.
        # `approx` bins by each fit's gradients, and leaves those bins in the matrix.
        if is_watched or model.tree_method not in (None, "auto", "hist"):
            return make(model, **named)
        settings = [model.booster, model.max_bin, model.device]
        return self._once([make, settings, named], lambda: make(model, **named))

    def _lightgbm(self, make: Any, **named: Any) -> Any:
        if "feature_name" not in named:  # The rows that early stopping watches.
            return make(**named)
        params = named["params"] | dict.fromkeys(_SHAPE_ONLY_TREES)
        return self._once([make, named | {"params": params}], lambda: make(**named))

    def _histogram(self, make: Any, mapper: Any, features: Any, **named: Any) -> Any:
        inputs = [make, mapper.get_params(), features, named]
        binned, fitted = self._once(inputs, lambda: (make(mapper, features, **named), vars(mapper)))
        vars(mapper).update(fitted)
        return binned

    def _once(self, inputs: Any, make: Callable[[], Any]) -> Any:
        if found := next((each for each in self._kept if _same(each[0], inputs)), None):
            return found[1]
        if len(self._kept) == self._most:
            del self._kept[0]
        self._kept.append((inputs, make()))
        return self._kept[-1][1]


def _same(first: Any, second: Any) -> bool:
    if first is second or type(first) is not type(second):
        return first is second
    if isinstance(first, dict):
        return _same([*first.items()], [*second.items()])
    if isinstance(first, list | tuple):
        return len(first) == len(second) and all(map(_same, first, second))
    if isinstance(first, np.ndarray | float):
        return np.array_equal(first, second, equal_nan=np.asarray(first).dtype.kind == "f")
    if hasattr(first, "equals"):  # A DataFrame.
        return bool(first.equals(second))
    return isinstance(first, str | int | np.integer) and bool(first == second)
