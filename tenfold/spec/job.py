"""A job, as its caller sees it."""

from datetime import datetime
from typing import Annotated, Generic, Literal, TypeVar

from pydantic import Field

from tenfold.spec.analyses import REPORTS
from tenfold.spec.base import Label, Params, Report
from tenfold.spec.dataset import ColumnType, ReadOptionsUsed
from tenfold.spec.gate import GateVerdict
from tenfold.spec.problem import Problem
from tenfold.spec.request import JobRequest
from tenfold.spec.scores import ClassCount, Comparison, Finding, Score

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
UNFINISHED: tuple[Status, ...] = ("queued", "running")
Item = TypeVar("Item")

CROSS_VALIDATION = "cross_validation"
"""The name of the run whose folds are a job's results and its progress."""


def final_test_run(model: int) -> str:
    return f"final_test/{model}"


class Page(Report, Generic[Item]):
    items: list[Item]
    next_cursor: str | None


class Progress(Report):
    done: int
    total: int
    """Folds times results; 0 until the data has been read."""
    eta_seconds: float | None
    analysing: list[str] = Field(default=[], exclude_if=lambda keys: not keys)
    """Once every fold is done: the analyses that the job is running. Otherwise absent."""


class JobDataset(Report):
    id: str
    name: str
    sha256: str
    rows: int
    read: ReadOptionsUsed | None = None
    """How the source was read. Null where that was not recorded."""


class ColumnTreatment(Report):
    column: str
    type: ColumnType
    treatment: str


class Result(Report):
    model: str
    params: Params
    rank: int | None
    engine: str | None
    """The engine that ran most of the folds."""
    engine_folds: dict[str, int]
    """How many folds each engine ran."""
    error: Problem | None
    warnings: list[str]
    scores: dict[str, Score]
    stopped_after: int | None = None
    """Where a race stopped it: how many folds it ran. It then has no rank."""


class FinalTest(Report):
    model: str
    rows: int
    scores: dict[str, Score]


class Selected(Report):
    """The best model's scores, less the luck of having been picked."""

    model: str
    scores: dict[str, Score]


class Outcome(Report):
    """What is computed once, when a job's last fold has run."""

    results: list[Result] = []
    selected: Selected | None = None
    """Null unless there are several results."""
    comparisons: list[Comparison] = []
    findings: list[Finding] = []
    classes: list[Label] | None = None
    preprocessing: list[ColumnTreatment] = []
    """What `auto` does to each column."""
    final_test: FinalTest | None = None
    """Of the best model."""
    other_final_tests: list[FinalTest] = []
    """Of any other models that the gate names."""
    analyses: Annotated[Params, REPORTS] = Field(default={}, exclude_if=lambda reports: not reports)
    """For each analysis that the request asks for, its report, or `{"error": ...}`."""
    gate: GateVerdict | None = None

    @property
    def best(self) -> Result | None:
        """Of the results that rank first, the earliest in the request."""
        return next((result for result in self.results if result.rank == 1), None)

    @property
    def leaked(self) -> bool:
        return any(finding.code == "target_leak" for finding in self.findings)

    def final_test_of(self, model: str) -> FinalTest | None:
        tests = (self.final_test, *self.other_final_tests)
        return next((test for test in tests if test and test.model == model), None)


class JobState(Report):
    id: str
    status: Status
    waiting_for: str | None
    """Why an unfinished job is not moving, where the cause is known."""
    progress: Progress
    request: JobRequest
    """With defaults filled in and the data pinned. Posted again, it gives the same numbers on the
    same `versions`; a later release may have other defaults for what it leaves out."""
    dataset: JobDataset | None
    versions: dict[str, str]
    error: Problem | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class Job(Outcome, JobState):
    pass


class FoldResult(Report):
    model: str
    fold: int
    n_train: int
    n_test: int
    scores: dict[str, float | None]
    fit_seconds: float
    train_scores: dict[str, float | None] | None
    chosen_params: Params | None
    rounds: int | None = None
    """With `early_stopping`: the rounds of boosting that the fold's model kept."""
    class_counts: list[ClassCount] | None = None
    """For a classification: the rows of each class on each side."""
