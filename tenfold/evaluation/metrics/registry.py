"""Every metric by name."""

from collections.abc import Mapping, Sequence
from functools import cache
from importlib.metadata import entry_points
from math import isfinite

from tenfold.evaluation.metrics import confusion, probability, ranking, regression
from tenfold.evaluation.metrics.base import Metric
from tenfold.evaluation.metrics.custom import PARTITION_AGREEMENT
from tenfold.spec.names import suggestion
from tenfold.spec.problem import TenfoldError
from tenfold.spec.scores import MetricInfo

ENTRY_POINT_GROUP = "tenfold.metrics"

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
    "roc_auc_ovo": ranking.ROC_AUC_OVO,
    "roc_auc_ovo_weighted": ranking.ROC_AUC_OVO_WEIGHTED,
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
    **PARTITION_AGREEMENT,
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


def check_metric_names(names: Sequence[str]) -> None:
    for position, name in enumerate(names):
        pointer = f"/metrics/{position}"
        if name not in BUILT_IN and name not in all_metrics():
            detail = f"There is no metric {name!r}. {suggestion(name, all_metrics())}"
            raise TenfoldError("unknown_metric", detail, pointer)
        if name in names[:position]:
            detail = f"The metric {name!r} is listed twice. Drop one."
            raise TenfoldError("duplicate_metric", detail, pointer)
