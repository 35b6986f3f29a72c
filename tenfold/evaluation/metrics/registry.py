"""Every metric by name, and whether it suits a job."""

from collections.abc import Mapping, Sequence
from functools import cache
from importlib.metadata import entry_points
from math import isfinite

from tenfold.evaluation.core.data import Data
from tenfold.evaluation.metrics import class_pairs, confusion, probability, ranking, regression
from tenfold.evaluation.metrics.base import Metric
from tenfold.evaluation.metrics.delegated import DELEGATED
from tenfold.evaluation.metrics.scorable import has_score, too_many_strata
from tenfold.spec.cv import CV, KFold, LeaveOneOut, LeavePOut
from tenfold.spec.names import suggestion
from tenfold.spec.problem import TenfoldError
from tenfold.spec.scores import MetricInfo

ENTRY_POINT_GROUP = "tenfold.metrics"
_FEWEST_RANKED_ROWS = 9
"""With fewer, neither of two classes need have a row for each of the default five folds."""
_LACKS = {
    "two_targets": "every tested row has the same target",
    "positives": "no tested row has the positive label",
    "every_class": "no test fold holds every class",
}

BUILT_IN: Mapping[str, Metric] = {
    "accuracy": confusion.ACCURACY,
    "balanced_accuracy": confusion.BALANCED_ACCURACY,
    "mcc": confusion.MCC,
    "kappa": confusion.KAPPA,
    "roc_auc": ranking.ROC_AUC,
    "average_precision": ranking.AVERAGE_PRECISION,
    "log_loss": probability.LOG_LOSS,
    "brier": probability.BRIER,
    "mse": regression.MSE,
    "rmse": regression.RMSE,
    "mae": regression.MAE,
    "median_ae": regression.MEDIAN_AE,
    "mape": regression.MAPE,
    "r2": regression.R2,
    "explained_variance": regression.EXPLAINED_VARIANCE,
    **confusion.PER_CLASS,
    # The rest of scikit-learn's scorer names, with its signs.
    "matthews_corrcoef": confusion.MCC,
    "positive_likelihood_ratio": confusion.POSITIVE_LIKELIHOOD_RATIO,
    "neg_negative_likelihood_ratio": confusion.NEGATIVE_LIKELIHOOD_RATIO.negated(),
    "roc_auc_ovr": ranking.ROC_AUC_OVR,
    "roc_auc_ovr_weighted": ranking.ROC_AUC_OVR_WEIGHTED,
    "roc_auc_ovo": class_pairs.ROC_AUC_OVO,
    "roc_auc_ovo_weighted": class_pairs.ROC_AUC_OVO_WEIGHTED,
    "top_k_accuracy": probability.TOP_TWO_ACCURACY,
    "neg_log_loss": probability.LOG_LOSS.negated(),
    "neg_brier_score": probability.BRIER.negated(),
    "d2_log_loss_score": probability.D2_LOG_LOSS,
    "d2_brier_score": probability.D2_BRIER,
    "neg_mean_squared_error": regression.MSE.negated(),
    "neg_root_mean_squared_error": regression.RMSE.negated(),
    "neg_mean_absolute_error": regression.MAE.negated(),
    "neg_median_absolute_error": regression.MEDIAN_AE.negated(),
    "neg_mean_absolute_percentage_error": regression.MAPE.negated(),
    "neg_max_error": regression.MAX_ERROR.negated(),
    "neg_mean_squared_log_error": regression.MSLE.negated(),
    "neg_root_mean_squared_log_error": regression.RMSLE.negated(),
    "neg_mean_poisson_deviance": regression.POISSON_DEVIANCE.negated(),
    "neg_mean_gamma_deviance": regression.GAMMA_DEVIANCE.negated(),
    "d2_absolute_error_score": regression.D2_ABSOLUTE_ERROR,
    **DELEGATED,
}


@cache
def all_metrics() -> Mapping[str, Metric]:
    """The built-in metrics and those of the operator's installed packages."""
    metrics = dict(BUILT_IN)
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        metric = entry.load()
        if entry.name in metrics:
            raise ValueError(f"The metric name {entry.name!r} is taken: rename {entry.value}.")
        if not isinstance(metric, Metric):
            raise TypeError(f"{entry.value} is not a metric: build it with custom_metric.")
        metrics[entry.name] = metric
    return metrics


def metric_named(name: str) -> Metric:
    return BUILT_IN.get(name) or all_metrics()[name]


def greater_is_better(name: str) -> bool:
    return metric_named(name).greater_is_better


def catalog() -> list[MetricInfo]:
    return [
        MetricInfo(
            name=name,
            description=metric.description,
            task=metric.task,
            classes=metric.classes if metric.task == "classification" else None,
            greater_is_better=metric.greater_is_better,
            needs=metric.needs,
            takes_weights=metric.takes_weights,
            low=metric.low if isfinite(metric.low) else None,
            high=metric.high if isfinite(metric.high) else None,
        )
        for name, metric in all_metrics().items()
    ]


def default_metrics(data: Data, cv: CV, *, can_rank: bool = True) -> list[str]:
    """`can_rank`: every model gives scores, and test folds hold several rows to compare."""
    if data.task == "regression":
        return ["rmse", "mae", "r2"] if has_score(regression.R2, data, cv) else ["rmse", "mae"]
    can_rank = can_rank and len(data.classes) == 2 and len(data) >= _FEWEST_RANKED_ROWS
    if can_rank and not _leaves_one_out(data, cv) and has_score(ranking.ROC_AUC, data, cv):
        return ["roc_auc", "accuracy", "f1"]
    return ["balanced_accuracy", "accuracy", "f1_macro"]


def check_metric_names(names: Sequence[str]) -> None:
    for position, name in enumerate(names):
        pointer = f"/metrics/{position}"
        if name not in BUILT_IN and name not in all_metrics():
            detail = f"There is no metric {name!r}. {suggestion(name, all_metrics())}"
            raise TenfoldError("unknown_metric", detail, pointer)
        if name in names[:position]:
            detail = f"The metric {name!r} is listed twice. Drop one."
            raise TenfoldError("duplicate_metric", detail, pointer)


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
        if metric.ranks and (fault := too_many_strata(data, cv)):
            detail = f"{fault}, as {name} needs every class in a fold, or choose other metrics."
            raise TenfoldError("too_many_folds", detail, "/cv/n_splits")
        if not has_score(metric, data, cv):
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
