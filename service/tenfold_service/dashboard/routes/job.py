from typing import Annotated

from fastapi import Depends, Query, Response
from pydantic import Field

from tenfold.db.deployment import Deployment
from tenfold.jobs import documents, ending, exports
from tenfold.spec.job import Job
from tenfold.spec.problem import TenfoldError
from tenfold_service.api.context import TheService
from tenfold_service.api.routes import results
from tenfold_service.dashboard.forms import Filters
from tenfold_service.dashboard.leaderboard import Leaderboard, ranked
from tenfold_service.dashboard.rendering import page, page_router, picture, redirect
from tenfold_service.dashboard.viewers import TheViewer, Viewer

router = page_router("/jobs/{job_id}")
FOLDS_PER_PAGE = 50
PLOTTED_MODELS, PLOTTED_FOLDS = 8, 200


class BoardFilters(Filters):
    metric: str | None = None
    page: int = Field(default=1, ge=1)


class FoldFilters(Filters):
    model: str | None = None
    cursor: str | None = None


async def _job(service: TheService, viewer: TheViewer, job_id: str) -> Job:
    return await service.reads(
        lambda: documents.get_job(service.deployment, viewer.project, job_id).parsed()
    )


TheJob = Annotated[Job, Depends(_job)]


@router.get("")
async def show_results(
    service: TheService, viewer: TheViewer, job: TheJob, filters: Annotated[BoardFilters, Query()]
) -> Response:
    board = Leaderboard.of(job, filters.metric, filters.page)
    return await service.reads(
        lambda: page("job/results.html", viewer=viewer, job=job, board=board)
    )


def _folds_page(deployment: Deployment, viewer: Viewer, job: Job, filters: FoldFilters) -> Response:
    folds = documents.list_folds(
        deployment, viewer.project, job.id, filters.model, FOLDS_PER_PAGE, filters.cursor
    )
    return page(
        "job/folds.html", viewer=viewer, job=job, models=ranked(job), filters=filters, folds=folds
    )


@router.get("/folds")
async def show_folds(
    service: TheService, viewer: TheViewer, job: TheJob, filters: Annotated[FoldFilters, Query()]
) -> Response:
    return await service.lists(_folds_page, service.deployment, viewer, job, filters)


@router.get("/setup")
async def show_setup(service: TheService, viewer: TheViewer, job: TheJob) -> Response:
    return await service.reads(lambda: page("job/setup.html", viewer=viewer, job=job))


def _fold_scores(deployment: Deployment, project: str, board: Leaderboard) -> bytes:
    from tenfold_service.dashboard.plots.scores import fold_scores

    shown = [result for result in board.results if result.error is None][:PLOTTED_MODELS]
    job_id = board.job.id
    folds = [
        documents.list_folds(deployment, project, job_id, result.model, PLOTTED_FOLDS, None)
        for result in shown
    ]
    return fold_scores(board.metric, shown, folds)


@router.get("/fold-scores.svg")
async def draw_fold_scores(
    service: TheService, viewer: TheViewer, job: TheJob, filters: Annotated[BoardFilters, Query()]
) -> Response:
    board = Leaderboard.of(job, filters.metric, filters.page)
    if board is None:
        detail = f"Job {job.id} is {job.status}, and has no results to draw."
        raise TenfoldError("job_not_ready", detail, status=409)
    return picture(await service.heavy(_fold_scores, service.deployment, viewer.project, board))


def _splits(deployment: Deployment, project: str, job_id: str) -> bytes:
    from tenfold_service.dashboard.plots.splits import splits

    return splits(exports.open_job(deployment, project, job_id))


@router.get("/splits.svg")
async def draw_splits(service: TheService, viewer: TheViewer, job_id: str) -> Response:
    return picture(await service.heavy(_splits, service.deployment, viewer.project, job_id))


@router.get("/predictions")
async def download_predictions(
    service: TheService,
    viewer: TheViewer,
    job_id: str,
    query: Annotated[results.PredictionsQuery, Query()],
) -> Response:
    return await results.download_predictions(service, viewer.project, job_id, query)


@router.get("/splits")
async def download_splits(
    service: TheService,
    viewer: TheViewer,
    job_id: str,
    query: Annotated[results.SplitsQuery, Query()],
) -> Response:
    return await results.download_splits(service, viewer.project, job_id, query)


@router.get("/job.json")
async def download_job(service: TheService, viewer: TheViewer, job_id: str) -> Response:
    job = await service.reads(documents.get_job, service.deployment, viewer.project, job_id)
    headers = {"Content-Disposition": 'attachment; filename="job.json"'}
    return Response(job.json, headers=headers, media_type="application/json")


@router.post("/cancel")
async def cancel_job(service: TheService, viewer: TheViewer, job_id: str) -> Response:
    await service.writes(ending.cancel_job, service.deployment, viewer.project, job_id)
    return redirect(f"/jobs/{job_id}")
