"""Models that a request can describe, but for which the service would give other numbers."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_regressor

from tenfold_client.errors import cannot_send
from tenfold_client.request.estimators import is_from_library, parameters_of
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
NAME_ONE_CLASS = ("constant", "pos_label", "outlier_label")
PASS_Y_ON = ("FixedThresholdClassifier", "TunedThresholdClassifierCV", "RFE", "RFECV")
REGRESSION_SCORER_STEMS = ("neg_me", "neg_root", "neg_max", "r2", "explained_var", "d2_absolute")


def check_departures(model: Model, target: Target) -> None:
    """Raises `CannotSend` for such a model."""
    words, grids = model.words, model.grids
    if any(word.startswith("mutual_info_") for word in words):
        fresh_seed("a mutual_info score")
    _check_settings(model)
    if any("threshold" in grid for grid in grids) and not hasattr(model.inner, "threshold"):
        raise cannot_send("a grid over threshold", "The estimator has no such parameter.")
    if any(None in grid[key] for grid in grids for key in grid if key.endswith("random_state")):
        raise cannot_send("a grid in which random_state is None", "List only seeds.")
    (_check_labels if model.is_classifier else _check_amounts)(model, target)


def _check_settings(model: Model) -> None:
    for (name, value), reason in SETTINGS_THAT_DEPART.items():
        if value in model.settings[name]:
            raise cannot_send(f"{name}={value!r}", reason)
    for part in model.parts:
        is_lda = is_a(part, "LatentDirichletAllocation")
        if is_lda and (part.n_jobs not in (None, 1) or "n_jobs" in model.searched):
            raise cannot_send("LatentDirichletAllocation's n_jobs", "Its draws depend on that.")
    for name, values in model.settings.items():
        if _is_narrow(values):
            raise cannot_send(f"{name} narrower than float64", "It would round otherwise.")
    for weights in filter(None, model.settings["transformer_weights"]):
        if not all(isinstance(key, str) for key in weights):
            raise cannot_send("transformer_weights by number", "Give the parts' names.")


def _is_narrow(value: Any) -> bool:
    if isinstance(value, Mapping | list | tuple):
        return any(map(_is_narrow, value.values() if isinstance(value, Mapping) else value))
    return isinstance(value, np.generic | np.ndarray) and value.dtype in (np.float32, np.float16)


def _check_amounts(model: Model, target: Target) -> None:
    """The service takes a regression's target as continuous, and as float64."""
    is_transformed = "TransformedTargetRegressor" in model.words
    functions = {*filter(None, model.settings["func"])} if is_transformed else set()
    if "auto" in model.settings["target_type"]:
        with np.errstate(all="ignore"):
            forms = [target.values, *(each(target.values) for each in functions)]
            is_whole = any(np.mean(each % 1 == 0) > 0.9 for each in forms)
        if is_whole or any(each is not None for each in model.settings["transformer"]):
            remedy = "It would take them for classes. Set its target_type to 'continuous'."
            raise cannot_send("a TargetEncoder whose y may be whole numbers", remedy)
    # Of whole numbers, NumPy rounds the reciprocal, and the square can overflow.
    keeps_whole = functions & {np.reciprocal, np.square}
    alike = ("float64",) if keeps_whole else ("float64", "int64", "int32")
    takes_any = all(is_a(each, *WIDEN, *XGBOOST) for each in model.parts)
    if target.values.dtype.name not in alike and not takes_any:
        raise cannot_send(f"a y of dtype {target.values.dtype}", "Make it float64.")


def _check_labels(model: Model, target: Target) -> None:
    """The service fits to class codes, and translates only the parameters that name a class."""
    if not target.is_coded and _tells_labels_from_codes(model, target):
        remedy = "A part of the estimator may read them as numbers. Encode them from 0 up."
        raise cannot_send(f"the labels {target.classes.tolist()!r:.80}", remedy)
    if "CatBoostClassifier" in model.words and _catboost_orders_otherwise(model, target):
        remedy = "Encode the labels, and list any class_weights, from 0 up."
        raise cannot_send("CatBoost's own order of classes", remedy)
    for weights in model.settings["class_weight"]:
        if isinstance(weights, dict) and weights.keys() - set(target.classes.tolist()):
            raise cannot_send(f"class_weight={weights!r:.80}", "It names a label that y lacks.")


def _tells_labels_from_codes(model: Model, target: Target) -> bool:
    return bool(
        model.words & READ_LABELS_AS_NUMBERS
        or (model.words & NEED_LABEL_ONE and target.lacks_label_one)
        or "continuous" in model.settings["target_type"]
        or any(str(each).startswith(REGRESSION_SCORER_STEMS) for each in model.settings["scoring"])
        or ("TargetEncoder" in model.words and _picks_a_column_of_a_class(model, target))
        or any(not is_from_library(part) for part in model.parts)
        or any(predicts(part) and is_regressor(part) for part in model.parts)
        or (_names_a_class(model) and any(map(_may_code_labels, model.parts)))
    )


def _picks_a_column_of_a_class(model: Model, target: Target) -> bool:
    """With several classes, a TargetEncoder's columns end in their labels."""
    endings = tuple(f"_{label}" for label in target.classes)
    return len(endings) > 2 and any(word.endswith(endings) for word in model.words)


def _names_a_class(model: Model) -> bool:
    listed = [*model.settings["class_weight"], *model.settings["sampling_strategy"]]
    single = (each for name in NAME_ONE_CLASS for each in model.settings[name])
    return any(isinstance(each, Mapping | list) for each in listed) or any(
        each is not None for each in single
    )


def _may_code_labels(part: Any) -> bool:
    """Many do so before `class_weight` is read, whose keys are then codes."""
    held = parameters_of(part) if predicts(part) and not is_a(part, *PASS_Y_ON) else {}
    holds_others = held.keys() & {"estimator", "estimators"} or held.get("init") is not None
    return bool(holds_others) or is_a(part, "HistGradientBoostingClassifier", "IterativeImputer")


def _catboost_orders_otherwise(model: Model, target: Target) -> bool:
    """It follows the keys of `class_weights`, and reads labels as float32 where it can."""
    for weights in (each for each in model.settings["class_weights"] if each is not None):
        keys = list(weights) if isinstance(weights, Mapping) else []
        if not target.is_coded or keys != sorted(keys):
            return True
    numbers = pd.to_numeric(target.classes, errors="coerce").astype(np.float32)
    return bool((np.diff(numbers) <= 0).any())
