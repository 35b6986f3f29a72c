"""Checks of a job's models that need no fit, and the default models."""

from collections.abc import Iterator
from typing import Any

from tenfold.evaluation.core.candidates import own_data
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.estimators import traits
from tenfold.evaluation.estimators.build import build_estimator, build_transformer
from tenfold.evaluation.estimators.inner_splits import stops_early_by_default, unaware_split
from tenfold.evaluation.estimators.nesting import (
    children,
    is_a,
    is_sampler,
    last_step,
    task_of,
    walk,
    weight_argument,
)
from tenfold.evaluation.estimators.template import Template
from tenfold.evaluation.learners.booster_checks import check_class_counts
from tenfold.evaluation.learners.columns import check_columns, with_true_names
from tenfold.evaluation.learners.early_stopping import objection_to_stopping
from tenfold.evaluation.validation.conflicts import check_conflicts
from tenfold.evaluation.validation.grids import check_grids, variants_to_check
from tenfold.evaluation.validation.samplers import (
    check_samplers,
    check_weights_survive,
    splits_of_made_rows,
)
from tenfold.evaluation.validation.thresholds import check_listed_thresholds, with_tuning
from tenfold.spec.base import Params, Task
from tenfold.spec.cv import splits_by_time
from tenfold.spec.models import ModelSpec
from tenfold.spec.problem import TenfoldError
from tenfold.spec.scores import Finding

_METHODS = {"proba": "predict_proba", "decision": "decision_function"}
_PREDICTING_PARAMETERS = ("estimator", "estimators", "final_estimator", "regressor")
_DEFAULTS: dict[Task, tuple[str, str]] = {
    "regression": ("Ridge", "HistGradientBoostingRegressor"),
    "classification": ("LogisticRegression", "HistGradientBoostingClassifier"),
}
_SMALLEST_LEAF, _USUAL_LEAF = 2, 20
_LEAVES_A_TABLE = 10


