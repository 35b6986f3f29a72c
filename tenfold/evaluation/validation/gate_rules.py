"""Whether a gate fits its own request."""

from tenfold.evaluation.core.candidates import candidates_of
from tenfold.evaluation.metrics.registry import check_metric_names
from tenfold.spec.gate import SERIES_REFERENCES
from tenfold.spec.names import suggestion
from tenfold.spec.problem import TenfoldError
from tenfold.spec.request import JobRequest


def check_rules(request: JobRequest) -> None:
    """Where metrics or models are left to the defaults, call it again once they are known."""
    if request.gate is None:
        return
    models = [candidate.name for candidate in candidates_of(request.models)]
    for position, rule in enumerate(request.gate):
        pointer = f"/gate/{position}"
        if rule.metric is not None:
            _check_metric(rule.metric, request.metrics, f"{pointer}/metric")
        for field, model in (("model", rule.model), ("not_worse_than/model", rule.champion)):
            if models and model is not None and model not in models:
                detail = f"This job has no model {model!r}. {suggestion(model, models)}"
                raise TenfoldError("unknown_model", detail, f"{pointer}/{field}")
        if rule.not_worse_than in SERIES_REFERENCES and not request.labels:
            detail = (
                f"{rule.not_worse_than!r} looks among jobs with the same labels, and this job has "
                'none. Add some, such as {"project": "churn"}.'
            )
            raise TenfoldError("gate_needs_labels", detail, f"{pointer}/not_worse_than")


def _check_metric(metric: str, metrics: list[str], pointer: str) -> None:
    if metric in metrics:
        return
    try:
        check_metric_names([metric])
    except TenfoldError as error:
        raise TenfoldError(error.problem.code, str(error), pointer) from None
    if metrics:
        detail = (
            f"The gate needs {metric}, and this job scores {', '.join(metrics)}. "
            "List it in metrics."
        )
        raise TenfoldError("gate_metric_not_scored", detail, pointer)
