from typing import Annotated, Literal

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse
from pydantic import Field

from tenfold.db.deployment import Deployment
from tenfold.jobs import class_counts, exports
from tenfold.jobs.final_model import model_file
from tenfold.spec.base import Spec
from tenfold.spec.diagnostics import Diagnostics
from tenfold.spec.job import FoldResult, Page
from tenfold_service.api.access import TheProject
from tenfold_service.api.bodies import GuardedRoute
from tenfold_service.api.downloads import Chunks, Download, file_chunks
from tenfold_service.api.problems import documented
from tenfold_service.api.queries import Paging
from tenfold_service.api.tables import DOCUMENTED_TABLE, Format, table_response

BYTES = "application/octet-stream"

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
    count: int | None = Field(default=None, ge=1)
    """How many folds, from `fold` on. Default: that one or, without it, all."""
    role: Literal["test"] | None = None
    """Leave the training rows out."""


class DiagnosticsQuery(Spec):
    model: str | None = None
    """Default: the best."""
    by: str | None = None
    """Also score by the values of this column."""


@router.get("/folds")
async def list_folds(
    project: TheProject, job_id: str, query: Annotated[FoldFilter, Query()]
) -> Page[FoldResult]:
    """The folds finished so far, by model and then by fold."""
    filters = query.model, query.limit, query.cursor
    return await project.lists(class_counts.list_folds, job_id, *filters)


@router.get("/predictions", response_class=StreamingResponse, responses=DOCUMENTED_TABLE)
async def download_predictions(
    project: TheProject, job_id: str, query: Annotated[PredictionsQuery, Query()]
) -> StreamingResponse:
    """Held-out predictions of each model that ran every fold, once the job has ended."""
    table = exports.predictions_table, job_id, query.model
    return table_response(project, "predictions", query.format, *table)


@router.get("/splits", response_class=StreamingResponse, responses=DOCUMENTED_TABLE)
async def download_splits(
    project: TheProject, job_id: str, query: Annotated[SplitsQuery, Query()]
) -> StreamingResponse:
    """Each fold's training and test rows, once `progress.total` is above 0."""
    table = exports.splits_table, job_id, query.fold, query.count, query.role == "test"
    return table_response(project, "splits", query.format, *table)


@router.get("/diagnostics")
async def get_diagnostics(
    project: TheProject, job_id: str, query: Annotated[DiagnosticsQuery, Query()]
) -> Diagnostics:
    """Computed on request from one model's stored predictions."""
    return await project.heavy(exports.diagnostics_of, job_id, query.model, query.by)


@router.get(
    "/model",
    response_class=StreamingResponse,
    responses={200: {"content": {BYTES: {"schema": {"type": "string", "format": "binary"}}}}},
)
async def download_model(project: TheProject, job_id: str) -> StreamingResponse:
    """The skops file of `analyses.final_model`, which `tenfold_client.load_model` opens."""
    return Download(project, _model_chunks, job_id, media_type=BYTES, filename="model.skops")


def _model_chunks(deployment: Deployment, project: str, job_id: str) -> Chunks:
    with model_file(deployment, project, job_id) as path:
        yield from file_chunks(path)
