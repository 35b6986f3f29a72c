"""Estimators as JSON: class names and parameters. scikit-learn is read, but not imported."""

import inspect
import math
import sys
from collections.abc import Mapping
from typing import Any

from tenfold_client.documents import Json
from tenfold_client.errors import cannot_send

LIBRARIES = ("sklearn", "lightgbm", "xgboost")
FUNCTION_HOMES = ("numpy", "scipy.special", "sklearn.feature_selection")
READ_CATEGORY_DTYPES = ("HistGradientBoosting", "LGBM", "XGB")
# They change no number, and the service decides them.
LOCAL_PARAMETERS = ("memory", "n_jobs", "verbose")
# Their parts are given the same columns as they are.
PASS_COLUMNS_ON = (
    *("FeatureUnion", "TransformedTargetRegressor", "CalibratedClassifierCV"),
    *("VotingClassifier", "VotingRegressor", "StackingClassifier", "StackingRegressor"),
    *("OneVsRestClassifier", "FixedThresholdClassifier", "TunedThresholdClassifierCV"),
)


def describe_estimator(estimator: object, columns: Any = None, where: str = "") -> Json:
    """`{"estimator": name, "params": {...}}`, with the parameters that are not at their default.

    `columns` is the table that it will be given, if known: column selectors are run on that.
    """
    name = _class_name(estimator, where or "the estimator")
    params = {}
    for key, value in _changed_parameters(estimator).items():
        place = f"{name}'s {key}"
        if (name, key) == ("ColumnTransformer", "transformers"):
            params[key] = [_column_part(part, columns) for part in value]
        elif (name, key) == ("Pipeline", "steps"):
            params[key] = [
                encode(step, place, None if at else columns) for at, step in enumerate(value)
            ]
            _refuse_needed_frames(value, params[key])
        else:
            passed_on = name in PASS_COLUMNS_ON and key != "final_estimator"
            params[key] = encode(value, place, columns if passed_on else None)
    return {"estimator": name, "params": params}


def encode(value: Any, where: str, columns: Any = None) -> Any:
    """A parameter's value, in the service's JSON forms."""
    if isinstance(value, type) or type(value).__module__ == "numpy.dtypes":
        return _dtype_name(value, where)
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        return {"number": str(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, Mapping):
        return {str(key): encode(item, where) for key, item in value.items()}
    if isinstance(value, list | tuple | range | set | frozenset):
        items = sorted(value) if isinstance(value, set | frozenset) else value
        return [encode(item, where, columns) for item in items]
    if hasattr(value, "get_params") or hasattr(value, "get_n_splits"):
        return describe_estimator(value, columns, where)
    return {"function": _function_name(value, where)}


def is_from_library(value: object) -> bool:
    return type(value).__module__.partition(".")[0] in LIBRARIES


def _class_name(estimator: object, where: str) -> str:
    cls = type(estimator)
    if not (hasattr(cls, "get_params") or hasattr(cls, "get_n_splits")):
        raise cannot_send(f"{estimator!r:.80} as {where}", "Give an instance of an estimator.")
    # Any other class goes by name, for an operator's plugin, unless the name means something else.
    if not is_from_library(estimator) and cls.__name__ in _library_names(cls):
        raise cannot_send(
            f"{cls.__module__}.{cls.__name__}",
            f"The service would run the library's own {cls.__name__} in its place.",
        )
    return cls.__name__


def _library_names(cls: type) -> set[str]:
    names = {base.__name__ for base in cls.__mro__ if base.__module__.startswith(LIBRARIES)}
    if "sklearn" in sys.modules:
        from sklearn.utils import all_estimators

        names.update(name for name, _ in all_estimators())
    return names


def _changed_parameters(estimator: Any) -> Json:
    """Leaving the defaults out lets the two sides differ in their libraries' versions."""
    declared = inspect.signature(type(estimator).__init__).parameters
    if hasattr(estimator, "get_params"):
        held = estimator.get_params(deep=False)
    else:  # A splitter. The repeated ones keep `n_splits` in `cvargs`.
        attributes = vars(estimator) | getattr(estimator, "cvargs", {})
        held = {name: attributes[name] for name in declared if name in attributes}
    return {
        name: value
        for name, value in held.items()
        if name not in LOCAL_PARAMETERS
        and not _is_same(value, declared[name].default if name in declared else None)
    }


def _is_same(value: object, default: object) -> bool:
    # 1 and 1.0 differ: `max_features` reads one as a count and the other as a share.
    return value is default or (type(value) is type(default) and repr(value) == repr(default))


def _refuse_needed_frames(steps: list[tuple[str, object]], described: list[Any]) -> None:
    """`set_output` is not a parameter, so on the service a step hands on an array."""
    usual = sys.modules["sklearn"].get_config()["transform_output"]
    for at, (name, step) in enumerate(steps):
        output = getattr(step, "_sklearn_output_config", {}).get("transform", usual)
        later = str(described[at + 1 :])
        if output != "default" and any(
            f"'estimator': '{each}" in later
            for each in ("ColumnTransformer", *READ_CATEGORY_DTYPES)
        ):
            remedy = "A later step may need its names or dtypes. Write the Pipeline for arrays."
            raise cannot_send(f"set_output({output!r}) on the step {name!r}", remedy)


def _column_part(part: tuple[str, object, Any], columns: Any) -> list[Any]:
    name, transformer, selected = part
    where = f"the columns of the ColumnTransformer's part {name!r}"
    if callable(selected) or isinstance(selected, slice):
        if columns is None:
            remedy = "List them: a selector or slice works only on the first step's DataFrame."
            raise cannot_send(where, remedy)
        selected = selected(columns) if callable(selected) else selected
    if isinstance(selected, slice) and str in (type(selected.start), type(selected.stop)):
        selected = columns.loc[:, selected].columns
    elif isinstance(selected, slice):
        selected = range(columns.shape[1])[selected]
    return [name, encode(transformer, f"the part {name!r}"), encode(selected, where)]


def _dtype_name(value: Any, where: str) -> str:
    import numpy as np

    if (dtype := np.dtype(value)).kind not in "biuf":
        raise cannot_send(f"the class {value!r} as {where}", "Give an instance of it.")
    return str(dtype.name)


def _function_name(value: object, where: str) -> str:
    name = getattr(value, "__name__", "")
    if any(getattr(sys.modules.get(home), name, None) is value for home in FUNCTION_HOMES):
        return name
    if callable(value):
        remedy = "Code is never sent: use a NumPy function, or ask the operator for a plugin."
    else:
        remedy = "Give a number, a string, a list or an estimator."
    raise cannot_send(f"{value!r:.80} as {where}", remedy)
