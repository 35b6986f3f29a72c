"""Checking a request and filling in its defaults, before any of its models is fitted."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from tenfold.evaluation.core.candidates import candidates_of
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.core.model_names import with_names
from tenfold.evaluation.core.target import find_class
from tenfold.evaluation.metrics.registry import check_metric_names
from tenfold.evaluation.metrics.suitability import check_metrics, default_metrics
from tenfold.evaluation.splitters import SplitSize, make_folds, measure, set_aside, settle
from tenfold.evaluation.splitters.base import SplitItems
from tenfold.evaluation.validation.auto_split.choosing import SplitChoice, split_options
from tenfold.evaluation.validation.auto_split.methods import (
    at_random,
    by_time,
    check_options,
    concrete,
    with_copies_as_groups,
    with_folds_that_fit,
)
from tenfold.evaluation.validation.auto_split.suspects import find_suspects
from tenfold.evaluation.validation.grids import check_tuning_size
from tenfold.evaluation.validation.models import (
    check_models,
    check_models_on,
    default_models,
    outputs_of,
)
from tenfold.evaluation.validation.roles import (
    is_readable,
    load_data,
    unused_columns,
    with_true_names,
)
from tenfold.evaluation.validation.series import find_series
from tenfold.evaluation.validation.thresholds import check_threshold_metric
from tenfold.spec.base import Label
from tenfold.spec.cv import CV, Auto, Predefined, TimeSeries, keeps_copies_together, splits_by_time
from tenfold.spec.limits import LIMITS
from tenfold.spec.models import ModelSpec
from tenfold.spec.precedent import Precedent
from tenfold.spec.problem import TenfoldError
from tenfold.spec.request import JobRequest

MANY_GROUPS = 100
"""Past this, every training fold is taken to have enough groups for the inner folds."""


def check_request(request: JobRequest) -> JobRequest:
    """Refuse what is wrong whatever the data, and take the task from the estimators."""
    candidates_of(request.models)
    check_options(request.cv, request.dataset)
    for at, model in enumerate(request.models):
        check_tuning_size(model, f"/models/{at}")
    implied = check_models(request.models)
    if implied and request.task and implied != request.task:
        detail = f"task is {request.task}, but the estimators are for {implied}."
        raise TenfoldError("task_mismatch", detail, "/task")
    check_metric_names(request.metrics)
    filled: dict[str, Any] = {"task": request.task or implied, "models": with_names(request.models)}
    if request.dataset.weight is not None and request.normalize_weights is None:
        filled["normalize_weights"] = not request.models
    return request.model_copy(update=filled)


def load_rows(request: JobRequest, table: Any) -> Data:
    """The rows that have a target. Copies that the request keeps together are groups."""
    return with_copies_as_groups(load_data(request, table), request.cv)


def check_on_rows(
    request: JobRequest, table: Any, precedent: Precedent | None = None
) -> JobRequest:
    """Refuse all that `resolve` would, with no fit. Where `auto` has a choice, it stays open."""
    request, data = _named_and_loaded(request, table, precedent)
    filled = _filled(request, data)[0]
    if not find_suspects(request, data, table, precedent):
        return filled
    return filled.model_copy(update={"cv": request.cv, "models": request.models})


def resolve(
    request: JobRequest, table: Any, precedent: Precedent | None = None
) -> tuple[JobRequest, Data, SplitChoice | None]:
    """The request with every default filled in, the rows that have a target, and what `auto`
    found if it had a choice of split. Choosing may fit a quick model."""
    request, data = _named_and_loaded(request, table, precedent)
    if not (suspects := find_suspects(request, data, table, precedent)):
        return *_filled(request, data), None
    options, harmless = split_options(request, data, suspects)
    for option in options:
        # The rest of the request may rule a split out, as a tune.cv by time does one by group.
        with suppress(TenfoldError):
            chosen, rows = _named_and_loaded(option.request, table, precedent)
            chosen, rows = _filled(chosen, rows, fit_to_data=True)
            finding = option.finding(request.cv, chosen.cv)
            return chosen, rows, SplitChoice(finding=finding, harmless=harmless)
    return *_filled(request, data), SplitChoice(harmless=harmless)


def _named_and_loaded(
    request: JobRequest, table: Any, precedent: Precedent | None
) -> tuple[JobRequest, Data]:
    request = with_true_names(check_request(request), table)
    data = load_rows(request, table)
    if precedent is not None and request.dataset.positive_label is None:
        data = _with_earlier_positive(data, precedent.positive_label)
    return _with_series(request, data, table)


def _with_series(request: JobRequest, data: Data, table: Any) -> tuple[JobRequest, Data]:
    """Without it, the naive forecast of a panel would be a mean over all its series."""
    cv = request.cv
    is_forecast = isinstance(cv, Auto) or splits_by_time(cv, True) or cv.final_test_size
    if data.time is None or data.series is not None or data.classes or not is_forecast:
        return request, data
    unused = (
        each for each in unused_columns(request, data, table) if is_readable(table, each.name)
    )
    if (series := find_series(data.time, [*data.features, *unused])) is None:
        return request, data
    dataset = request.dataset.model_copy(update={"series": series.name})
    return request.model_copy(update={"dataset": dataset}), replace(data, series=series.codes)


def _filled(
    request: JobRequest, data: Data, *, fit_to_data: bool = False
) -> tuple[JobRequest, Data]:
    """`fit_to_data`: the caller did not choose this split, so ask only the folds that it allows."""
    cv = concrete(request.cv, data)
    if fit_to_data:
        cv = with_folds_that_fit(cv, _without_final_test(cv, data))
    cv = settle(cv, data)
    evaluated = _without_final_test(cv, data)
    models = with_names(request.models or default_models(data.task, evaluated))
    models = check_models_on(models, evaluated)
    positive = None if data.positive is None else data.classes[data.positive]
    outputs = {each.name: outputs_of(each.spec) for each in candidates_of(models)}
    size = measure(cv, evaluated)
    _check_size(size, outputs, evaluated)
    can_rank = all(outputs.values()) and size.test_rows > size.count
    metrics = request.metrics or default_metrics(evaluated, cv, can_rank=can_rank)
    check_metrics(metrics, evaluated, cv, outputs)
    check_threshold_metric(models, metrics)
    filled = {
        "dataset": request.dataset.model_copy(update={"positive_label": positive}),
        "task": data.task,
        "cv": cv,
        "models": [
            _with_inner_cv(model, evaluated, cv, metrics[0], f"/models/{at}/tune/cv")
            for at, model in enumerate(models)
        ],
        "metrics": metrics,
    }
    return request.model_copy(update=filled), data


def _without_final_test(cv: CV, data: Data) -> Data:
    final = set_aside(cv, data)
    return data if final is None else data.take(final.split(0)[0])


def _with_earlier_positive(data: Data, label: Label | None) -> Data:
    if label is None or len(data.classes) != 2:
        return data
    positive = find_class(label, data.classes)
    return data if positive is None else replace(data, positive=positive)


def _default_inner_cv(options: Auto, data: Data, outer: CV) -> CV:
    if data.group is None and (data.time is not None or isinstance(outer, TimeSeries)):
        return by_time(options.model_copy(update={"gap": options.gap or data.gap}))
    inner = at_random(options)
    if data.group is None or SplitItems.of(data).count > MANY_GROUPS:
        return inner
    folds = make_folds(outer, data)
    trained_on = (data.take(folds.split(fold)[0]) for fold in range(min(folds.count, MANY_GROUPS)))
    return with_folds_that_fit(inner, min(trained_on, key=lambda rows: SplitItems.of(rows).count))


def _with_inner_cv(model: ModelSpec, data: Data, outer: CV, metric: str, pointer: str) -> ModelSpec:
    if model.tune is None:
        return model
    inner = model.tune.cv or Auto(method="auto", seed=outer.seed)
    if inner.final_test_size is not None or isinstance(inner, Predefined):
        detail = "Inner splits cannot be predefined or set a final test aside."
        raise TenfoldError("conflicting_options", detail, pointer)
    if keeps_copies_together(inner):
        detail = "Set keep_copies_together in the job's own cv: inner splits follow it."
        raise TenfoldError("conflicting_options", detail, pointer)
    try:
        if isinstance(inner, Auto):
            inner = _default_inner_cv(inner, data, outer)
        inner = settle(inner, data)
        measure(inner, data)
        check_metrics([metric], data, inner, {})
    except TenfoldError as error:
        raise TenfoldError(error.problem.code, f"In tune.cv: {error}", pointer) from None
    return model.model_copy(update={"tune": model.tune.model_copy(update={"cv": inner})})


def _check_size(size: SplitSize, outputs: dict[str, frozenset[str]], data: Data) -> None:
    values_a_row = sum(1 + len(kinds) * len(data.classes) for kinds in outputs.values())
    for what, count, limit in (
        ("fold results", size.count * len(outputs), LIMITS.fold_results),
        ("predicted values", size.test_rows * values_a_row, LIMITS.predictions),
    ):
        if count > limit:
            detail = (
                f"This job would store {count:,} {what}; the limit is {limit:,}. "
                "Use fewer folds, repeats or models."
            )
            raise TenfoldError("job_too_large", detail, "/cv")
