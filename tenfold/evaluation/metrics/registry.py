"""Every metric by name."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from importlib.metadata import entry_points
from itertools import starmap
from math import isfinite

from tenfold.evaluation.metrics import confusion, forecasts, probability, ranking, regression
from tenfold.evaluation.metrics.base import Metric
from tenfold.evaluation.metrics.custom import PARTITION_AGREEMENT
from tenfold.spec.metrics import DEFINITIONS, Cost, DefinedName, Definition, FBeta, Pinball
from tenfold.spec.names import term_suggestion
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
    "rmsle": regression.RMSLE,
    "wape": regression.WAPE,
    "mase": forecasts.MASE,
    "specificity": confusion.SPECIFICITY,
    "npv": confusion.NPV,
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
_BUILDERS: Mapping[str, Callable[..., Metric]] = {
    "fbeta": confusion.fbeta,
    "cost": confusion.cost,
    "pinball": regression.pinball,
}
_EXAMPLES: Mapping[str, Definition] = {
    "fbeta": FBeta(metric="fbeta", beta=2),
    "cost": Cost(metric="cost", fp=1, fn=10),
    "pinball": Pinball(metric="pinball", alpha=0.9),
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
    """`name` is one of a request's metrics, which carries any parameters."""
    if isinstance(name, DefinedName):
        return _defined(name.definition)
    return BUILT_IN.get(name) or all_metrics()[name]


def is_installed(name: str) -> bool:
    return isinstance(name, DefinedName) or name in BUILT_IN or name in all_metrics()


def _defined(definition: Definition) -> Metric:
    return _BUILDERS[definition.metric](**_parameters(definition))


def _parameters(definition: Definition) -> dict[str, float]:
    return definition.model_dump(exclude={"metric", "name"})


def greater_is_better(name: str) -> bool:
    return metric_named(name).greater_is_better


def _info(name: str, metric: Metric, parameters: Iterable[str] = ()) -> MetricInfo:
    has_range = metric.prices is None  # That of a cost follows from its parameters.
    return MetricInfo(
        name=name,
        description=metric.description,
        task=metric.task,
        classes=metric.classes if metric.task == "classification" else None,
        greater_is_better=metric.greater_is_better,
        needs=metric.needs,
        takes_weights=metric.takes_weights,
        low=metric.low if has_range and isfinite(metric.low) else None,
        high=metric.high if has_range and isfinite(metric.high) else None,
        parameters=list(parameters),
    )


def catalog() -> list[MetricInfo]:
    defined = [_info(name, _defined(each), _parameters(each)) for name, each in _EXAMPLES.items()]
    return [*defined, *starmap(_info, all_metrics().items())]


def check_metric_names(names: Sequence[str]) -> None:
    for position, name in enumerate(names):
        pointer = f"/metrics/{position}"
        if isinstance(name, DefinedName):
            if name != name.definition.metric and (name in all_metrics() or name in DEFINITIONS):
                detail = f"{name!r} is the name of another metric. Choose a name of your own."
                raise TenfoldError("duplicate_metric", detail, f"{pointer}/name")
        elif not is_installed(name):
            raise TenfoldError("unknown_metric", _why_unknown(name), pointer)
        if name in names[:position]:
            remedy = "Give each its own name." if isinstance(name, DefinedName) else "Drop one."
            detail = f"The metric {name!r} is listed twice. {remedy}"
            raise TenfoldError("duplicate_metric", detail, pointer)


def _why_unknown(name: str) -> str:
    if example := _EXAMPLES.get(name):
        written = example.model_dump_json(exclude={"name"}, exclude_defaults=True)
        return f"{name} needs its parameters. In metrics, write it as an object, such as {written}."
    return f"There is no metric {name!r}. {term_suggestion(name, [*all_metrics(), *DEFINITIONS])}"
