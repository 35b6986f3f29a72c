"""Conditions on a job's scores and data, for callers that act on pass or fail."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from tenfold.spec.base import Count, Name, Report, Spec

SERIES_REFERENCES = ("previous", "best")
BuiltInCheck = Literal["target_leak", "rows_fell", "feature_emptied"]
Basis = Literal["final_test", "selected", "cross_validation"]


class Champion(Spec):
    model: Name
    """Another model of the same job."""


class GateRule(Spec):
    """A condition on a `metric`, or `min_rows`, or `allow`."""

    metric: Name | None = None
    model: Name | None = None
    """Default: the best."""
    min: float | None = None
    max: float | None = None
    not_worse_than: Name | Champion | None = None
    """A job id, `previous`, `best`, or another model of this job."""
    tolerance: Annotated[float, Field(ge=0)] | None = None
    """How much worse it may be, beyond what noise explains. In the metric's own units."""
    min_rows: Count | None = None
    """The fewest rows with a target that the table may have."""
    allow: list[BuiltInCheck] | None = None
    """Built-in checks that this gate does without."""

    @model_validator(mode="after")
    def _can_pass_and_fail(self) -> Self:
        has_limit = (self.min, self.max, self.not_worse_than) != (None, None, None)
        if self.metric is None:
            if has_limit or self.model is not None:
                raise ValueError("model, min, max and not_worse_than need a metric")
            if self.min_rows is None and self.allow is None:
                raise ValueError("a rule needs metric, min_rows or allow")
        elif not has_limit:
            raise ValueError("a rule with a metric needs min, max or not_worse_than")
        if self.tolerance is not None and self.not_worse_than is None:
            raise ValueError("tolerance has no effect without not_worse_than")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"min {self.min} is above max {self.max}")
        if self.champion is not None and self.champion == self.model:
            raise ValueError(f"{self.model!r} would be compared with itself; name another model")
        return self

    @property
    def champion(self) -> str | None:
        return self.not_worse_than.model if isinstance(self.not_worse_than, Champion) else None

    @property
    def named_job(self) -> str | None:
        wanted = self.not_worse_than
        return wanted if isinstance(wanted, str) and wanted not in SERIES_REFERENCES else None


class GateReference(Report):
    """The score that `not_worse_than` found."""

    job_id: str
    model: str
    value: float
    allowance: float
    """The gap that noise explains."""
    basis: Basis | None = None
    paired: bool = False
    """Whether the two were compared row by row, as they were tested on the same rows and folds."""


class GateCheck(Report):
    metric: str | None
    """Null for a check of the data."""
    model: str | None
    value: float | None
    passed: bool
    reason: str
    reference: GateReference | None = None
    basis: Basis | None = None
    """Which of the model's scores `value` is."""
    code: BuiltInCheck | Literal["min_rows", "allow"] | None = None
    """Which check of the data this is."""


class GateVerdict(Report):
    passed: bool
    checks: list[GateCheck]
    """One for each rule, in order; then each built-in check that failed."""
