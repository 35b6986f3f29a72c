"""A job that runs again and again."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import ConfigDict, PlainSerializer, StrictBool, StringConstraints

from tenfold.spec.base import Label, Name, Report, Spec
from tenfold.spec.job import Status
from tenfold.spec.precedent import SplitKind
from tenfold.spec.problem import Problem
from tenfold.spec.request import JobRequest

Cron = Annotated[str, StringConstraints(min_length=1, max_length=200)]
EXAMPLE: dict[str, Any] = {
    "cron": "30 6 * * MON-FRI",
    "timezone": "Europe/Berlin",
    "job": {
        "dataset": {"uri": "example://breast_cancer", "target": "diagnosis"},
        "metrics": ["roc_auc"],
        "labels": {"project": "tumours"},
        "gate": [{"metric": "roc_auc", "not_worse_than": "best"}],
    },
}


class ScheduleRequest(Spec):
    model_config = ConfigDict(json_schema_extra={"examples": [EXAMPLE]})

    cron: Cron
    """Minute, hour, day, month and weekday; or a name such as `@daily`."""
    timezone: Name = "UTC"
    """An IANA name."""
    job: JobRequest
    name: Name | None = None
    paused: StrictBool = False


class ScheduleChange(Spec):
    """What is left out stays as it is. `job` is replaced whole."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"cron": "0 * * * *"}]})

    cron: Cron | None = None
    timezone: Name | None = None
    job: JobRequest | None = None
    name: Name | None = None
    """Null removes it."""
    paused: StrictBool | None = None


class ScheduleRun(Report):
    tick: datetime | None
    """When it was due. Null for a run that a caller asked for."""
    created_at: datetime
    job_id: str | None
    """Null if the job could not be submitted, or has been deleted."""
    status: Status | None
    gate_passed: bool | None
    error: Problem | None
    """Why the job could not be submitted, or why it failed."""


class Schedule(Report):
    id: str
    name: str | None
    cron: str
    timezone: str
    # A lambda has no return type, so OpenAPI still describes a request.
    job: Annotated[JobRequest, PlainSerializer(lambda request: request.to_json())]
    """As it was submitted, so each run reads the source afresh."""
    paused: bool
    positive_label: Label | None
    """Pinned by the first run, where the job names none."""
    split: SplitKind | None
    """Pinned by the first run, where the job leaves the split to Tenfold."""
    next_run_at: datetime | None
    """Null while paused. In the past while the run before is unfinished."""
    last_run: ScheduleRun | None
    created_at: datetime
