"""What an estimator can do, and copies of it that are ready for a job."""

import inspect
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import joblib
from sklearn import get_config
from sklearn.base import clone, is_classifier, is_regressor

from tenfold_client.request.offer import LIBRARIES, package_of

METHODS = {"proba": "predict_proba", "decision": "decision_function"}
HOLD_ONE_MODEL = ("estimator", "regressor", "final_estimator")


def task_of(estimator: Any) -> str | None:
    """None for a class that does not say. The job's task then follows its target."""
    with suppress(AttributeError):  # It does not inherit from scikit-learn's base class.
        if is_classifier(estimator) or is_regressor(estimator):
            return "classification" if is_classifier(estimator) else "regression"
    declared = getattr(estimator, "_estimator_type", "")
    if declared == "classifier" or hasattr(estimator, "predict_proba"):
        return "classification"
    return "regression" if declared == "regressor" else None


def last_step(estimator: Any) -> Any:
    return last_step(estimator.steps[-1][1]) if hasattr(estimator, "steps") else estimator


def is_pipeline(estimator: Any) -> bool:
    """Or a search over one."""
    return hasattr(estimator.estimator if _is_search(estimator) else estimator, "steps")


def _is_search(estimator: Any) -> bool:
    return hasattr(estimator, "param_grid") or hasattr(estimator, "param_distributions")


def outputs_of(estimator: Any) -> list[str]:
    """Which of `proba` and `decision` it will give once it is fitted."""
    if getattr(last_step(estimator), "final_estimator", False) is None:
        return list(METHODS)  # A stack, which makes its LogisticRegression only when fitted.
    return [output for output, method in METHODS.items() if hasattr(estimator, method)]


def weight_argument(estimator: Any) -> str | None:
    """The keyword of `fit` through which weights reach what predicts."""
    if get_config().get("enable_metadata_routing") and hasattr(estimator, "get_metadata_routing"):
        if estimator.get_metadata_routing().consumes("fit", ["sample_weight"]):
            return "sample_weight"
    elif hasattr(estimator, "steps"):
        name, last = estimator.steps[-1]
        return (inner := weight_argument(last)) and f"{name}__{inner}"
    parameters = inspect.signature(estimator.fit).parameters
    if "sample_weight" in parameters:
        return "sample_weight"
    # Only scikit-learn's own wrappers are trusted to hand on what `**fit_params` takes.
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    if not (takes_any and estimator.fit.__module__.startswith("sklearn.")):
        return None
    held = [getattr(estimator, name, None) for name in HOLD_ONE_MODEL]
    held += [each for _, each in getattr(estimator, "estimators", ())]
    arguments = {weight_argument(each) for each in held if hasattr(each, "fit")}
    return arguments.pop() if len(arguments) == 1 else None


def group_arguments(estimator: Any) -> list[str]:
    """The keywords of `fit` that reach each step which names groups, or splits by them."""
    if hasattr(estimator, "steps"):
        steps = [(name, step) for name, step in estimator.steps if hasattr(step, "fit")]
        found = [f"{name}__{each}" for name, step in steps for each in group_arguments(step)]
        return ["groups"] if found and get_config().get("enable_metadata_routing") else found
    splitter = type(getattr(estimator, "cv", None))
    by_group = any(each.__name__ == "GroupsConsumerMixin" for each in splitter.__mro__)
    return ["groups"] if by_group or "groups" in inspect.signature(estimator.fit).parameters else []


def fresh(estimator: Any) -> Any:
    """An unfitted copy or, of an object without `get_params`, a deep one."""
    return clone(estimator, safe=False)


def _parts(estimator: Any) -> list[Any]:
    nested = estimator.get_params().values() if hasattr(estimator, "get_params") else ()
    return [estimator, *(each for each in nested if not isinstance(each, type))]


def seeded(estimator: Any, seed: int) -> Any:
    """A copy in which each unset `random_state` is the job's seed, as in the service's models."""
    callers = {id(part): part for part in _parts(estimator)}  # A frozen part is its own clone.
    estimator = fresh(estimator)
    for part in (each for each in _parts(estimator) if id(each) not in callers):
        is_unshuffled = hasattr(part, "get_n_splits") and not getattr(part, "shuffle", True)
        if getattr(part, "random_state", 0) is None and not is_unshuffled:
            part.random_state = seed
    return estimator


def scores_pairs(estimator: Any) -> bool:
    """Whether its decision scores may be for pairs of classes, and so say nothing of one."""
    return any(getattr(each, "decision_function_shape", "") == "ovo" for each in _parts(estimator))


def fingerprint(value: Any) -> str:
    """Changes with an estimator's parameters and its classes' code, and not with the process."""
    return str(joblib.hash(_facts(value, ())))


def _facts(value: Any, around: tuple[int, ...]) -> Any:
    if id(value) in around:
        return None
    facts = partial(_facts, around=(*around, id(value)))
    if isinstance(value, Mapping):
        return [(str(key), facts(each)) for key, each in value.items()]
    if isinstance(value, list | tuple):
        return list(map(facts, value))
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if isinstance(value, partial):
        return facts([value.func, value.args, value.keywords])
    if inspect.isfunction(value):
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        code = value.__code__
        constants = [each for each in code.co_consts if not inspect.iscode(each)]
        return [code.co_code, code.co_names, facts([constants, value.__defaults__, cells])]
    if isinstance(value, type):
        own = (each for each in value.__mro__ if package_of(each) not in LIBRARIES)
        methods = [each for cls in own for each in vars(cls).values() if inspect.isfunction(each)]
        return [value.__qualname__, facts(methods)]
    if hasattr(value, "get_params"):
        return facts([type(value), value.get_params(deep=False)])
    if hasattr(value, "fit"):
        return facts([type(value), getattr(value, "__dict__", None)])
    try:
        return joblib.hash(value)
    except Exception:  # Pickling runs the object's own code.
        return re.sub(r" at 0x\w+", "", repr(value))
