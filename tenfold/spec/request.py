"""A request for a job."""

from typing import Annotated, Any

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StringConstraints,
    model_validator,
)

from tenfold.spec.analyses import OPTIONS
from tenfold.spec.base import Name, Params, Spec, Task
from tenfold.spec.cv import CV, for_dated_rows
from tenfold.spec.dataset import DatasetRef
from tenfold.spec.gate import GateRule
from tenfold.spec.limits import LIMITS
from tenfold.spec.metrics import RequestedMetric
from tenfold.spec.models import ModelSpec

LabelKey = Annotated[str, StringConstraints(pattern="^[^:]+$", max_length=100)]
LabelValue = Annotated[str, StringConstraints(max_length=300)]
PoolName = Annotated[str, StringConstraints(pattern="^[a-z0-9][a-z0-9_-]*$", max_length=63)]
DEFAULT_POOL = "default"
Url = Annotated[str, StringConstraints(min_length=1, max_length=2048)]


class Webhook(Spec):
    url: Url
    """Called when the job ends. Must lie under `TENFOLD_ALLOWED_WEBHOOKS`."""


WebhookOrUrl = Annotated[
    Webhook,
    BeforeValidator(
        lambda given: {"url": given} if isinstance(given, str) else given,
        json_schema_input_type=Webhook | Url,
    ),
]


def model_in_full(model: object) -> object:
    return {"estimator": model} if isinstance(model, str) else model


ModelOrName = Annotated[
    ModelSpec, BeforeValidator(model_in_full, json_schema_input_type=ModelSpec | Name)
]


def _tuned_by_time(model: Any) -> Any:
    match model:
        case {"tune": {"cv": cv} as tune}:
            return {**model, "tune": {**tune, "cv": for_dated_rows(cv)}}
    return model


class JobRequest(Spec):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "dataset": {"uri": "example://breast_cancer", "target": "diagnosis"},
                    "models": [{"estimator": "LogisticRegression", "params": {"C": 0.5}}],
                    "cv": {"method": "stratified_kfold", "n_splits": 10},
                    "metrics": ["roc_auc", "f1"],
                    "labels": {"project": "tumours"},
                }
            ]
        }
    )

    dataset: DatasetRef
    task: Task | None = None
    """Default: follows the estimators, else the target."""
    models: Annotated[list[ModelOrName], Field(max_length=LIMITS.results)] = []
    """Each may be a bare name. Default: one linear model and one gradient-boosted one."""
    cv: CV = Field(default_factory=dict, validate_default=True)
    """Also a number of folds, or a method's name.
    Default: `auto`, also where only options such as `n_splits` are given."""
    metrics: Annotated[list[RequestedMetric], Field(max_length=100)] = []
    """The first ranks the models. Default: three that suit the task."""
    labels: Annotated[dict[LabelKey, LabelValue], Field(max_length=50)] = {}
    cache: StrictBool = True
    """Reuse predictions already made for the same data, folds, model and library versions."""
    train_scores: StrictBool = False
    race: StrictBool | None = None
    """Stop models that fall clearly behind on the first folds, by the first metric."""
    missing_indicators: StrictBool | None = None
    """False stops `auto` preprocessing from adding a column that says where a number is missing.
    Default: true."""
    normalize_weights: StrictBool | None = None
    """Fit with `dataset.weight` scaled to a mean of 1. Default: true for the default models, and
    false for those that the request names."""
    aim_at_positive_label: StrictBool | None = None
    """False leaves parameters such as `scale_pos_weight` aimed where scikit-learn aims them,
    whichever label the metrics take as positive. Default: true."""
    skip_empty_group_or_time: StrictBool | None = None
    """Leave out the rows whose `dataset.group` or `dataset.time` is empty, which are otherwise
    refused. `auto` sets it where the column that it chose has such rows."""
    analyses: Annotated[dict[Name, Params], OPTIONS] | None = None
    """Further analyses, each with its options."""
    gate: Annotated[list[GateRule], Field(min_length=1, max_length=100)] | None = None
    webhook: WebhookOrUrl | None = None
    pool: PoolName | None = None
    """The workers to run on. Default: `default`."""
    timeout_seconds: Annotated[float, Field(gt=0, le=10**8)] | None = None
    """Fail the job once it has run this long. Waiting for a worker does not count."""

    @model_validator(mode="before")
    @classmethod
    def _dated_rows_split_by_time(cls, request: Any) -> Any:
        match request:
            case {"dataset": {"time": str()} | DatasetRef(time=str())}:
                cv = request.get("cv")
                request = {**request, "cv": for_dated_rows({} if cv is None else cv)}
                if isinstance(models := request.get("models"), list):
                    request["models"] = list(map(_tuned_by_time, models))
        return request

    @property
    def seed(self) -> int:
        return self.cv.seed or 0
