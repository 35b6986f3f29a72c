from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse
from pydantic import Field

from tenfold.jobs import documents, exports
from tenfold.spec.base import Spec
from tenfold.spec.diagnostics import Diagnostics
from tenfold.spec.job import FoldResult, Page
from tenfold_service.api.access import Project
from tenfold_service.api.bodies import GuardedRoute
from tenfold_service.api.context import TheService
from tenfold_service.api.problems import documented
from tenfold_service.api.queries import Paging
from tenfold_service.api.tables import DOCUMENTED_TABLE, Format, table_response

router = APIRouter(
    prefix="/v1/jobs/{job_id}",
    tags=["results"],
    route_class=GuardedRoute,
    responses=documented(404, 409),
)


class FoldFilter(Paging):
    model: str | None = None


class PredictionsQuery(Spec):
    format: Format = "csv"
    model: str | None = None


class SplitsQuery(Spec):
    format: Format = "csv"
    fold: int | None = Field(default=None, ge=0)


class DiagnosticsQuery(Spec):
    model: str | None = None
    """Default: the best."""
    by: str | None = None
    """Also score by the values of this column."""


@router.get("/folds")
async def list_folds(
    service: TheService, project: Project, job_id: str, query: Annotated[FoldFilter, Query()]
) -> Page[FoldResult]:
    """The folds finished so far, by model and then by fold."""
    filters = query.model, query.limit, query.cursor
    return await service.lists(documents.list_folds, service.deployment, project, job_id, *filters)


@router.get("/predictions", response_class=StreamingResponse, responses=DOCUMENTED_TABLE)
async def download_predictions(
    service: TheService, project: Project, job_id: str, query: Annotated[PredictionsQuery, Query()]
) -> StreamingResponse:
    """Held-out predictions of each model that ran every fold, once the job has ended."""
    table = await service.heavy(
        exports.predictions_table, service.deployment, project, job_id, query.model
    )
    return table_response(service, table, "predictions", query.format)


@router.get("/splits", response_class=StreamingResponse, responses=DOCUMENTED_TABLE)
async def download_splits(
    service: TheService, project: Project, job_id: str, query: Annotated[SplitsQuery, Query()]
) -> StreamingResponse:
    """Each fold's training and test rows, once `progress.total` is above 0."""
    table = await service.heavy(
        exports.splits_table, service.deployment, project, job_id, query.fold
    )
    return table_response(service, table, "splits", query.format)


@router.get("/diagnostics")
async def get_diagnostics(
    service: TheService, project: Project, job_id: str, query: Annotated[DiagnosticsQuery, Query()]
) -> Diagnostics:
    """Computed on request from one model's stored predictions."""
    return await service.heavy(
        exports.diagnostics_of, service.deployment, project, job_id, query.model, query.by
    )
