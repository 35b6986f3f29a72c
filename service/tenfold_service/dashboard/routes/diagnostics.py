from functools import partial
from typing import Annotated

from fastapi import Query, Response

from tenfold.db.deployment import Deployment
from tenfold.jobs import exports
from tenfold.spec.job import Job
from tenfold.spec.problem import TenfoldError
from tenfold_service.api.context import TheService
from tenfold_service.dashboard.forms import Filters
from tenfold_service.dashboard.leaderboard import ranked
from tenfold_service.dashboard.rendering import page, page_router
from tenfold_service.dashboard.routes.job import TheJob
from tenfold_service.dashboard.viewers import TheViewer, Viewer

router = page_router()


class DiagnosticsFilters(Filters):
    model: str | None = None
    by: str | None = None


def _diagnostics_page(
    deployment: Deployment, viewer: Viewer, job: Job, filters: DiagnosticsFilters
) -> Response:
    from tenfold_service.dashboard.plots.diagnostics import plots_of

    models = [result for result in ranked(job) if result.error is None]
    model = filters.model or (models[0].model if models else None)
    show = partial(page, viewer=viewer, job=job, models=models, model=model, by=filters.by)
    try:
        report = exports.diagnostics_of(deployment, viewer.project, job.id, model, filters.by)
    except TenfoldError as error:
        return show("job/no_diagnostics.html", error.problem.status, problem=error.problem)
    columns = exports.open_job(deployment, viewer.project, job.id).table.column_names
    return show("job/diagnostics.html", report=report, plots=plots_of(report), columns=columns)


@router.get("/jobs/{job_id}/diagnostics")
async def show_diagnostics(
    service: TheService,
    viewer: TheViewer,
    job: TheJob,
    filters: Annotated[DiagnosticsFilters, Query()],
) -> Response:
    """The plots are inside the page, so that the predictions are read only once."""
    return await service.heavy(_diagnostics_page, service.deployment, viewer, job, filters)
