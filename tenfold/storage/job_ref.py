"""Where a job's files are. Light to import, as the worker's own process needs it."""

from dataclasses import dataclass, field

from tenfold.spec.problem import Problem
from tenfold.spec.request import JobRequest


def job_folder(job_id: str) -> str:
    return f"jobs/{job_id}"


@dataclass(frozen=True)
class JobRef:
    """Enough to open a job's data and files."""

    seq: int
    id: str
    project: str
    request: JobRequest
    snapshot: str | None

    def file(self, name: str) -> str:
        return f"{job_folder(self.id)}/{name}"


@dataclass(frozen=True)
class StoredOutput:
    """One model's share of one predictions file."""

    model: int
    file: str
    engine: str
    folds: int
    warnings: list[str]


@dataclass
class StoredModel:
    """What one model of a run has produced so far."""

    error: Problem | None = None
    outputs: list[StoredOutput] = field(default_factory=list)

    @property
    def files(self) -> list[str]:
        return sorted(output.file for output in self.outputs)

    @property
    def folds(self) -> int:
        return sum(output.folds for output in self.outputs)


StoredRuns = dict[str, dict[int, StoredModel]]
"""By the run's name, and then by the model's place among the job's results."""
