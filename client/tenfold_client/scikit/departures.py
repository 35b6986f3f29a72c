"""Models that a request can describe, but for which the service would give other numbers."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import is_regressor

from tenfold_client.errors import cannot_send
from tenfold_client.request.estimators import is_from_library
from tenfold_client.request.offer import is_a
from tenfold_client.scikit.model import WIDEN, XGBOOST, Model, predicts
from tenfold_client.scikit.randomness import fresh_seed
from tenfold_client.scikit.target import Target

OVERWRITES = "scikit-learn may then score rows that were overwritten. Leave it True."
SETTINGS_THAT_DEPART: dict[tuple[str, object], str] = {
    **{(name, False): OVERWRITES for name in ("copy", "copy_X", "copy_x")},
    ("decision_function_shape", "ovo"): "The service scores each class.",
    ("sample_posterior", True): "It draws anew for each scorer, and the service draws once.",
    ("fit_path", False): "It then predicts a column, where the service keeps a flat array.",
}
NEED_LABEL_ONE = {
    *("f1", "precision", "recall", "jaccard"),
    *("average_precision", "neg_brier_score", "d2_brier_score"),
}
READ_LABELS_AS_NUMBERS = {
    *("XGBClassifier", "InstanceHardnessThreshold"),
    *("f_regression", "r_regression", "mutual_info_regression"),
    *("LabelPropagation", "LabelSpreading"),  # To them, -1 is no label.
}
PASS_Y_ON = ("FixedThresholdClassifier", "TunedThresholdClassifierCV")
REGRESSION_SCORER_STEMS = ("neg_me", "neg_root", "neg_max", "r2", "explained_var", "d2_absolute")


def check_departures(model: Model, target: Target) -> None:
    """Raises `CannotSend` for such a model."""
    words, grids = model.words, model.grids
    if any(word.startswith("mutual_info_") for word in words):
        fresh_seed("a mutual_info score")
    for (name, value), reason in SETTINGS_THAT_DEPART.items():
        if value in model.settings(name):
            raise cannot_send(f"{name}={value!r}", reason)
    if "LatentDirichletAllocation" in words and set(model.settings("n_jobs")) - {None, 1}:
        raise cannot_send("n_jobs with LatentDirichletAllocation", "Its draws depend on that.")
    if any("threshold" in grid for grid in grids) and not hasattr(model.inner, "threshold"):
        raise cannot_send("a grid over threshold", "The estimator has no such parameter.")
    if any(None in grid[key] for grid in grids for key in grid if key.endswith("random_state")):
        raise cannot_send("a grid in which random_state is None", "List only seeds.")
    (_check_labels if model.is_classifier else _check_amounts)(model, target)


def _check_amounts(model: Model, target: Target) -> None:
    """The service takes a regression's target as continuous, and as float64."""
    is_transformed = "TransformedTargetRegressor" in model.words
    may_be_whole = is_transformed or np.mean(target.values % 1 == 0) > 0.9
    if may_be_whole and "auto" in model.settings("target_type"):
        remedy = "It would take them for classes. Set its target_type to 'continuous'."
        raise cannot_send("a TargetEncoder whose y may be whole numbers", remedy)
    # Of whole numbers, NumPy rounds the reciprocal, and the square can overflow.
    keeps_whole = is_transformed and {np.reciprocal, np.square} & set(model.settings("func"))
    alike = ("float64",) if keeps_whole else ("float64", "int64", "int32")
    takes_any = all(is_a(each, *WIDEN, *XGBOOST) for each in model.parts)
    if target.values.dtype.name not in alike and not takes_any:
        raise cannot_send(f"a y of dtype {target.values.dtype}", "Make it float64.")


def _check_labels(model: Model, target: Target) -> None:
    """The service fits to class codes, and translates only the parameters that name a class."""
    if not target.is_coded and _tells_labels_from_codes(model, target):
        remedy = "A part of the estimator may read them as numbers. Encode them from 0 up."
        raise cannot_send(f"the labels {target.classes.tolist()!r:.80}", remedy)
    names_classes = {"CatBoostClassifier", "class_weights"} <= model.words
    if names_classes and (not target.is_coded or any(map(_has_class_order, model.parts))):
        raise cannot_send("CatBoost's own order of classes", "List class_weights, from 0 up.")
    for weights in model.settings("class_weight"):
        if isinstance(weights, dict) and weights.keys() - set(target.classes.tolist()):
            raise cannot_send(f"class_weight={weights!r:.80}", "It names a label that y lacks.")


def _tells_labels_from_codes(model: Model, target: Target) -> bool:
    return bool(
        model.words & READ_LABELS_AS_NUMBERS
        or (model.words & NEED_LABEL_ONE and target.lacks_label_one)
        or "continuous" in model.settings("target_type")
        or any(str(each).startswith(REGRESSION_SCORER_STEMS) for each in model.settings("scoring"))
        or any(not is_from_library(part) for part in model.parts)
        or any(predicts(part) and is_regressor(part) for part in model.parts)
        or (_names_a_class(model) and any(map(_may_code_labels, model.parts)))
    )


def _names_a_class(model: Model) -> bool:
    listed = model.settings("class_weight", "sampling_strategy")
    single = model.settings("constant", "pos_label", "outlier_label")
    return any(isinstance(each, Mapping | list) for each in listed) or any(
        each is not None for each in single
    )


def _may_code_labels(part: Any) -> bool:
    """Many do so before `class_weight` is read, whose keys are then codes."""
    held = part.get_params(deep=False) if predicts(part) and not is_a(part, *PASS_Y_ON) else {}
    holds_others = bool(held.keys() & {"estimator", "estimators"})
    return holds_others or is_a(part, "HistGradientBoostingClassifier")


def _has_class_order(part: Any) -> bool:
    params = part.get_params() if is_a(part, "CatBoostClassifier") else {}
    order = list(weights) if isinstance(weights := params.get("class_weights"), dict) else []
    return order != sorted(order)
