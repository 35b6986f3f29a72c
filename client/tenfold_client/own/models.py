"""From a model that cannot be sent to the external models that stand for it in a request."""

import json
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

from tenfold_client.documents import Json
from tenfold_client.errors import CannotSend, InvalidRequest
from tenfold_client.own import estimators
from tenfold_client.own.names import names_of
from tenfold_client.request.estimators import is_from_library
from tenfold_client.request.options import Unsendable

SENT_ON = ("features", "exclude")
APPLIED_HERE = ("estimator", "name", "params", "grid", "threshold", "preprocess")
REMEDIES = {
    "preprocess": 'It gets the columns as they are: make a Pipeline, or give "none".',
    "tune": "Wrap it in a GridSearchCV, which then runs inside each training fold.",
    "threshold": "Give a number from 0 to 1, or wrap it in a TunedThresholdClassifierCV.",
}
MOST_SHOWN = 60


@dataclass(frozen=True)
class OwnModel:
    name: str
    estimator: Any
    threshold: float | None


def with_own_models(request: Json, external: Json, keyed: bool) -> tuple[Json, list[OwnModel]]:
    """The request with an external model for each own one. `external` has their shared options."""
    sent: list[Json] = []
    own: list[OwnModel] = []
    for model, name in zip(request["models"], names_of(request["models"]), strict=True):
        if not isinstance(model, Unsendable):
            sent.append(model)
            continue
        _check_options(model, name)
        _warn_if_unexpected(model, name, request.get("pool"))
        for each in _variants(model.spec, name):
            _check_abilities(each, request)
            declared = external | {"outputs": estimators.outputs_of(each.estimator)}
            if keyed:
                declared["fingerprint"] = estimators.fingerprint([each.estimator, each.threshold])
            entry = {key: model.spec[key] for key in SENT_ON if key in model.spec}
            if "preprocess" in model.spec or estimators.is_pipeline(each.estimator):
                entry["preprocess"] = (
                    "none"  # So it keeps the ids, as a Pipeline that is sent does.
                )
            sent.append(entry | {"name": each.name, "external": declared})
            own.append(each)
    return request | {"models": sent} | _task(own, request.get("task")), own


def _check_options(model: Unsendable, name: str) -> None:
    spec = model.spec
    for key, value in spec.items():
        if key not in (*SENT_ON, *APPLIED_HERE) or (key == "preprocess" and value != "none"):
            remedy = REMEDIES.get(key, "Leave it out, or build it into the estimator.")
            detail = f"{name} must be fitted here, where its {key} cannot apply. {remedy}"
            raise CannotSend("cannot_send", f"{detail} ({model.reason.detail})")


def _warn_if_unexpected(model: Unsendable, name: str, pool: str | None) -> None:
    """A library's class, or any in a job for a pool, was probably meant to run in the service."""
    estimator = model.spec["estimator"]
    loses_auto = "preprocess" not in model.spec and not estimators.is_pipeline(estimator)
    if pool or (loses_auto and is_from_library(estimator)):
        where = f", not in the pool {pool!r}" if pool else ""
        how = ", and so without the `auto` preprocessing" if loses_auto else ""
        warnings.warn(f"{name} is fitted here{where}{how}. {model.reason.detail}", stacklevel=4)


def _variants(spec: Json, name: str) -> Iterator[OwnModel]:
    """One for each combination of its grid, named as the service names them."""
    estimator, grid = spec["estimator"], spec.get("grid") or {}
    own_parameters = estimator.get_params() if hasattr(estimator, "get_params") else {}
    for each in [grid] if isinstance(grid, Mapping) else grid:
        for key, values in each.items():
            if (
                isinstance(values, str | Mapping)
                or not hasattr(values, "__len__")
                or not len(values)
            ):
                raise _invalid(name, f"Its grid's {key!r} must be a list of values.")
        for values in product(*each.values()):
            chosen = dict(zip(each, values, strict=True))
            shown = ", ".join(f"{key}={_shown(value)}" for key, value in chosen.items())
            threshold = spec.get("threshold")
            if "threshold" in chosen and "threshold" not in own_parameters:
                if threshold is not None:
                    raise _invalid(
                        name, "threshold would have no effect, as its grid lists it too."
                    )
                threshold = chosen.pop("threshold")
            variant = estimators.fresh(estimator)
            if params := {**spec.get("params", {}), **chosen}:
                try:  # Copies, as a later parameter may be set on an earlier one's value.
                    variant.set_params(**{k: estimators.fresh(v) for k, v in params.items()})
                except (AttributeError, ValueError) as error:
                    raise _invalid(name, str(error)) from error
            yield OwnModel(f"{name}({shown})" if shown else name, variant, threshold)


def _shown(value: Any) -> str:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, str):
        return value
    try:
        return json.dumps(value)
    except TypeError:
        return " ".join(getattr(value, "__name__", repr(value)).split())[:MOST_SHOWN]


def _invalid(name: str, why: str) -> InvalidRequest:
    return InvalidRequest("invalid_parameter", f"{name}: {why}")


def _check_abilities(model: OwnModel, request: Json) -> None:
    if request["dataset"].get("weight") and not estimators.weight_argument(model.estimator):
        detail = f"{model.name} takes no sample_weight, so it cannot be fitted with weights."
        raise InvalidRequest("weights_unsupported", detail)
    if model.threshold is None:
        return
    if isinstance(model.threshold, str | bool) or not 0 <= model.threshold <= 1:
        raise _invalid(model.name, f"threshold is {model.threshold!r}. {REMEDIES['threshold']}")
    if "proba" not in estimators.outputs_of(model.estimator):
        detail = f"threshold needs a classifier with probabilities, which {model.name} is not."
        raise InvalidRequest("threshold_unsupported", detail)


def _task(own: list[OwnModel], asked: str | None) -> Json:
    """The service cannot see what they are, and would guess from the target."""
    tasks = {task: each.name for each in own if (task := estimators.task_of(each.estimator))}
    if asked:
        tasks.setdefault(asked, "the job")
    if len(tasks) > 1:
        said = " and ".join(f"{name} is for {task}" for task, name in tasks.items())
        raise InvalidRequest("mixed_tasks", f"{said}. The models of a job share one task.")
    return {"task": next(iter(tasks))} if tasks else {}
