"""From a name to its class: the allow-list, and the operator's plugins."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from typing import Any, Literal

from tenfold.evaluation.estimators import allowed
from tenfold.spec.names import class_suggestion
from tenfold.spec.problem import TenfoldError

Kind = Literal["estimator", "transformer", "kernel", "splitter", "function", "dtype"]
BUILT_IN: dict[Kind, dict[str, str]] = {
    "estimator": allowed.CLASSIFIERS | allowed.REGRESSORS | allowed.PIPELINE,
    "transformer": allowed.TRANSFORMERS | allowed.SAMPLERS,
    "kernel": allowed.KERNELS,
    "splitter": allowed.SPLITTERS,
    "function": allowed.FUNCTIONS,
    "dtype": allowed.DTYPES,
}
BOOSTER_LIBRARIES = ("lightgbm", "xgboost", "catboost")
EXTRAS = {package: package for package in BOOSTER_LIBRARIES} | {"imblearn": "imbalanced-learn"}
"""For each optional package, its distribution, which is also the name of Tenfold's extra."""


@cache
def plugins(kind: Kind | Literal["metric"]) -> dict[str, EntryPoint]:
    """A plugin cannot take a built-in name: the fast engines trust what those names mean."""
    if kind == "metric":
        return {point.name: point for point in entry_points(group="tenfold.metrics")}
    if kind not in ("estimator", "transformer"):
        return {}
    found = entry_points(group=f"tenfold.{kind}s")
    return {point.name: point for point in found if point.name not in BUILT_IN[kind]}


def names(kind: Kind) -> list[str]:
    """What this installation offers."""
    installed = [name for name, module in BUILT_IN[kind].items() if is_installed(module)]
    return sorted([*installed, *plugins(kind)])


def load(kind: Kind, name: object, pointer: str) -> Any:
    if isinstance(name, str) and (module := BUILT_IN[kind].get(name)):
        if not is_installed(module):
            extra = EXTRAS[allowed.package_of(module)]
            detail = f"{name} is not installed here. The operator can add tenfold[{extra}]."
            raise TenfoldError("estimator_not_installed", detail, pointer)
        return _imported(name, lambda: getattr(import_module(module), name), pointer)
    if isinstance(name, str) and name in plugins(kind):
        return _imported(name, plugins(kind)[name].load, pointer)
    detail = f"There is no {kind} {name!r} on offer. {class_suggestion(str(name), names(kind))}"
    raise TenfoldError(f"unknown_{kind}", detail, pointer)


def names_a_sampler(transformer: str) -> bool:
    if transformer in plugins("transformer"):
        return hasattr(load("transformer", transformer, ""), "fit_resample")
    return transformer in allowed.SAMPLERS


def _imported(name: str, importing: Callable[[], Any], pointer: str) -> Any:
    try:
        return importing()
    except MemoryError:
        raise
    except Exception as error:  # A missing system library raises whatever its package likes.
        detail = f"{name} is installed here, but cannot load: {type(error).__name__}: {error}"
        raise TenfoldError("estimator_not_installed", detail, pointer) from None


def is_installed(module: str) -> bool:
    package = allowed.package_of(module)
    return package not in EXTRAS or find_spec(package) is not None
