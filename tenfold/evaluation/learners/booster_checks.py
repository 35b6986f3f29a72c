"""Whether a booster's parameters suit the job's columns and classes."""

from typing import Any

from tenfold.evaluation.core.data import Column, Data
from tenfold.evaluation.estimators import traits
from tenfold.evaluation.estimators.nesting import is_a, is_binary_part, walk
from tenfold.spec.names import suggestion
from tenfold.spec.problem import TenfoldError

_MANY_CLASSES = ("multiclass", "multiclassova", "multi:softprob", "multi:softmax")


def native_categories(part: Any, data: Data, pointer: str) -> set[str]:
    """The columns that it takes as categories, when it is given the table as it is."""
    if is_a(part, *traits.CATBOOST):
        listed = _picked(part.cat_features or [], data, "cat_features", pointer)
    elif is_a(part, *traits.HISTOGRAM_BOOSTING) and isinstance(part.categorical_features, list):
        return _picked(part.categorical_features, data, "categorical_features", pointer)
    elif (
        is_a(part, *traits.LIGHTGBM)
        or getattr(part, "enable_categorical", False)
        or getattr(part, "categorical_features", None) == "from_dtype"
    ):
        listed = set()
    else:
        return set()
    return listed.union(each.name for each in data.features if each.type == "category")


def _picked(sent: list[Any], data: Data, parameter: str, pointer: str) -> set[str]:
    """By names, positions or a mask."""
    names = [each.name for each in data.features]
    if sent and all(isinstance(each, bool) for each in sent):
        return {name for name, is_picked in zip(names, sent, strict=False) if is_picked}
    known = dict(enumerate(names)) | {name: name for name in names}
    for each in sent:
        if not isinstance(each, int | str) or each not in known:
            detail = (
                f"{parameter} has {each!r}, which is no feature. {suggestion(str(each), names)}"
            )
            raise TenfoldError("unknown_column", detail, pointer)
    return {known[each] for each in sent}


def check_level_counts(part: Any, categories: list[Column], pointer: str) -> None:
    for column in categories if is_a(part, *traits.HISTOGRAM_BOOSTING) else ():
        if (levels := len(column.levels)) > part.max_bins:
            detail = (
                f"{column.name!r} has {levels:,} levels, and {type(part).__name__} takes at most "
                f'{part.max_bins}. Use preprocess "auto", encode it in a step such as '
                "TargetEncoder, exclude it, or choose LightGBM or CatBoost."
            )
            raise TenfoldError("too_many_levels", detail, pointer)


def check_positions(part: Any, width: int, pointer: str) -> None:
    """Past the last column, XGBoost ignores a position and LightGBM crashes."""
    groups = getattr(part, "interaction_constraints", None)
    for group in groups if is_a(part, *traits.LIGHTGBM, *traits.XGBOOST) and groups else ():
        if beyond := [at for at in group if isinstance(at, int) and at >= width]:
            detail = f"interaction_constraints has {beyond[0]}, and the last column is {width - 1}."
            raise TenfoldError("unknown_column", detail, pointer)


def check_class_counts(estimator: Any, data: Data, pointer: str) -> None:
    for part, path in walk(estimator):
        classes = 2 if is_binary_part(path) else len(data.classes)
        if is_a(part, *traits.LIGHTGBM, *traits.XGBOOST):
            _check_num_class(part, classes, pointer)
        elif is_a(part, "CatBoostClassifier") and part.scale_pos_weight is not None and classes > 2:
            detail = f"scale_pos_weight is for two classes, not {classes}. Use class_weights."
            raise TenfoldError("invalid_parameter", detail, pointer)


def _check_num_class(part: Any, classes: int, pointer: str) -> None:
    """LightGBM and XGBoost count the classes themselves, so it can only agree."""
    given = part.get_params().get("num_class")
    wanted = classes if classes > 2 or part.objective in _MANY_CLASSES else 1
    if classes == 2 and part.objective == "multi:softprob":
        detail = "For two classes XGBoost predicts no labels from multi:softprob. Leave it out."
    elif given not in (None, wanted):
        detail = f"num_class is {given}, but this target and objective need {wanted}. Leave it out."
    else:
        return
    raise TenfoldError("invalid_parameter", detail, pointer)
