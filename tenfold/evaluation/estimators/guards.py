"""The audit of the allow-list: parameters that could reach past the fit that they belong to."""

import re
from typing import Any

from tenfold.evaluation.estimators.nesting import library_of, signature_of
from tenfold.evaluation.estimators.registry import EXTRAS
from tenfold.spec.problem import TenfoldError

# The service owns threads and logs, and neither changes a number.
IGNORED = frozenset({"n_jobs", "nthread", "num_threads", "verbose", "verbosity"})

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


def imposed(cls: type) -> dict[str, int]:
    """Outside scikit-learn, the default may be to take every core."""
    library = library_of(cls)
    if library == "lightgbm":
        return {"n_jobs": 1, "verbose": -1}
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
    if library_of(cls) in EXTRAS and isinstance(value, list) and not _only_numbers(value):
        return "a list may hold only numbers"
    if name.endswith(("_params", "_args")) and isinstance(value, dict) and IGNORED & value.keys():
        return "the service sets thread counts. Leave that key out"
    if name == "cv" and (value == "prefit" or isinstance(value, list)):
        return f"{_FITTED} on other rows. Give a number of folds or a splitter"
    if name in ("kernel", "metric") and value == "precomputed":
        return "the columns are features, not distances between rows. Name a kernel or metric"
    if name == "importance_getter" and not _IMPORTANCES.fullmatch(str(value)):
        return "give 'auto', or a path of attributes that ends in coef_ or feature_importances_"
    return None


def _only_numbers(value: object) -> bool:
    if isinstance(value, list):
        return all(map(_only_numbers, value))
    return isinstance(value, int | float)
