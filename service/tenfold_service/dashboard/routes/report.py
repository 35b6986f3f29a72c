"""The one route of the API that is made from the dashboard's templates."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from tenfold.spec.base import Spec
from tenfold_service.api.access import TheProject
from tenfold_service.api.bodies import GuardedRoute
from tenfold_service.api.problems import documented
from tenfold_service.dashboard.report import report_of

router = APIRouter(
    prefix="/v1/jobs/{job_id}",
    tags=["results"],
    route_class=GuardedRoute,
    responses=documented(401, 403, 404, 409, 422, 429, 503),
)


class ReportQuery(Spec):
    by: str | None = None
    """Also score the best model by the values of this column."""


@router.get(
    "/report",
    response_class=Response,
    responses={200: {"description": "The report", "content": {"text/html": {}}}},
)
async def download_report(
    project: TheProject, job_id: str, query: Annotated[ReportQuery, Query()]
) -> Response:
    """One self-contained HTML file, once the job has ended."""
    return await project.heavy(report_of, job_id, query.by)
