"""Which of the caller's classes a service can run, and with the same code."""

import inspect
import sys
import warnings
from collections.abc import Callable, Mapping
from functools import cache, cached_property
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from tenfold_client.documents import Json
from tenfold_client.errors import cannot_send

# By package: the name under which a service reports its version.
LIBRARIES = {
    "sklearn": "scikit-learn",
    "lightgbm": "lightgbm",
    "xgboost": "xgboost",
    "catboost": "catboost",
    "imblearn": "imbalanced-learn",
}
# The catalog does not list kernels and splitters. The service refuses those that it lacks.
UNLISTED = ("sklearn.gaussian_process.kernels", "sklearn.model_selection._split")
DECORATE_METHODS = ("sklearn_compat", "_catboost")
SENT_AS = {"imblearn.pipeline.Pipeline": "sklearn.pipeline.Pipeline"}


def package_of(cls: type) -> str:
    return cls.__module__.partition(".")[0]


def is_a(part: object, *names: str) -> bool:
    """Whether it is exactly one of these library classes: no subclass, and no namesake."""
    return type(part).__name__ in names and package_of(type(part)) in LIBRARIES


def check_unpatched(part: object) -> None:
    """Only a class's name is sent, so a method that was replaced here would be lost."""
    cls = type(part)
    replaced = [name for name in getattr(part, "__dict__", ()) if _is_method(cls, name)]
    replaced += [
        name
        for base in cls.__mro__
        if package_of(base) in LIBRARIES
        for name, each in vars(base).items()
        if inspect.isfunction(each) and not _is_a_librarys(each)
    ]
    if replaced:
        what = f"a {cls.__name__} whose {replaced[0]} has been replaced"
        raise cannot_send(what, "Code is never sent.")


def _is_method(cls: type, name: str) -> bool:
    return inspect.isfunction(getattr(cls, name, None))


def _is_a_librarys(function: Any) -> bool:
    """By where its code is: a wrapper copies `__module__`."""
    package = function.__globals__.get("__name__", "").partition(".")[0]
    return any(package in each for each in (LIBRARIES, DECORATE_METHODS, sys.stdlib_module_names))


class Offer:
    """What one pool of a service runs. `catalog` is called when it is first needed."""

    def __init__(
        self, catalog: Callable[[], Json], pool: str | None = None, same_libraries: bool = True
    ) -> None:
        """Without `same_libraries`, another version of a library is only warned of."""
        self._catalog, self._pool = catalog, pool or "default"
        self._may_differ = () if same_libraries else LIBRARIES.values()
        self._needed: dict[str, str] = {}

    @cached_property
    def _installations(self) -> list[Json]:
        """Those that have workers or, where none has, the latest. Else the API's own."""
        catalog = self._catalog()
        pools = [each for each in catalog.get("pools", ()) if each["name"] == self._pool]
        seen = [each for pool in pools for each in pool["installations"]]
        return [each for each in seen if each["workers"]] or seen[:1] or [catalog]

    @cached_property
    def _entries(self) -> dict[str | None, Json]:
        return {
            entry.get("class_path"): entry
            for source in (self._catalog(), *self._installations)
            for entry in (*source["transformers"], *source["estimators"])
        }

    @property
    def limits(self) -> Json:
        limits: Json = self._catalog()["limits"]
        return limits

    def entry(self, cls: type) -> Json:
        """The catalog's entry for just this class. Raises `CannotSend` if there is none."""
        path = f"{cls.__module__}.{cls.__qualname__}"
        is_importable = getattr(sys.modules.get(cls.__module__), cls.__qualname__, None) is cls
        entry = self._entries.get(SENT_AS.get(path, path))
        if cls.__module__ in UNLISTED:
            entry = {"name": cls.__name__}
        if entry is None or not is_importable:
            remedy = "Code is never sent: an operator can add a class as a plugin."
            raise cannot_send(f"{path}, which the service does not offer", remedy)
        self.check_scikit_learn()
        if (package := package_of(cls)) in LIBRARIES:
            self._require(LIBRARIES[package], _version_of(package))
        if plugin := entry.get("distribution"):
            self._require(plugin, _installed_version(plugin))
        return entry

    def check_scikit_learn(self) -> None:
        self._require("scikit-learn", _version_of("sklearn"))

    def _require(self, library: str, mine: str) -> None:
        if library not in self._needed:
            theirs = {each.get("versions", {}).get(library) for each in self._installations}
            for each in theirs - {None} or {None}:
                self._compare(library, mine, each)
            self._needed[library] = mine

    def check_versions(self, used: Mapping[str, str]) -> None:
        """A job's `versions` have the last word, as the workers may have changed since."""
        for library in self._needed.keys() & used.keys():
            self._compare(library, self._needed[library], used[library])

    def _compare(self, library: str, mine: str, theirs: str | None) -> None:
        if mine == theirs:
            return
        workers = f"workers that have {theirs or 'none'}"
        remedy = "Its defaults and numbers may differ there. Install the same version."
        if theirs is None or library not in self._may_differ:
            raise cannot_send(f"an estimator of {library} {mine} to {workers}", remedy)
        warnings.warn(f"An estimator of {library} {mine} goes to {workers}. {remedy}", stacklevel=2)


def _version_of(package: str) -> str:
    module: Any = sys.modules.get(package)
    return str(module.__version__) if module else _installed_version(LIBRARIES[package])


@cache
def _installed_version(distribution: str) -> str:
    try:
        return version(distribution)
    except PackageNotFoundError:
        return "of unknown version"
