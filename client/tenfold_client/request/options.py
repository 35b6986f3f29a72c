"""From keyword arguments to a request."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

from tenfold_client.documents import Json
from tenfold_client.errors import CannotSend, InvalidRequest
from tenfold_client.frames import is_frame
from tenfold_client.request.estimators import describe_estimator, encode
from tenfold_client.request.offer import Offer

Model = str | Mapping[str, Any] | object
"""A class name, a model's JSON, or an estimator."""
Metric = str | Mapping[str, Any]
"""A name, or an object such as `{"metric": "fbeta", "beta": 2}`."""


class DatasetOptions(TypedDict, total=False):
    features: Sequence[str]
    exclude: Sequence[str]
    group: str
    time: str
    series: str
    weight: str
    positive_label: bool | int | float | str
    sha256: str
    read: Mapping[str, Any]
    given_as: Mapping[str, Any]


class JobOptions(DatasetOptions, total=False):
    models: Model | Sequence[Model]
    cv: int | str | Mapping[str, Any]
    """A number of folds, a method's name, or the whole of `cv`."""
    metrics: Metric | Sequence[Metric]
    task: Literal["classification", "regression"]
    labels: Mapping[str, str]
    analyses: str | Sequence[str] | Mapping[str, Mapping[str, Any]]
    """Their names, or each name with its options."""
    pool: str
    gate: Sequence[Mapping[str, Any]]
    webhook: Mapping[str, Any]
    race: bool
    cache: bool
    train_scores: bool
    missing_indicators: bool
    normalize_weights: bool
    aim_at_positive_label: bool
    skip_empty_group_or_time: bool
    timeout_seconds: float


@dataclass(frozen=True)
class Unsendable:
    """A model whose estimator only the caller can fit."""

    spec: Json
    reason: CannotSend


def build_request(data: object, target: str, options: JobOptions, offer: Offer) -> Json:
    """Everything but the source. An option given as None is left to its default."""
    request = draft_request(data, target, options, offer)
    if found := first_unsendable(request):
        remedy = "`evaluate` fits such a model here, given a DataFrame."
        raise CannotSend(found.reason.code, f"{found.reason.detail} {remedy}")
    return request


def first_unsendable(draft: Json) -> Unsendable | None:
    return next((each for each in draft.get("models", ()) if isinstance(each, Unsendable)), None)


def draft_request(data: object, target: str, options: JobOptions, offer: Offer) -> Json:
    """As `build_request`, but some of its models may be `Unsendable`."""
    _refuse_unknown(options)
    request: Json = {name: value for name, value in options.items() if value is not None}
    for name in request.keys() & {"features", "exclude", "metrics"}:
        request[name] = _listed(request[name])
    if not isinstance(analyses := request.get("analyses", {}), Mapping):
        request["analyses"] = {name: {} for name in _listed(analyses)}
    dataset = {
        name: request.pop(name) for name in DatasetOptions.__annotations__ if name in request
    }
    request["dataset"] = {"target": target, **dataset}
    if "models" in request:
        models = request["models"]
        listed = models if isinstance(models, list | tuple) else [models]
        request["models"] = [_model(each, data, request, offer) for each in listed]
    return request


def _listed(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | Mapping) else list(given)


def _refuse_unknown(options: JobOptions) -> None:
    known = JobOptions.__annotations__
    for name in options.keys() - known.keys():
        # One that only looks alike, as `group` is like `drop`, would mislead.
        near = [each for each in known if each.removesuffix("s") == name.removesuffix("s")] or known
        raise InvalidRequest(
            "unknown_option", f"There is no option {name!r}. Try {', '.join(near)}."
        )


def _model(model: Model, data: object, request: Json, offer: Offer) -> Json | Unsendable:
    spec: Json = dict(model) if isinstance(model, Mapping) else {"estimator": model}
    try:
        return _sent(spec, data, request, offer)
    except CannotSend as reason:
        if not _can_be_fitted(spec.get("estimator")):
            raise
        return Unsendable({key: each for key, each in spec.items() if each is not None}, reason)


def _can_be_fitted(estimator: object) -> bool:
    # Some, such as a stack, have `predict` only once they are fitted.
    predicts = hasattr(estimator, "predict") or hasattr(type(estimator), "predict")
    return predicts and hasattr(estimator, "fit") and not isinstance(estimator, type)


def _sent(spec: Json, data: object, request: Json, offer: Offer) -> Json:
    estimator = spec.get("estimator")
    if estimator is not None and not isinstance(estimator, str):
        described = describe_estimator(estimator, _features(data, request), offer=offer)
        params = described["params"] | spec.get("params", {})
        # A Pipeline brings its own preprocessing, which needs the columns as they are.
        own = {"preprocess": "none"} if described["estimator"] == "Pipeline" else {}
        spec = own | spec | described | {"params": params}
    return {name: encode(value, f"the model's {name}", offer=offer) for name, value in spec.items()}


def _features(data: Any, request: Json) -> Any:
    """The columns that the estimator will be given, where they are known here."""
    if not is_frame(data):
        return None
    dataset, cv = request["dataset"], request.get("cv")
    roles = [dataset.get(role) for role in ("target", "group", "time", "series", "weight")]
    roles += [*dataset.get("exclude", ()), cv.get("column") if isinstance(cv, Mapping) else None]
    names = dataset.get("features") or [name for name in data.columns if name not in roles]
    return data.head(0)[names] if set(names) <= set(data.columns) else None
