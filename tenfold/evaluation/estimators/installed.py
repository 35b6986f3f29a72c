"""The libraries behind each name, and their versions. It imports none of them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, packages_distributions, version
from typing import Any

from tenfold import __version__
from tenfold.evaluation.estimators.allowed import package_of
from tenfold.evaluation.estimators.registry import BUILT_IN, EXTRAS, is_installed, plugins
from tenfold.spec.installation import Installation
from tenfold.spec.models import ModelSpec
from tenfold.spec.problem import TenfoldError

CORE = ("numpy", "scipy", "scikit-learn")
IN_EXTRAS = {
    name: package
    for name, module in (BUILT_IN["estimator"] | BUILT_IN["transformer"]).items()
    if (package := package_of(module)) in EXTRAS
}


def names_used(models: Sequence[ModelSpec], metrics: Sequence[str] = ()) -> set[str]:
    """Every text that may name an estimator, a transformer or a metric, however deep it lies."""
    fitted = [model.to_json() | {"name": None} for model in models if not model.external]
    return {*_strings(fitted), *map(str, metrics)}


def optional_names() -> set[str]:
    """The names that one installation may have and another lack."""
    return {*IN_EXTRAS, *plugins("estimator"), *plugins("transformer"), *plugins("metric")}


def versions_behind(names: Iterable[str]) -> dict[str, str]:
    versions = {name: _version(name) for name in CORE}
    for name in optional_names().intersection(names):
        if (package := IN_EXTRAS.get(name)) and is_installed(package):
            versions[EXTRAS[package]] = _version(EXTRAS[package])
        for offered in (plugins("estimator"), plugins("transformer"), plugins("metric")):
            if (point := offered.get(name)) and point.dist:
                versions[point.dist.name] = _version(point.dist.name)
    return dict(sorted(versions.items()))


def installation() -> Installation:
    """By the packages' metadata alone. `loaded_installation` also tries each one."""
    names = [name for name in optional_names() if is_installed(IN_EXTRAS.get(name, ""))]
    return Installation(
        versions={"tenfold": __version__, **versions_behind(names)}, names=sorted(names)
    )


def check_unchanged(reported: Mapping[str, str], found: Mapping[str, str] | None = None) -> None:
    """A new fit process loads extras and plugins afresh, whatever its worker has reported."""
    if found is None:
        found = {name: _version(name) for name in reported.keys() - {"tenfold", *CORE}}
    for name in found:
        if found[name] != reported.get(name):
            detail = f"{name} changed to {found[name]} under a running worker. Restart the worker."
            raise TenfoldError("worker_changed", detail, status=500)


@cache
def _version(name: str) -> str:
    # Searching every distribution takes most of a second, so the usual names come first.
    for distribution in (name, f"{name}-cpu"):
        with suppress(PackageNotFoundError):
            return version(distribution)
    return next(map(version, packages_distributions().get(name, [])), "unknown")


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)