def default_models(task: Task, data: Data) -> list[ModelSpec]:
    """A linear model and a boosted one, whose `params` show where it departs from scikit-learn."""
    linear, boosted = _DEFAULTS[task]
    params: Params = {}
    if (leaf := max(_SMALLEST_LEAF, len(data) // _LEAVES_A_TABLE)) < _USUAL_LEAF:
        params["min_samples_leaf"] = leaf
    if (data.group is not None or data.time is not None) and stops_early_by_default(data):
        params["early_stopping"] = False  # It would judge by randomly held-out rows.
    return [ModelSpec(estimator=linear), ModelSpec(estimator=boosted, params=params)]


def check_models(models: list[ModelSpec]) -> Task | None:
    """Check what needs no data. Returns the task that the estimators imply, if there are any."""
    check_grids(_fitted_here(models))
    tasks: dict[Task, str] = {}
    for model, pointer in _fitted_here(models):
        transformers = list(_transformers(model, pointer).values())
        check_listed_thresholds(model, pointer)
        for estimator in _variants(model, pointer):
            tasks.setdefault(_task(estimator, pointer), type(last_step(estimator)).__name__)
            check_samplers(transformers, estimator, pointer)
            if model.early_stopping and (why := objection_to_stopping(last_step(estimator))):
                raise TenfoldError("early_stopping_unsupported", why, f"{pointer}/early_stopping")
            if model.thresholds and not hasattr(estimator, "predict_proba"):
                detail = (
                    f"threshold {model.thresholds[0]} needs a classifier with probabilities, which "
                    f"this {model.estimator} is not. CalibratedClassifierCV adds them."
                )
                raise TenfoldError("threshold_unsupported", detail, f"{pointer}/threshold")
        if len(tasks) > 1:
            detail = (
                f"{tasks['classification']} is a classifier and {tasks['regression']} is a "
                "regressor. The models of a job share one task."
            )
            raise TenfoldError("mixed_tasks", detail, f"{pointer}/estimator")
    return next(iter(tasks), None)


def check_models_on(models: list[ModelSpec], data: Data) -> list[ModelSpec]:
    """Check what needs the data. Returns the models with each column under its true name."""
    named = [with_true_names(model, data, f"/models/{at}") for at, model in enumerate(models)]
    for model, pointer in _fitted_here(named):
        if model.thresholds and len(data.classes) != 2:
            detail = f"threshold is for two classes, and the target has {len(data.classes)}."
            raise TenfoldError("threshold_unsupported", detail, f"{pointer}/threshold")
        placed = _transformers(model, pointer)
        transformers = list(placed.values())
        for estimator in _variants(model, pointer):
            check_columns(model, transformers, estimator, data, pointer)
            _check_labels(estimator, own_data(model, data), f"{pointer}/params")
            check_class_counts(estimator, data, f"{pointer}/params")
            if data.weight is not None:
                check_weights_survive(transformers, estimator, pointer)
            if data.weight is not None and weight_argument(estimator) is None:
                detail = (
                    f"{model.estimator} cannot be fitted with row weights, or cannot pass them to "
                    "all that it holds. Choose another estimator, or leave out dataset.weight."
                )
                raise TenfoldError("weights_unsupported", detail, f"{pointer}/estimator")
        for where, transformer in placed.items():
            _check_labels(transformer, data, f"{where}/params")
    return [with_tuning(model) for model in named]


def outputs_of(spec: ModelSpec) -> frozenset[str]:
    """Which of `proba` and `decision` it gives, whichever of its grid's values are chosen."""
    if spec.external:
        declared = getattr(spec.external, "outputs", None)
        return frozenset(_METHODS if declared is None else declared)
    variants = list(_variants(spec, ""))
    return frozenset(
        output
        for output, method in _METHODS.items()
        if all(task_of(each) == "classification" and hasattr(each, method) for each in variants)
    )


def model_findings(models: list[ModelSpec], data: Data) -> list[Finding]:
    if data.group is None and data.time is None:
        return []
    ignored = "groups" if data.group is not None else "time order"
    messages = [
        f"In {model.name or model.estimator}, an inner split ignores {ignored}: "
        f"{type(part).__name__} {how}. The score is still honest, but the model may be tuned badly."
        for model, pointer in _fitted_here(models)
        for part, how in _unaware_splits(model, pointer, data)
    ]
    if data.group is None:
        messages += [
            f"In {model.name or model.estimator}, tune.cv is {inner.method}, which ignores time "
            "order. The score is still honest, but the model may be tuned badly: use time_series."
            for model in models
            if (inner := model.tune and model.tune.cv) and not splits_by_time(inner, has_time=True)
        ]
    return [
        Finding(code="inner_split_ignores_groups", message=each) for each in dict.fromkeys(messages)
    ]


def _unaware_splits(model: ModelSpec, pointer: str, data: Data) -> Iterator[tuple[Any, str]]:
    transformers = list(_transformers(model, pointer).values())
    variants = list(_variants(model, pointer))
    for built in (*transformers, *variants):
        for part, path in walk(built):
            is_given_a_slice = model.early_stopping and part is last_step(built)
            if not is_given_a_slice and (how := unaware_split(part, path, data)):
                yield part, how
    for estimator in variants:
        yield from splits_of_made_rows(transformers, estimator)


def _fitted_here(models: list[ModelSpec]) -> list[tuple[ModelSpec, str]]:
    return [(model, f"/models/{at}") for at, model in enumerate(models) if not model.external]


def _transformers(model: ModelSpec, pointer: str) -> dict[str, Any]:
    """Those of `preprocess` and then of `resample`, by their pointers."""
    built = {}
    steps = [] if isinstance(model.preprocess, str) else model.preprocess
    for field, listed in (("preprocess", steps), ("resample", model.resample or [])):
        for at, step in enumerate(listed):
            where = f"{pointer}/{field}/{at}"
            built[where] = part = build_transformer(step, where)
            if is_sampler(part) and step.columns:
                detail = f"{step.transformer} takes whole rows, so it cannot have columns."
                raise TenfoldError("invalid_step", detail, f"{where}/columns")
            if field == "resample" and not is_sampler(part):
                detail = f"{step.transformer} is no sampler. Make it a step of preprocess."
                raise TenfoldError("invalid_step", detail, f"{where}/transformer")
            if not (hasattr(part, "transform") or is_sampler(part)):
                detail = f"This {step.transformer} cannot transform, so it cannot be a step."
                raise TenfoldError("invalid_parameter", detail, where)
    return built


def _variants(model: ModelSpec, pointer: str) -> Iterator[Any]:
    """The estimator, built with each value of its grids: in every combination, if those are few."""
    for variant, locate in variants_to_check(model, pointer):
        estimator = build_estimator(variant, pointer, locate)
        check_conflicts(estimator, pointer)
        yield estimator


def _task(estimator: Any, pointer: str) -> Task:
    for part, _ in reversed(list(walk(estimator))):
        held = {task_of(each) for name, each in children(part) if name in _PREDICTING_PARAMETERS}
        lenient = is_a(part, *traits.HOLDS_EITHER_TASK)
        if held and task_of(part) and not lenient and held != {task_of(part)}:
            detail = f"{type(part).__name__} can hold only estimators for {task_of(part)}."
            raise TenfoldError("mixed_tasks", detail, f"{pointer}/params")
    if (task := task_of(estimator)) is None:
        name = type(last_step(estimator)).__name__
        detail = f"A model must end in a classifier or a regressor, and this one ends in {name}."
        raise TenfoldError("invalid_parameter", detail, f"{pointer}/estimator")
    return task


def _check_labels(built: Any, data: Data, pointer: str) -> None:
    try:
        Template(built, data, seed=0)
    except TenfoldError as error:
        raise TenfoldError(error.problem.code, error.problem.detail, pointer) from None
