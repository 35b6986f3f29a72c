"""Scores over time, flat enough to plot."""

from datetime import datetime

from pydantic import Field

from tenfold.spec.base import Report, Spec
from tenfold.spec.job import Status


class ScoreFilter(Spec):
    label: list[str] = Field(default=[], max_length=10, examples=[["project:churn"]])
    """`key:value`. Repeat it to require several."""
    model: str | None = None
    metric: str | None = None
    since: datetime | None = None
    """Jobs that ended at this time or later. Without a zone it is in UTC."""
    until: datetime | None = None
    """Jobs that ended before this time."""
    include_failed: bool = False
    """Also give an item, with no model or metric, for a failed or cancelled job that has none."""


class ScoreItem(Report):
    job_id: str
    finished_at: datetime
    labels: dict[str, str]
    model: str | None
    metric: str | None
    """Both are null only in the items that `include_failed` adds."""
    value: float | None
    low: float | None
    high: float | None
    """The ends of the score's interval."""
    baseline: float | None
    rank: int | None
    """The model's place in its job."""
    gate_passed: bool | None
    """Null for a job without a gate."""
    final_test: float | None
    """The score on the final test, where this model took it."""
    final_test_low: float | None
    final_test_high: float | None
    selected: float | None
    """For the best of several models: its score less the luck of having been picked."""
    selected_low: float | None
    selected_high: float | None
    status: Status
    error_code: str | None
    schedule_id: str | None
    findings: list[str]
    """The codes of the job's findings."""
