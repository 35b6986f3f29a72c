"""A script is a function from a size to one call."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

SCRIPTS: dict[str, Callable[["Size"], "Call"]] = {}


@dataclass(frozen=True)
class Size:
    rows: int
    trees: int
    folds: int


@dataclass(frozen=True)
class Call:
    estimator: Any
    X: Any
    y: Any
    options: dict[str, Any] = field(default_factory=dict)
    function: str = "cross_validate"

    def run(self, library, **options):
        """`library` is `sklearn.model_selection` or `tenfold_client`."""
        function = getattr(library, self.function)
        return function(self.estimator, self.X, self.y, **self.options | options)


def script(build):
    build.has_own_code = build.__module__.endswith("own_code")
    SCRIPTS[build.__name__] = build
    return build


def cross_validate(estimator, X, y=None, **options):
    return Call(estimator, X, y, options)


def cross_val_score(estimator, X, y=None, **options):
    return Call(estimator, X, y, options, "cross_val_score")


def cross_val_predict(estimator, X, y=None, **options):
    return Call(estimator, X, y, options, "cross_val_predict")
