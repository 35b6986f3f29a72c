"""The estimators and transformers on offer, and the libraries behind them."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

from tenfold.evaluation.estimators import allowed
from tenfold.evaluation.estimators.build import parameters_of
from tenfold.evaluation.estimators.installed import names_used, versions_behind
from tenfold.evaluation.estimators.nesting import signature_of, task_of
from tenfold.evaluation.estimators.registry import BUILT_IN, Kind, load, names, plugins
from tenfold.spec.base import Task
from tenfold.spec.installation import EstimatorInfo, TransformerInfo
from tenfold.spec.models import ModelSpec

Info = TypeVar("Info")


def estimator_info(name: str) -> EstimatorInfo:
    return EstimatorInfo(task=_task(name), **_described("estimator", name))


def transformer_info(name: str) -> TransformerInfo:
    return TransformerInfo(**_described("transformer", name))


def _described(kind: Kind, name: str) -> dict[str, Any]:
    cls, point = load(kind, name, ""), plugins(kind).get(name)
    # Tenfold's own subclasses stand for CatBoost's classes.
    module = "catboost.core" if cls.__module__ == allowed.CATBOOST else cls.__module__
    distribution = point.dist.name if point and point.dist else None
    return {
        "name": name,
        "distribution": distribution,
        "class_path": f"{module}.{cls.__qualname__}",
        **_parameters(cls),
    }


@cache
def estimators() -> list[EstimatorInfo]:
    return list(_those_that_load("estimator", estimator_info))


@cache
def transformers() -> list[TransformerInfo]:
    return list(_those_that_load("transformer", transformer_info))


def _those_that_load(kind: Kind, describe: Callable[[str], Info]) -> Iterator[Info]:
    for name in names(kind):
        with suppress(Exception):  # An installation's `unavailable` gives the reason.
            yield describe(name)


def library_versions(models: list[ModelSpec], metrics: Sequence[str] = ()) -> dict[str, str]:
    """The distributions whose version can change these models' numbers."""
    return versions_behind(names_used(models, metrics))


def _task(name: str) -> Task | None:
    if name in BUILT_IN["estimator"]:
        if name in allowed.CLASSIFIERS:
            return "classification"
        return "regression" if name in allowed.REGRESSORS else None
    cls = load("estimator", name, "")
    return None if _parameters(cls)["required"] else task_of(cls())


def _parameters(cls: type) -> dict[str, Any]:
    declared = signature_of(cls)
    required = [name for name, each in declared.items() if each.default is each.empty]
    defaults = {name: each.default for name, each in declared.items() if name not in required}
    params = {name: _as_json(defaults.get(name)) for name in parameters_of(cls)}
    return {"params": params, "required": required}


def _as_json(value: Any) -> Any:
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else {"number": str(value)}
    if isinstance(value, list | tuple):
        return [_as_json(each) for each in value]
    if callable(value):
        return {"float": "float64"}.get(value.__name__, value.__name__)
    return value if isinstance(value, int | str) else None
