"""What a worker and its fit process say to each other."""

from dataclasses import dataclass, field
from typing import Any, Literal

from tenfold.queue.work import PendingWork
from tenfold.spec.precedent import Precedent
from tenfold.spec.problem import Problem


def job_folder(job_id: str) -> str:
    return f"jobs/{job_id}"


@dataclass(frozen=True)
class JobRef:
    """Enough to open a job's data and files."""

    seq: int
    id: str
    project: str
    request: dict[str, Any]
    snapshot: str | None
    precedent: Precedent | None = None
    """Given only to the step that resolves the request."""

    def file(self, name: str) -> str:
        return f"{job_folder(self.id)}/{name}"


@dataclass(frozen=True)
class Claim:
    """One attempt at one unit."""

    unit: int
    attempt: int
    kind: Literal["prepare", "run", "finish"]
    job: JobRef
    lane: PendingWork | None
    slots: int
    threads: int


@dataclass(frozen=True)
class Prepared:
    job: JobRef
    """With its request resolved."""
    versions: dict[str, str]
    folds: int
    names: list[str]
    reuse_keys: list[str]


@dataclass(frozen=True)
class Output:
    """One model's share of one predictions file."""

    model: int
    file: str
    engine: str
    folds: int
    warnings: list[str]


Outputs = dict[int, list[Output]]


@dataclass(frozen=True)
class UnitOutput:
    outputs: list[Output] = field(default_factory=list)
    fold_rows: dict[str, list[Any]] = field(default_factory=dict)
    """Columns of the `folds` table, with JSON already written as text."""
    errors: dict[int, Problem] = field(default_factory=dict)
    remaining: PendingWork | None = None
    """Folds that it had no time for."""
    declined: list[PendingWork] = field(default_factory=list)
    seconds_per_fold: float | None = None
