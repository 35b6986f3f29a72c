"""Questions about a built estimator and the estimators nested in it."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any

from tenfold.evaluation.estimators import sklearn_compat, traits
from tenfold.evaluation.estimators.allowed import package_of
from tenfold.evaluation.estimators.registry import EXTRAS
from tenfold.spec.base import Task

Owners = tuple[tuple[Any, str], ...]
"""The owners of a nested part, outermost first, each with the parameter that holds the next."""


def is_a(part: Any, *names: str) -> bool:
    """Whether it is exactly one of these library classes, without importing them."""
    return type(part).__name__ in names and library_of(type(part)) != "plugin"


def library_of(cls: type) -> str:
    package = package_of(cls.__module__)
    return package if package == "sklearn" or package in EXTRAS else "plugin"


def follows_sklearn(cls: type) -> bool:
    """Whether it names, checks and nests its parameters as scikit-learn's own classes do."""
    return library_of(cls) in ("sklearn", "imblearn")


def is_sampler(part: Any) -> bool:
    return hasattr(part, "fit_resample") and not hasattr(part, "steps")


def _declared(cls: type) -> Mapping[str, inspect.Parameter]:
    found = inspect.signature(cls).parameters.values()
    return {
        each.name: each
        for each in found
        if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
    }


signature_of: Callable[[type], Mapping[str, inspect.Parameter]] = cache(_declared)


def children(part: Any) -> Iterator[tuple[str, Any]]:
    """The estimators, transformers and splitters that it holds, each with its parameter."""
    for name in signature_of(type(part)):
        value = getattr(part, name, None)
        held = [value]
        if isinstance(value, list):
            held = [item[1] for item in value if isinstance(item, tuple) and len(item) > 1]
        for each in held:
            if hasattr(each, "fit") or hasattr(each, "get_n_splits"):
                yield name, each


def walk(part: Any, path: Owners = ()) -> Iterator[tuple[Any, Owners]]:
    """The part and everything nested in it, each with its owners."""
    yield part, path
    for name, child in children(part):
        yield from walk(child, (*path, (part, name)))


def is_binary_part(path: Owners) -> bool:
    """Inside one-vs-rest and the like, an estimator's classes are 0 and 1, whatever the labels."""
    return any(is_a(owner, *traits.FITS_BINARY_PARTS) for owner, _ in path)


def last_step(estimator: Any) -> Any:
    return last_step(estimator.steps[-1][1]) if is_a(estimator, "Pipeline") else estimator


def steps_of(estimator: Any) -> list[Any]:
    """What rows pass through in turn: a Pipeline's steps, and those of a Pipeline that ends it."""
    if not is_a(estimator, "Pipeline"):
        return [estimator]
    *before, final = (step for _, step in estimator.steps)
    return [step for step in before if hasattr(step, "fit")] + steps_of(final)


def receivers(estimator: Any) -> list[Any]:
    """The parts that get its columns as they are."""
    if is_a(estimator, "Pipeline"):
        return receivers(next((s for s in steps_of(estimator) if not is_sampler(s)), None))
    if not is_a(estimator, *traits.PASSES_ALL_COLUMNS):
        return [estimator]
    others = (
        "cv",
        "transformer",
        *(() if getattr(estimator, "passthrough", 0) else ["final_estimator"]),
    )
    held = [part for name, part in children(estimator) if name not in others]
    return [each for part in held for each in receivers(part)] or [estimator]


def task_of(estimator: Any) -> Task | None:
    from sklearn.utils import get_tags

    final = last_step(estimator)
    kind = get_tags(final).estimator_type if hasattr(final, "predict") else None
    return (
        "classification" if kind == "classifier" else "regression" if kind == "regressor" else None
    )


def may_write(estimator: Any) -> bool:
    """Whether it could change the features that it is given."""
    return any(
        library_of(type(part)) == "plugin"
        or not all(getattr(part, name, True) for name in ("copy", "copy_X", "copy_x"))
        for part, _ in walk(estimator)
    )


def needs_dense(estimator: Any) -> bool:
    from sklearn.utils import get_tags

    return follows_sklearn(type(estimator)) and not (
        is_a(estimator, "Pipeline") or get_tags(estimator).input_tags.sparse
    )


def reads_names(estimator: Any) -> bool:
    """Whether it needs a DataFrame."""
    return picks_by_name(estimator) or any(
        sklearn_compat.gives_frames(part) for part, _ in walk(estimator)
    )


def picks_by_name(estimator: Any) -> bool:
    return any(
        is_a(part, "ColumnTransformer")
        or isinstance(getattr(part, "monotonic_cst", None), dict)
        or isinstance(getattr(part, "categorical_features", None), list)
        or any(isinstance(each, str) for each in getattr(part, "cat_features", None) or ())
        for part, _ in walk(estimator)
    )


def weight_argument(estimator: Any) -> str | None:
    """The keyword of `fit` through which weights reach everything that predicts."""
    if is_a(estimator, "Pipeline"):
        name, final = estimator.steps[-1]
        inner = weight_argument(final)
        return inner and f"{name}__{inner}"
    if is_a(estimator, *traits.PASSES_WEIGHTS_ON):
        held = [part for name, part in children(estimator) if name not in ("cv", "transformer")]
        reached = all(weight_argument(part) == "sample_weight" for part in held)
    else:
        reached = "sample_weight" in inspect.signature(estimator.fit).parameters
    return "sample_weight" if reached else None
