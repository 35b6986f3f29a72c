"""What the form for a new job offers, and the request that its fields stand for."""

from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.datastructures import QueryParams

from tenfold.spec.problem import TenfoldError
from tenfold.spec.request import JobRequest

METHODS = {
    "auto": "Chosen from the table",
    "stratified_kfold": "Stratified k-fold",
    "kfold": "K-fold",
    "holdout": "Hold-out",
    "shuffle_split": "Repeated random hold-out",
    "time_series": "Time series",
    "leave_one_out": "Leave one out",
    "bootstrap": "Bootstrap",
}
ESTIMATORS = {
    "classification": (
        "LogisticRegression",
        "HistGradientBoostingClassifier",
        "RandomForestClassifier",
        "DecisionTreeClassifier",
        "KNeighborsClassifier",
        "GaussianNB",
    ),
    "regression": (
        "Ridge",
        "HistGradientBoostingRegressor",
        "RandomForestRegressor",
        "DecisionTreeRegressor",
        "KNeighborsRegressor",
        "LinearRegression",
    ),
}


def _labels(text: str) -> dict[str, str]:
    labels = {}
    for label in filter(str.strip, text.split(",")):
        key, colon, value = label.partition(":")
        if not colon:
            detail = f"Write the label {label.strip()!r} as key:value."
            raise TenfoldError("invalid_label", detail, "/labels")
        labels[key.strip()] = value.strip()
    return labels


def request_of(dataset_id: str, form: QueryParams) -> JobRequest:
    """It has only what was filled in, so the rest takes the API's defaults."""
    dataset: dict[str, Any] = {"id": dataset_id, "exclude": form.getlist("exclude") or None}
    dataset |= {role: form[role] for role in ("target", "group", "time") if role in form}
    cv: dict[str, Any] = {"method": form["method"]} if "method" in form else {}
    if n_splits := form.get("n_splits"):
        cv["n_splits"] = int(n_splits) if n_splits.isdecimal() and len(n_splits) < 20 else n_splits
    body = {
        "dataset": dataset,
        "task": form.get("task"),
        "models": [{"estimator": name} for name in form.getlist("models")],
        "cv": cv,
        "metrics": form.get("metrics", "").replace(",", " ").split(),
        "labels": _labels(form.get("labels", "")),
    }
    try:
        return JobRequest.model_validate(body)
    except ValidationError as error:
        errors = [{**each, "loc": ("body", *each["loc"])} for each in error.errors()]
        raise RequestValidationError(errors, body=body) from None
