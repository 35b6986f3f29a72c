from functools import partial
from typing import Annotated

from fastapi import Depends, Query, Response
from pydantic import Field

from tenfold.db.deployment import Deployment
from tenfold.jobs import class_counts, documents, ending, exports
from tenfold.spec.job import Job
from tenfold.spec.problem import TenfoldError
from tenfold_service.api.routes import results
from tenfold_service.dashboard.forms import Filters
from tenfold_service.dashboard.leaderboard import Leaderboard, ranked
from tenfold_service.dashboard.rendering import page, page_router, picture, redirect
from tenfold_service.dashboard.report import report_of
from tenfold_service.dashboard.split_roles import split_roles
from tenfold_service.dashboard.viewers import TheViewer, Viewer

router = page_router("/jobs/{job_id}")
FOLDS_PER_PAGE = 50


class BoardFilters(Filters):
    metric: str | None = None
    page: int = Field(default=1, ge=1)


class FoldFilters(Filters):
    model: str | None = None
    cursor: str | None = None


class DiagnosticsFilters(Filters):
    model: str | None = None
    by: str | None = None


async def _job(viewer: TheViewer, job_id: str) -> Job:
    return await viewer.project.reads(lambda *asked: documents.get_job(*asked).parsed(), job_id)


TheJob = Annotated[Job, Depends(_job)]


def _finished_models(deployment: Deployment, project: str, job: Job) -> list[str]:
    """The best first. A job that was cut short has no results to name them."""
    if job.results or not job.finished_at:
        return [result.model for result in ranked(job) if result.scores]
    return exports.finished_models(deployment, project, job.id)


@router.get("")
async def show_results(
    viewer: TheViewer, job: TheJob, filters: Annotated[BoardFilters, Query()]
) -> Response:
    board = Leaderboard.of(job, filters.metric, filters.page)
    finished = await viewer.project.reads(_finished_models, job)
    return await viewer.render("job/results.html", job=job, board=board, finished=finished)


def _folds_page(
    deployment: Deployment, project: str, viewer: Viewer, job: Job, filters: FoldFilters
) -> Response:
    folds = class_counts.list_folds(
        deployment, project, job.id, filters.model, FOLDS_PER_PAGE, filters.cursor
    )
    return page(
        "job/folds.html", viewer=viewer, job=job, models=ranked(job), filters=filters, folds=folds
    )


@router.get("/folds")
async def show_folds(
    viewer: TheViewer, job: TheJob, filters: Annotated[FoldFilters, Query()]
) -> Response:
    return await viewer.project.lists(_folds_page, viewer, job, filters)


def _analyses_page(viewer: Viewer, job: Job) -> Response:
    from tenfold_service.dashboard.plots.analyses import plots_of

    return page("job/analyses.html", viewer=viewer, job=job, analysis_plots=plots_of(job))


@router.get("/analyses")
async def show_analyses(viewer: TheViewer, job: TheJob) -> Response:
    return await viewer.project.service.heavy(_analyses_page, viewer, job)


def _fold_scores(deployment: Deployment, project: str, board: Leaderboard) -> bytes:
    from tenfold_service.dashboard.plots.scores import fold_scores_of

    return fold_scores_of(deployment, project, board)


@router.get("/fold-scores.svg")
async def draw_fold_scores(
    viewer: TheViewer, job: TheJob, filters: Annotated[BoardFilters, Query()]
) -> Response:
    board = Leaderboard.of(job, filters.metric, filters.page)
    if board is None:
        detail = f"Job {job.id} is {job.status}, and has no results to draw."
        raise TenfoldError("job_not_ready", detail, status=409)
    return picture(await viewer.project.heavy(_fold_scores, board))


def _splits(deployment: Deployment, project: str, job_id: str) -> bytes:
    from tenfold_service.dashboard.plots.splits import splits

    return splits(split_roles(deployment, project, job_id))


@router.get("/splits.svg")
async def draw_splits(viewer: TheViewer, job_id: str) -> Response:
    return picture(await viewer.project.heavy(_splits, job_id))


@router.get("/predictions")
async def download_predictions(
    viewer: TheViewer, job_id: str, query: Annotated[results.PredictionsQuery, Query()]
) -> Response:
    return await results.download_predictions(viewer.project, job_id, query)


@router.get("/splits")
async def download_splits(
    viewer: TheViewer, job_id: str, query: Annotated[results.SplitsQuery, Query()]
) -> Response:
    return await results.download_splits(viewer.project, job_id, query)


@router.get("/model")
async def download_model(viewer: TheViewer, job_id: str) -> Response:
    return await results.download_model(viewer.project, job_id)


@router.get("/report.html")
async def download_report(viewer: TheViewer, job_id: str, by: str | None = None) -> Response:
    return await viewer.project.heavy(report_of, job_id, by or None)


@router.get("/job.json")
async def download_job(viewer: TheViewer, job_id: str) -> Response:
    job = await viewer.project.reads(documents.get_job, job_id)
    headers = {"Content-Disposition": 'attachment; filename="job.json"'}
    return Response(job.json, headers=headers, media_type="application/json")


@router.post("/cancel")
async def cancel_job(viewer: TheViewer, job_id: str) -> Response:
    await viewer.project.cancels(ending.cancel_job, job_id)
    return redirect(f"/jobs/{job_id}")


def _diagnostics_page(
    deployment: Deployment, project: str, viewer: Viewer, job: Job, filters: DiagnosticsFilters
) -> Response:
    from tenfold_service.dashboard.plots import diagnostics, segments

    models = _finished_models(deployment, project, job)
    model = filters.model or (models[0] if models else None)
    show = partial(page, viewer=viewer, job=job, models=models, model=model, by=filters.by)
    try:
        report = exports.diagnostics_of(deployment, project, job.id, model, filters.by)
    except TenfoldError as error:
        return show("job/no_diagnostics.html", error.problem.status, problem=error.problem)
    columns = exports.open_job(deployment, project, job.id).table.column_names
    plots = {"plots": diagnostics.plots_of(report), "segment_plots": segments.plots_of(report)}
    return show("job/diagnostics.html", report=report, columns=columns, **plots)


@router.get("/diagnostics")
async def show_diagnostics(
    viewer: TheViewer, job: TheJob, filters: Annotated[DiagnosticsFilters, Query()]
) -> Response:
    """The plots are inside the page, so that the predictions are read only once."""
    return await viewer.project.heavy(_diagnostics_page, viewer, job, filters)
