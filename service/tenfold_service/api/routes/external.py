from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse

from tenfold.jobs.external import callers, posting, setup
from tenfold.spec.base import Spec
from tenfold.spec.external import Awaited, ExternalFailure, ExternalSetup
from tenfold.spec.job import Job
from tenfold_service.api.access import TheProject
from tenfold_service.api.bodies import GuardedRoute, received_file
from tenfold_service.api.problems import documented
from tenfold_service.api.routes.jobs import Poll, accepted
from tenfold_service.api.tables import DOCUMENTED_TABLE, Format, table_response

router = APIRouter(prefix="/v1/jobs/{job_id}", tags=["results"], route_class=GuardedRoute)
FILE: dict[str, Any] = {
    "schema": {"type": "string", "format": "binary"},
    "example": "fold,row,predicted,proba_yes\n0,3,no,0.12\n0,7,yes,0.91\n",
}


class PostedFor(Poll):
    model: str | None = None
    """May be left out where the job has one external model."""
    final_test: bool = False
    """These are for the final test, as fold 0. They are taken only once the job awaits them."""


class RowsQuery(Spec):
    format: Format = "csv"


@router.get("/external", responses=documented(404, 409))
async def get_external_setup(project: TheProject, job_id: str) -> ExternalSetup:
    """The columns, classes and outputs of a fit elsewhere, once `progress.total` is above 0."""
    return await project.heavy(setup.external_setup, job_id)


@router.get(
    "/external/rows",
    response_class=StreamingResponse,
    responses=DOCUMENTED_TABLE | documented(404, 409),
)
async def download_rows(
    project: TheProject, job_id: str, query: Annotated[RowsQuery, Query()]
) -> StreamingResponse:
    """Each row in use: whether it is in the final test, its target, and any weight for fitting."""
    return table_response(project, "rows", query.format, setup.rows_table, job_id)


@router.post("/external/heartbeat", responses=documented(404))
async def send_heartbeat(project: TheProject, job_id: str) -> Awaited:
    """Says that the caller is alive. The answer lists the fits that the job now awaits."""
    return await project.cancels(callers.heartbeat, job_id)


@router.post(
    "/external/failure",
    status_code=202,
    response_model=Job,
    responses=documented(400, 404, 408, 413, 415),
)
async def report_failure(
    project: TheProject, job_id: str, failure: ExternalFailure, poll: Annotated[Poll, Query()]
) -> Response:
    """Says why predictions will not come. A retry is safe."""
    await project.cancels(callers.report_failure, job_id, failure)
    return await accepted(project, job_id, poll.wait)


@router.post(
    "/predictions",
    status_code=202,
    response_model=Job,
    openapi_extra={
        "requestBody": {"required": True, "content": {"application/octet-stream": FILE}}
    },
    responses=documented(400, 404, 408, 409, 413, 415),
)
async def post_predictions(
    project: TheProject,
    job_id: str,
    query: Annotated[PostedFor, Query()],
    request: Request,
) -> Response:
    """An external model's predictions for every test row, as CSV or Parquet. A retry is safe."""
    job, model = await project.writes(posting.awaited_model, job_id, query.model)
    service = project.service
    async with received_file(project, request) as path:
        posted = job, model, path, query.final_test
        await service.uploads(posting.post_predictions, service.deployment, *posted)
    return await accepted(project, job_id, query.wait)
