"""Each library's own way to stop boosting by the loss on validation rows."""

import warnings
from typing import Any

from tenfold.evaluation.estimators import traits
from tenfold.evaluation.estimators.nesting import is_a, signature_of
from tenfold.evaluation.preprocessing.sampling import EncodedRows

_RESCALES_OR_HAS_NO_TREES = {"boosting_type": ("dart",), "booster": ("dart", "gblinear")}
_OWN_STOPPING = ("n_iter_no_change", "validation_fraction")
_OWN_LOSS = {"metric": None, "eval_metric": None, "scoring": "loss"}


def fit_until_no_gain(booster: Any, train: EncodedRows, held: EncodedRows, patience: int) -> int:
    """Returns how many rounds its predictions use."""

    def fit(**validation: Any) -> None:
        booster.fit(train.features, train.target, sample_weight=train.weight, **validation)

    X, y, weights = held.features, held.target, None if held.weight is None else [held.weight]
    if is_a(booster, *traits.LIGHTGBM):
        from lightgbm import early_stopping

        stop = early_stopping(patience, verbose=False)
        fit(eval_X=X, eval_y=y, eval_sample_weight=weights, callbacks=[stop])
        return int(booster.best_iteration_)
    if is_a(booster, *traits.XGBOOST):
        booster.set_params(early_stopping_rounds=patience)
        fit(eval_set=[(X, y)], sample_weight_eval_set=weights, verbose=False)
        return int(booster.best_iteration) + 1
    if is_a(booster, *traits.CATBOOST):
        fit(eval_set=(X, y, held.weight), early_stopping_rounds=patience)
        return int(booster.tree_count_)
    booster.set_params(early_stopping=True, n_iter_no_change=patience)
    fit(X_val=X, y_val=y, sample_weight_val=held.weight)
    return int(booster.n_iter_)


def stop_by_own_loss(classifier: Any) -> None:
    """For validation rows of one class, where a metric such as AUC would stop it at once."""
    given = classifier.get_params()
    classifier.set_params(**{key: own for key, own in _OWN_LOSS.items() if given.get(key)})
    warnings.warn(
        "The rows to stop early by hold one class in a fold, so the booster's own loss judged "
        "them, and it may have stopped too soon. Raise early_stopping.validation_size.",
        stacklevel=1,
    )


def objection_to_stopping(final: Any) -> str | None:
    """Why a model that ends in this estimator cannot have `early_stopping`, if it cannot."""
    name = type(final).__name__
    if not is_a(final, *traits.STOPS_EARLY):
        return (
            "early_stopping is for LightGBM, XGBoost, CatBoost and histogram boosting, alone or at "
            f"the end of a Pipeline. This model ends in {name}."
        )
    for key, values in _RESCALES_OR_HAS_NO_TREES.items():
        if (value := getattr(final, key, None)) in values:
            return f"With {key} {value!r}, {name} cannot go back to its best round."
    if is_a(final, *traits.HISTOGRAM_BOOSTING):
        declared = signature_of(type(final))
        own = [key for key in _OWN_STOPPING if getattr(final, key) != declared[key].default]
        if own or final.early_stopping is False:
            key = next(iter(own), "early_stopping")
            return f"early_stopping would override {key} in params. Leave one of them out."
    return None
