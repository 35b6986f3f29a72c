"""Parameters that are refused, ignored or imposed, so that a fit reaches no file or extra core."""

import re
from typing import Any

from tenfold.evaluation.estimators.nesting import library_of, signature_of
from tenfold.evaluation.estimators.registry import BOOSTER_LIBRARIES
from tenfold.spec.problem import TenfoldError

# The service owns threads and logs, and neither changes a number.
IGNORED = frozenset({"n_jobs", "nthread", "num_threads", "verbose", "verbosity"})
_IGNORED_BY_CATBOOST = frozenset(
    {"thread_count", "silent", "logging_level", "allow_writing_files", "train_dir"}
)
_CATBOOST_LOSS = re.compile(
    r"RMSE|MAE|MAPE|Poisson|Quantile|LogCosh|"
    r"((Quantile|Expectile):alpha|Huber:delta|Tweedie:variance_power|Lq:q)=[0-9]{1,9}(\.[0-9]+)?"
)

_FILES = "it can read or write files"
_FITTED = "each fold fits a new model"
_FIXED: dict[str, tuple[object, str]] = {
    "memory": (None, _FILES),
    "input": ("content", _FILES),
    "solver_options": (None, _FILES),
    "encoding": ("utf-8", "the text is already decoded"),
    "transform_input": (None, "nothing but weights is passed to fit"),
    "prefit": (False, _FITTED),
}
_IMPORTANCES = re.compile(r"auto|([a-zA-Z]\w*\.)*(coef_|feature_importances_)")


def is_ignored(cls: type, name: str) -> bool:
    return name in IGNORED or (name in _IGNORED_BY_CATBOOST and library_of(cls) == "catboost")


def imposed(cls: type) -> dict[str, Any]:
    """Outside scikit-learn, the default may be to take every core."""
    library = library_of(cls)
    if library == "lightgbm":
        return {"n_jobs": 1, "verbose": -1}
    if library == "catboost":
        return {"thread_count": 1, "allow_writing_files": False, "logging_level": "Silent"}
    threaded = library == "xgboost" or (library == "plugin" and "n_jobs" in signature_of(cls))
    return {"n_jobs": 1} if threaded else {}


def guard(cls: type, name: str, value: Any, pointer: str) -> None:
    """Refuse a parameter, as sent, that has no safe meaning here."""
    if reason := _objection(cls, name, value):
        detail = f"{cls.__name__} cannot take {name}={value!r} here: {reason}."
        raise TenfoldError("forbidden_parameter", detail, pointer)


def _objection(cls: type, name: str, value: Any) -> str | None:
    # Plugins are held to two of them, as they may inherit from scikit-learn's classes.
    applies = library_of(cls) != "plugin" or name in ("memory", "input")
    if name in _FIXED and applies and value != _FIXED[name][0]:
        return f"{_FIXED[name][1]}. Leave it out"
    if library_of(cls) in BOOSTER_LIBRARIES and (reason := _booster_objection(cls, name, value)):
        return reason
    if name.endswith(("_params", "_args")) and isinstance(value, dict) and IGNORED & value.keys():
        return "the service sets thread counts. Leave that key out"
    if name == "cv" and (value == "prefit" or isinstance(value, list)):
        return f"{_FITTED} on other rows. Give a number of folds or a splitter"
    if name in ("kernel", "metric") and value == "precomputed":
        return "the columns are features, not distances between rows. Name a kernel or metric"
    if name == "importance_getter" and not _IMPORTANCES.fullmatch(str(value)):
        return "give 'auto', or a path of attributes that ends in coef_ or feature_importances_"
    return None


def _booster_objection(cls: type, name: str, value: Any) -> str | None:
    """Names of columns and classes may pass, as the library is given positions and codes."""
    if name in ("cat_features", "interaction_constraints") and isinstance(value, list):
        groups = [value] if name == "cat_features" else value
        if not all(isinstance(g, list) and all(map(_is_column, g)) for g in groups):
            return f"give {'a list' if groups is not value else 'lists'} of names or positions"
    elif isinstance(value, list | dict) and not _is_number(value) and not _only_numbers(value):
        return "it may hold only numbers"
    is_loss = cls.__name__ == "CatBoostRegressor" and name in ("loss_function", "objective")
    if is_loss and isinstance(value, str) and not _CATBOOST_LOSS.fullmatch(value):
        return "give a loss such as 'RMSE', 'MAE', 'Huber:delta=1' or 'Quantile:alpha=0.9'"
    return None


def _is_column(value: object) -> bool:
    return isinstance(value, str) or (type(value) is int and value >= 0)


def _is_number(value: object) -> bool:
    return value in ({"number": "nan"}, {"number": "inf"}, {"number": "-inf"})


def _only_numbers(value: object) -> bool:
    if isinstance(value, dict):
        return all(isinstance(each, int | float) for each in value.values())
    if isinstance(value, list):
        return all(not isinstance(each, dict) and _only_numbers(each) for each in value)
    return isinstance(value, int | float)
