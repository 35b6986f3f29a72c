from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from tenfold.jobs.external import posting
from tenfold.spec.base import Spec
from tenfold.spec.job import Job
from tenfold_service.api.access import TheProject
from tenfold_service.api.bodies import GuardedRoute, received_file
from tenfold_service.api.problems import documented
from tenfold_service.api.routes.jobs import accepted

router = APIRouter(prefix="/v1/jobs/{job_id}", tags=["results"], route_class=GuardedRoute)
FILE: dict[str, Any] = {
    "schema": {"type": "string", "format": "binary"},
    "example": "fold,row,predicted,proba_yes\n0,3,no,0.12\n0,7,yes,0.91\n",
}


class PostedFor(Spec):
    model: str | None = None
    """May be left out where the job has one external model."""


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
        await service.uploads(posting.post_predictions, service.deployment, job, model, path)
    return await accepted(project, job_id)
