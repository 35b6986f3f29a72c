"""The estimators and transformers on offer, and the libraries behind them."""

import math
from collections.abc import Iterator
from functools import cache
from importlib.metadata import packages_distributions, version
from typing import Any

from tenfold.evaluation.estimators import allowed
from tenfold.evaluation.estimators.build import parameters_of
from tenfold.evaluation.estimators.nesting import signature_of, task_of
from tenfold.evaluation.estimators.registry import BUILT_IN, EXTRAS, load, names, plugins
from tenfold.spec.base import Params, Report, Task
from tenfold.spec.models import ModelSpec


class TransformerInfo(Report):
    name: str
    params: Params
    """Each parameter with its default, or null where it has none."""
    required: list[str]


class EstimatorInfo(TransformerInfo):
    task: Task | None
    """Null where it follows from what the estimator holds."""


@cache
def estimators() -> list[EstimatorInfo]:
    return [
        EstimatorInfo(name=name, task=_task(name), **_parameters(load("estimator", name, "")))
        for name in names("estimator")
    ]


@cache
def transformers() -> list[TransformerInfo]:
    return [
        TransformerInfo(name=name, **_parameters(load("transformer", name, "")))
        for name in names("transformer")
    ]


def library_versions(models: list[ModelSpec]) -> dict[str, str]:
    """The distributions whose version can change these models' numbers."""
    versions = {name: _version(name) for name in ("numpy", "scipy", "scikit-learn")}
    for name in set(_strings([model.to_json() for model in models])):
        if (module := BUILT_IN["estimator"].get(name)) in EXTRAS:
            versions[str(module)] = _version(_distribution(module))
        for point in (plugins("estimator").get(name), plugins("transformer").get(name)):
            if point and point.dist:
                versions[point.dist.name] = point.dist.version
    return dict(sorted(versions.items()))


_version = cache(version)


@cache
def _distribution(module: str) -> str:
    return packages_distributions()[module][0]


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)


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
