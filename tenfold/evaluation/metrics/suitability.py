"""Which metrics suit a job's data, folds and models, known before any fit."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from tenfold.evaluation.core.data import Data
from tenfold.evaluation.metrics.base import Metric
from tenfold.evaluation.metrics.forecasts import SeriesHistory
from tenfold.evaluation.metrics.held_out import GroundTruth, HeldOut
from tenfold.evaluation.metrics.registry import BUILT_IN, check_metric_names, metric_named
from tenfold.evaluation.splitters import make_folds
from tenfold.spec.cv import CV, KFold, LeaveOneOut, LeavePOut, splits_by_time
from tenfold.spec.problem import TenfoldError

_FEWEST_RANKED_ROWS = 9
"""With fewer, neither of two classes need have a row for each of the default five folds."""
_ROWS_AT_ONCE = 2_000_000
_LACKS = {
    "two_targets": "every tested row has the same target",
    "positives": "no tested row has the positive label",
    "negatives": "every tested row has the positive label",
    "nonzero_target": "every tested row has a target of 0",
    "every_class": "no test fold holds every class",
}


def default_metrics(data: Data, cv: CV, *, can_rank: bool = True) -> list[str]:
    """`can_rank`: every model gives scores, and test folds hold several rows to compare."""
    if data.task == "regression":
        return ["rmse", "mae", "r2"] if _has_score(BUILT_IN["r2"], data, cv) else ["rmse", "mae"]
    can_rank = can_rank and len(data.classes) == 2 and len(data) >= _FEWEST_RANKED_ROWS
    if can_rank and not _leaves_one_out(data, cv) and _has_score(BUILT_IN["roc_auc"], data, cv):
        return ["roc_auc", "accuracy", "f1"]
    return ["balanced_accuracy", "accuracy", "f1_macro"]


def check_metrics(
    names: Sequence[str], data: Data, cv: CV, outputs: Mapping[str, frozenset[str]]
) -> None:
    """`outputs` gives what each model has of `proba` and `decision`."""
    check_metric_names(names)
    for position, name in enumerate(names):
        metric, pointer = metric_named(name), f"/metrics/{position}"
        if fault := _unsuited_to_data(name, metric, data, cv):
            raise TenfoldError("unsuitable_metric", fault, pointer)
        if metric.ranks and data.group is None and _leaves_one_out(data, cv):
            pairs = 'leave-2-out: {"method": "leave_p_out", "p": 2}'
            detail = (
                f"{name} compares rows that one fitted model scored, and leave-one-out tests one "
                f"row at a time. Use {pairs if len(data.classes) == 2 else 'stratified_kfold'}."
            )
            raise TenfoldError("metric_needs_pairs", detail, pointer)
        if metric.ranks and (fault := _too_many_strata(data, cv)):
            detail = f"{fault}, as {name} needs every class in a fold, or choose other metrics."
            raise TenfoldError("too_many_folds", detail, "/cv/n_splits")
        if not _has_score(metric, data, cv):
            detail = (
                f"No fold of this split could have a score for {name}: {_LACKS[metric.requires]}. "
                "Choose another metric, or a split with larger or mixed test folds."
            )
            raise TenfoldError("unsuitable_metric", detail, pointer)
        for model, offered in outputs.items():
            if fault := _unsuited_to_model(name, metric, model, offered):
                raise TenfoldError("metric_needs_output", fault, pointer)


def _leaves_one_out(data: Data, cv: CV) -> bool:
    match cv:
        case LeaveOneOut() | LeavePOut(p=1):
            return True
        case KFold(test_folds=1):
            return cv.n_splits == len(data)
    return False


def _unsuited_to_data(name: str, metric: Metric, data: Data, cv: CV) -> str | None:
    classes = len(data.classes)
    if metric.task != data.task:
        usual = ", ".join(default_metrics(data, cv))
        return f"{name} scores {metric.task}, and this job is {data.task}. Try {usual}."
    if metric.classes == "two" and classes != 2:
        averaged = [each for each in (f"{name}_macro", f"{name}_ovr") if each in BUILT_IN]
        instead = averaged[0] if averaged else "balanced_accuracy"
        return f"{name} is for two classes, and the target has {classes:,}. Use {instead}."
    if metric.classes == "many" and classes <= 2:
        return f"{name} is for three classes or more, and the target has {classes}. Use accuracy."
    if data.weight is not None and not metric.takes_weights:
        return f"{name} cannot take weights. Choose another metric, or drop dataset.weight."
    if metric.needs_time and not splits_by_time(cv, data.time is not None):
        return f"{name} needs folds that train on the past. Set dataset.time, or use mae."
    if metric.needs_time and not SeriesHistory.of(data).has_one_row_a_point:
        return (
            f"{name} needs one row for each series at each time, and some have more. "
            "Set dataset.series to the column that tells them apart, or use wape."
        )
    return None


def _unsuited_to_model(name: str, metric: Metric, model: str, has: frozenset[str]) -> str | None:
    if metric.needs == "prediction" or "proba" in has:
        return None
    if metric.needs == "decision_or_proba" and "decision" in has:
        return None
    lacking = "probabilities" if metric.needs == "proba" else "probabilities or decision scores"
    return (
        f"{name} needs {lacking}, which {model!r} does not give. Choose another metric, "
        "or a model that gives them, such as CalibratedClassifierCV."
    )


def _too_many_strata(data: Data, cv: CV) -> str | None:
    """Stratified folds of which most hold one class, so that few could rank anything."""
    if not (isinstance(cv, KFold) and cv.is_stratified() and cv.test_folds == 1):
        return None
    counts = np.bincount(data.y)
    if cv.n_splits <= counts.max():
        return None
    return (
        f"No class has a row for each of the {cv.n_splits:,} folds: the largest has "
        f"{counts.max():,}. Set n_splits to at most {max(2, counts[counts > 0].min()):,}"
    )


def _has_score(metric: Metric, data: Data, cv: CV) -> bool:
    """False where even a perfect model would have no score on the tested rows."""
    if metric.requires == "rows":
        return True
    if metric.ranks:
        is_sure = _every_fold_has_every_class(data, cv)
        return is_sure or any(metric.large_enough(some).any() for some in _test_folds(data, cv))
    is_tested = np.full(len(data), isinstance(cv, KFold | LeaveOneOut))
    for some in () if is_tested.all() else _test_folds(data, cv):
        is_tested[some.rows] = True
        if is_tested.all():
            break
    tested = GroundTruth.of(data, np.flatnonzero(is_tested))
    if metric.large_enough(tested).all():
        return True
    is_class = tested.actual[:, None] == np.arange(len(data.classes))
    return not np.isnan(metric.scores(HeldOut(tested, tested.actual, is_class * 1.0))[0])


def _every_fold_has_every_class(data: Data, cv: CV) -> bool:
    """True where stratification guarantees it, which saves drawing the folds for most jobs."""
    if not (isinstance(cv, KFold) and cv.is_stratified()):
        return False
    counted = slice(None) if data.weight is None else data.weight > 0
    labels, classes = data.y[counted], len(data.classes)
    if data.group is not None:  # Count each group once for a class.
        labels = np.unique(data.group[counted] * classes + labels) % classes
    return bool(np.bincount(labels, minlength=classes).min() >= cv.n_splits)


def _test_folds(data: Data, cv: CV) -> Iterator[GroundTruth]:
    """A few at a time, as all their rows together can outgrow the splits many times."""
    key, step = (_test_folds, cv.model_dump_json()), max(1, _ROWS_AT_ONCE // len(data))
    folds = None
    if key not in data.memo:  # Only the first few are kept: they nearly always settle it.
        folds = make_folds(cv, data)
        data.memo[key] = folds.count, folds.tests(np.arange(min(step, folds.count)))
    count, first = data.memo[key]
    yield GroundTruth.of(data, *first)
    for start in range(step, count, step):
        folds = folds or make_folds(cv, data)
        yield GroundTruth.of(data, *folds.tests(np.arange(start, min(start + step, count))))
