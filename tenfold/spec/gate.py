"""Conditions on a job's scores, for callers that act on pass or fail."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from tenfold.spec.base import Name, Report, Spec

SERIES_REFERENCES = ("previous", "best")


class GateRule(Spec):
    metric: Name
    model: Name | None = None
    """Default: the best."""
    min: float | None = None
    max: float | None = None
    not_worse_than: Name | None = None
    """A job id, `previous` or `best`."""
    tolerance: Annotated[float, Field(ge=0)] | None = None
    """How much worse it may be, beyond what noise explains. In the metric's own units."""

    @model_validator(mode="after")
    def _can_pass_and_fail(self) -> Self:
        if self.min is None and self.max is None and self.not_worse_than is None:
            raise ValueError("a rule needs min, max or not_worse_than")
        if self.tolerance is not None and self.not_worse_than is None:
            raise ValueError("tolerance has no effect without not_worse_than")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"min {self.min} is above max {self.max}")
        return self


class GateReference(Report):
    """The earlier score that `not_worse_than` found."""

    job_id: str
    model: str
    value: float
    allowance: float
    """The gap that noise explains."""


class GateCheck(Report):
    metric: str
    model: str | None
    value: float | None
    passed: bool
    reason: str
    reference: GateReference | None = None


class GateVerdict(Report):
    passed: bool
    checks: list[GateCheck]
