"""Whether a gate fits its own request."""

from tenfold.evaluation.candidates import candidates_of
from tenfold.evaluation.metrics.registry import check_metric_names
from tenfold.spec.gate import SERIES_REFERENCES, GateRule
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
        _check_metric(rule, request.metrics, f"{pointer}/metric")
        if models and rule.model is not None and rule.model not in models:
            detail = f"This job has no model {rule.model!r}. {suggestion(rule.model, models)}"
            raise TenfoldError("unknown_model", detail, f"{pointer}/model")
        if rule.not_worse_than in SERIES_REFERENCES and not request.labels:
            detail = (
                f"{rule.not_worse_than!r} looks among jobs with the same labels, and this job has "
                'none. Add some, such as {"project": "churn"}.'
            )
            raise TenfoldError("gate_needs_labels", detail, f"{pointer}/not_worse_than")


def _check_metric(rule: GateRule, metrics: list[str], pointer: str) -> None:
    try:
        check_metric_names([rule.metric])
    except TenfoldError as error:
        raise TenfoldError(error.problem.code, str(error), pointer) from None
    if metrics and rule.metric not in metrics:
        detail = (
            f"The gate needs {rule.metric}, and this job scores {', '.join(metrics)}. "
            "List it in metrics."
        )
        raise TenfoldError("gate_metric_not_scored", detail, pointer)
