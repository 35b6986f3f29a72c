"""Models that run elsewhere: what their caller declares, and what it is told."""

from typing import Annotated, Literal

from pydantic import Field, StrictBool, StringConstraints

from tenfold.spec.base import Label, Name, Report, Spec

Output = Literal["proba", "decision"]


class External(Spec):
    outputs: list[Output] | None = None
    """What it gives besides labels, so that the metrics suit it. Default: both."""
    heartbeat_seconds: Annotated[float, Field(ge=1, le=10**6)] | None = None
    """Fail the job if it awaits this model for so long with no heartbeat from the caller."""
    fingerprint: Name | None = None
    """Any text that changes with the model, so that an idempotency key cannot fit another."""


class ExternalSetup(Report):
    """What a fit elsewhere needs to know, besides the job's rows and splits."""

    columns: list[str]
    """All of the dataset's, in order."""
    features: dict[str, list[str]]
    """The columns that each external model may see."""
    classes: list[Label] | None
    outputs: list[Output]
    """Those that the job's metrics can use."""
    folds: int
    trains_on_rest: bool
    """Whether each fold trains on the rows that it does not test, in the order of `/rows`."""


class AwaitedFit(Report):
    model: str
    final_test: bool


class Awaited(Report):
    awaited: list[AwaitedFit]


class ExternalFailure(Spec):
    detail: Annotated[str, StringConstraints(min_length=1, max_length=2000)]
    model: Name | None = None
    """The model that failed; the others go on. Without it, the whole job is cancelled."""
    final_test: StrictBool = False
