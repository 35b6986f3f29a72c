"""Scores over time, flat enough to plot."""

from datetime import datetime

from pydantic import Field

from tenfold.spec.base import Report, Spec


class ScoreFilter(Spec):
    label: list[str] = Field(default=[], max_length=10, examples=[["project:churn"]])
    """`key:value`. Repeat it to require several."""
    model: str | None = None
    metric: str | None = None
    since: datetime | None = None
    """Jobs that ended at this time or later. Without a zone it is in UTC."""
    until: datetime | None = None
    """Jobs that ended before this time."""


class ScoreItem(Report):
    job_id: str
    finished_at: datetime
    labels: dict[str, str]
    model: str
    metric: str
    value: float | None
    low: float | None
    high: float | None
    """The ends of the score's interval."""
    baseline: float | None
    rank: int | None
    """The model's place in its job."""
    gate_passed: bool | None
    """Null for a job without a gate."""
