"""Telling a caller that a job has ended."""

from datetime import datetime
from typing import Literal

from tenfold.spec.base import Report
from tenfold.spec.gate import GateVerdict
from tenfold.spec.job import FinalTest, Result, Selected, Status
from tenfold.spec.problem import Problem
from tenfold.spec.scores import Finding


class EndedJob(Report):
    id: str
    status: Status
    labels: dict[str, str]
    best: Result | None
    """The result that ranks first."""
    gate: GateVerdict | None
    error: Problem | None
    final_test: FinalTest | None
    selected: Selected | None
    findings: list[Finding]
    schedule_id: str | None
    """Null unless a schedule started the job."""


class WebhookEvent(Report):
    type: Literal["job.succeeded", "job.failed", "job.cancelled"]
    timestamp: datetime
    """When the job ended."""
    data: EndedJob


class Delivery(Report):
    state: Literal["waiting", "pending", "sending", "delivered", "failed"]
    """`waiting` until the job ends; `failed` once no further attempt will be made."""
    attempts: int = 0
    last_attempt_at: datetime | None = None
    last_status: int | None = None
    """The HTTP status of the last answer."""
    last_error: str | None = None
    next_attempt_at: datetime | None = None
