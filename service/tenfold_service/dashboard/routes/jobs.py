from datetime import datetime
from typing import Annotated, Literal, get_args

from fastapi import Query, Response
from pydantic import BaseModel

from tenfold.db.deployment import Deployment
from tenfold.jobs import documents
from tenfold.spec.dataset import DatasetRef
from tenfold.spec.gate import GateVerdict
from tenfold.spec.job import JobDataset, Progress, Status
from tenfold.spec.metrics import RequestedMetric
from tenfold.spec.problem import Problem
from tenfold_service.dashboard.label_filter import LabelFilters
from tenfold_service.dashboard.rendering import page, page_router, redirect
from tenfold_service.dashboard.viewers import TheViewer, Viewer

router = page_router()
JOBS_PER_PAGE = 20


class JobFilters(LabelFilters):
    status: Status | None = None
    gate: Literal["failed", "passed"] | None = None
    cursor: str | None = None


class ListedScore(BaseModel):
    value: float | None


class ListedResult(BaseModel):
    model: str
    rank: int | None
    scores: dict[str, ListedScore]


class ListedRequest(BaseModel):
    dataset: DatasetRef
    metrics: list[RequestedMetric]
    labels: dict[str, str]


class ListedJob(BaseModel):
    """The part of a `Job` that the list shows. Parsing all of a large one costs far more."""

    id: str
    status: Status
    waiting_for: str | None
    progress: Progress
    request: ListedRequest
    dataset: JobDataset | None
    results: list[ListedResult]
    gate: GateVerdict | None
    error: Problem | None
    created_at: datetime

    @property
    def best(self) -> ListedResult | None:
        return next((result for result in self.results if result.rank == 1), None)


def _jobs_page(
    deployment: Deployment, project: str, viewer: Viewer, filters: JobFilters
) -> Response:
    unsettled = filters.settle_labels(deployment, project)
    gate_passed = None if filters.gate is None else filters.gate == "passed"
    asked = filters.status, filters.label, JOBS_PER_PAGE, filters.cursor, gate_passed
    found, next_cursor = (
        ([], None) if unsettled else documents.list_jobs(deployment, project, *asked)
    )
    return page(
        "jobs.html",
        viewer=viewer,
        filters=filters,
        unsettled=unsettled,
        statuses=get_args(Status),
        jobs=[ListedJob.model_validate_json(each.json) for each in found],
        moving=not all(each.finished for each in found),
        next_cursor=next_cursor,
    )


@router.get("/")
async def show_jobs(viewer: TheViewer, filters: Annotated[JobFilters, Query()]) -> Response:
    return await viewer.project.lists(_jobs_page, viewer, filters)


@router.get("/jobs")
async def go_to_jobs() -> Response:
    return redirect("/")
