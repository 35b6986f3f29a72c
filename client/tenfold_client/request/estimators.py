"""Estimators as JSON: class names and parameters. scikit-learn is read, but not imported."""

import inspect
import math
import sys
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from tenfold_client.documents import Json
from tenfold_client.errors import cannot_send
from tenfold_client.request.offer import LIBRARIES, Offer, check_unpatched, is_a, package_of

BOOSTERS = ("lightgbm", "xgboost", "catboost")
FUNCTION_HOMES = ("numpy", "scipy.special", "sklearn.feature_selection")
# They change no number, and the service decides them.
LOCAL_PARAMETERS = ("memory", "n_jobs", "verbose")
LOCAL_TO_BOOSTERS = (
    *("nthread", "num_threads", "thread_count", "verbosity", "silent", "logging_level"),
    *("allow_writing_files", "train_dir"),
)
# Their parts are given the same columns as they are.
PASS_COLUMNS_ON = (
    *("FeatureUnion", "TransformedTargetRegressor", "CalibratedClassifierCV"),
    *("VotingClassifier", "VotingRegressor", "StackingClassifier", "StackingRegressor"),
    *("OneVsRestClassifier", "FixedThresholdClassifier", "TunedThresholdClassifierCV"),
)


def describe_estimator(
    estimator: object, columns: Any = None, where: str = "", *, offer: Offer | None = None
) -> Json:
    """`{"estimator": name, "params": {...}}`, with the parameters that are not at their default.

    Raises `CannotSend` unless `offer` has every class in it, in the caller's version. Without
    one, only the libraries' own classes pass. `columns` is the table that it will be given, if
    known: column selectors are run on that.
    """
    return Encoder(offer).describe(estimator, columns, where)


def encode(value: Any, where: str, columns: Any = None, *, offer: Offer | None = None) -> Any:
    """A parameter's value, in the service's JSON forms."""
    return Encoder(offer).encode(value, where, columns)


def is_from_library(value: object) -> bool:
    return package_of(type(value)) in LIBRARIES


class Encoder:
    def __init__(self, offer: Offer | None, visit: Callable[[Any], Json] = lambda _: {}) -> None:
        """`visit` sees each estimator, at any depth, and returns parameters to set on it."""
        self._offer, self._visit = offer, visit

    def describe(self, estimator: Any, columns: Any = None, where: str = "") -> Json:
        name = self._name(estimator, where or "the estimator")
        params: Json = {}
        for key, value in _changed_parameters(estimator).items():
            place = f"{name}'s {key}"
            if key == "transformers" and is_a(estimator, "ColumnTransformer"):
                params[key] = [self._column_part(part, columns) for part in value]
            elif key == "steps" and is_a(estimator, "Pipeline"):
                given = [columns, *[None] * len(value)]
                params[key] = [self.encode(step, place, given[at]) for at, step in enumerate(value)]
            else:
                passed_on = is_a(estimator, *PASS_COLUMNS_ON) and key != "final_estimator"
                params[key] = self.encode(value, place, columns if passed_on else None)
        if package_of(type(estimator)) in BOOSTERS and "random_seed" not in params:
            params.setdefault("random_state", "default")  # Unseeded, these still repeat.
        if (output := _output_of(estimator)) != "default":
            params["set_output"] = output
        return {"estimator": name, "params": params | self._visit(estimator)}

    def encode(self, value: Any, where: str, columns: Any = None) -> Any:
        if isinstance(value, type) or type(value).__module__ == "numpy.dtypes":
            return _dtype_name(value, where)
        if hasattr(value, "tolist"):
            value = value.tolist()
        if isinstance(value, float) and not math.isfinite(value):
            return {"number": str(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, Mapping):
            return {str(key): self.encode(item, where) for key, item in value.items()}
        if isinstance(value, list | tuple | range | set | frozenset):
            items = sorted(value) if isinstance(value, set | frozenset) else value
            return [self.encode(item, where, columns) for item in items]
        if hasattr(value, "get_params") or hasattr(value, "get_n_splits"):
            return self.describe(value, columns, where)
        return {"function": _function_name(value, where)}

    def _name(self, estimator: Any, where: str) -> str:
        cls = type(estimator)
        if not (hasattr(cls, "get_params") or hasattr(cls, "get_n_splits")):
            raise cannot_send(f"{estimator!r:.80} as {where}", "Give an instance of an estimator.")
        check_unpatched(estimator)
        if self._offer is None:
            if package_of(cls) not in LIBRARIES:
                raise cannot_send(f"{cls.__module__}.{cls.__name__}", "Name its plugin instead.")
            return cls.__name__
        entry = self._offer.entry(cls)
        if package_of(cls) in BOOSTERS:
            for key in _changed_parameters(estimator).keys() - entry["params"].keys():
                raise cannot_send(f"{cls.__name__}'s {key}", "The catalog lists what it may have.")
        return str(entry["name"])

    def _column_part(self, part: tuple[str, object, Any], columns: Any) -> list[Any]:
        name, transformer, selected = part
        where = f"the columns of the ColumnTransformer's part {name!r}"
        if callable(selected) or isinstance(selected, slice):
            # Another function could choose by the values in each fold.
            is_fixed = isinstance(selected, slice) or is_a(selected, "make_column_selector")
            if not (is_fixed and hasattr(columns, "iloc")):
                remedy = "List them. A slice or make_column_selector needs the first step's frame."
                raise cannot_send(where, remedy)
            selected = selected(columns) if callable(selected) else selected
        if isinstance(selected, slice) and str in (type(selected.start), type(selected.stop)):
            selected = columns.loc[:, selected].columns
        elif isinstance(selected, slice):
            selected = range(columns.shape[1])[selected]
        return [name, self.encode(transformer, f"the part {name!r}"), self.encode(selected, where)]


@lru_cache(maxsize=1_000)
def _defaults(constructor: Callable[..., None]) -> Json:
    return {name: each.default for name, each in inspect.signature(constructor).parameters.items()}


def parameters_of(part: Any) -> Json:
    if hasattr(part, "get_params"):
        return dict(part.get_params(deep=False))
    # A splitter. The repeated ones keep `n_splits` in `cvargs`.
    attributes = vars(part) | getattr(part, "cvargs", {})
    return {name: attributes[name] for name in _defaults(type(part).__init__) if name in attributes}


def _changed_parameters(estimator: Any) -> Json:
    defaults, package = _defaults(type(estimator).__init__), package_of(type(estimator))
    local = (*LOCAL_PARAMETERS, *(LOCAL_TO_BOOSTERS if package in BOOSTERS else ()))
    return {
        name: value
        for name, value in parameters_of(estimator).items()
        if name not in local and not _is_same(value, defaults.get(name))
    }


def _is_same(value: object, default: object) -> bool:
    # 1 and 1.0 differ: `max_features` reads one as a count and the other as a share.
    return value is default or (type(value) is type(default) and repr(value) == repr(default))


def _output_of(estimator: Any) -> str:
    """What `set_output` or the global setting asks of a transformer."""
    if is_a(estimator, "Pipeline") or not hasattr(estimator, "set_output"):
        return "default"
    usual = sys.modules["sklearn"].get_config()["transform_output"]
    output = str(getattr(estimator, "_sklearn_output_config", {}).get("transform", usual))
    if output not in ("default", "pandas"):
        raise cannot_send(f"set_output(transform={output!r})", "Ask for pandas, or for arrays.")
    return output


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
