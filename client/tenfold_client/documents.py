"""The shapes of the service's JSON. They are plain dicts, so a newer service may add fields."""

from typing import Any, Literal, NotRequired, TypedDict

Json = dict[str, Any]
Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class FieldError(TypedDict):
    pointer: str
    detail: str


class Problem(TypedDict):
    type: str
    title: str
    status: int
    code: str
    detail: str
    errors: list[FieldError]


class ColumnProblem(TypedDict):
    code: str
    detail: str


class ColumnInfo(TypedDict):
    name: str
    type: str
    missing: int
    problem: NotRequired[ColumnProblem]


class Dataset(TypedDict):
    id: str
    name: str
    sha256: str
    rows: int
    columns: list[ColumnInfo]
    read: Json | None
    created_at: str


class Progress(TypedDict):
    done: int
    total: int
    eta_seconds: float | None
    analysing: NotRequired[list[str]]


class Interval(TypedDict):
    low: float
    high: float
    level: float
    method: str
    caveat: str | None


class Score(TypedDict):
    value: float | None
    aggregation: Literal["mean", "pooled"]
    mean: float | None
    std: float | None
    pooled: float | None
    folds_used: int | None
    baseline: float | None
    naive: NotRequired[float | None]
    interval: Interval | None
    interval_reason: str | None
    reason: str | None


class Result(TypedDict):
    model: str
    params: Json
    rank: int | None
    stopped_after: NotRequired[int | None]
    engine: str | None
    engine_folds: dict[str, int]
    error: Problem | None
    warnings: list[str]
    scores: dict[str, Score]


class Selected(TypedDict):
    model: str
    scores: dict[str, Score]


class CorrectedT(TypedDict):
    statistic: float
    p_value: float


class Comparison(TypedDict):
    a: str
    b: str
    metric: str
    difference: float | None
    interval: Interval | None
    test: str | None
    statistic: float | None
    p_value: float | None
    p_adjusted: float | None
    better: str | None
    corrected_t: CorrectedT | None
    reason: str | None


class Finding(TypedDict):
    code: str
    message: str
    columns: list[str]
    values: NotRequired[list[str]]


class ColumnTreatment(TypedDict):
    column: str
    type: str
    treatment: str


class FinalTest(TypedDict):
    model: str
    rows: int
    scores: dict[str, Score]


class GateReference(TypedDict):
    job_id: str
    model: str
    value: float
    allowance: float
    basis: str | None
    paired: bool


class GateCheck(TypedDict):
    metric: str | None
    model: str | None
    value: float | None
    passed: bool
    reason: str
    reference: GateReference | None
    basis: str | None
    code: str | None


class GateVerdict(TypedDict):
    passed: bool
    checks: list[GateCheck]


class JobDataset(TypedDict):
    id: str
    name: str
    sha256: str
    rows: int
    read: Json | None


class JobDocument(TypedDict):
    id: str
    status: Status
    waiting_for: str | None
    progress: Progress
    request: Json
    dataset: JobDataset | None
    versions: dict[str, str]
    results: list[Result]
    selected: Selected | None
    comparisons: list[Comparison]
    findings: list[Finding]
    classes: list[bool | int | float | str] | None
    preprocessing: list[ColumnTreatment]
    final_test: FinalTest | None
    other_final_tests: list[FinalTest]
    analyses: NotRequired[Json]
    gate: GateVerdict | None
    error: Problem | None
    created_at: str
    started_at: str | None
    finished_at: str | None


class ScheduleRun(TypedDict):
    tick: str | None
    created_at: str
    job_id: str | None
    status: Status | None
    gate_passed: bool | None
    error: Problem | None


class Schedule(TypedDict):
    id: str
    name: str | None
    cron: str
    timezone: str
    job: Json
    paused: bool
    positive_label: bool | int | float | str | None
    split: Json | None
    next_run_at: str | None
    last_run: ScheduleRun | None
    created_at: str
